"""Bringing a home's records from each older format to the next."""

import json

from hushwave_client.storage.identities import keep_resident_ids
from hushwave_client.storage.store import Store


def from_format_1(store: Store) -> None:
    """Pseudonyms and feature codes rested on a resident's name, so that becomes the id. Takes stay as they are."""
    ids: dict[str, str] = {}
    for record in store.all("room"):
        line, _, gallery = record.partition(b"\n")
        facts = json.loads(line) | {"gallery_version": 1, "offered": {}, "correction": {}}
        facts["learned"] = facts.pop("lessons")
        facts["naming"] = [""] if facts["enrolled"] else []
        store.put("room", facts["setup"]["name"], json.dumps(facts).encode() + b"\n" + gallery)
        ids |= {name: name for name in facts["enrolled"]}
    keep_resident_ids(store, ids)
