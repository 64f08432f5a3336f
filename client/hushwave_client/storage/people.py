"""Which of Home Assistant's people each resident is."""

import json
from collections.abc import Collection, Mapping

from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.store import Store

KIND = "people"


def person_ids(store: Store) -> Mapping[str, str]:
    """By the resident's id, so that a match outlasts a rename on either side."""
    return store.cached(KIND, lambda found: dict(json.loads(found[0])) if found else {})


def matches(store: Store) -> dict[str, str]:
    """The same, by the resident's name."""
    people = person_ids(store)
    return {name: people[id_] for name, id_ in resident_ids(store).items() if id_ in people}


def only_of(people: Mapping[str, str], residents: Collection[str]) -> dict[str, str]:
    return {id_: person for id_, person in people.items() if id_ in residents}


def keep_person_ids(store: Store, people: Mapping[str, str]) -> None:
    """Whoever is no resident is left out."""
    if (kept := only_of(people, resident_ids(store).values())) != person_ids(store):
        store.put(KIND, "", json.dumps(kept).encode())
