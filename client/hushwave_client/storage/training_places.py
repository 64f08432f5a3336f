"""How many of each resident's visits have ever been offered to shared training. A place is never given back."""

from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.store import Store


def places_used(store: Store, name: str) -> int:
    return int(store.get("training places", resident_ids(store)[name]) or 0)


def use_places(store: Store, name: str, count: int) -> None:
    store.put("training places", resident_ids(store)[name], b"%d" % (places_used(store, name) + count))
