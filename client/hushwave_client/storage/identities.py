"""What stays the same about a resident or a room when its name changes."""

import json
import os
from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec

from hushwave_client.storage.store import Store

NO_NAME = "\n"
"""No name holds this, so a key with it is never the key that a name would give."""


def resident_ids(store: Store) -> Mapping[str, str]:
    """By name. An id is random, but for a resident from format 1, whose id is the name that they had then."""
    return store.cached("resident ids", lambda found: dict(json.loads(found[0])) if found else {})


def keep_resident_ids(store: Store, ids: Mapping[str, str]) -> None:
    store.put("resident ids", "", json.dumps(ids).encode())


def new_id() -> str:
    return os.urandom(16).hex()


def resident_key(store: Store, name: str) -> str:
    """What pseudonyms and entity ids rest on. It survives a rename, and is never given to another person."""
    return resident_ids(store).get(name, NO_NAME + name).casefold()


@dataclass(frozen=True)
class RoomKeys:
    """A room's key is its first name, casefolded, so that a room which is only in the settings has one too."""

    renamed: dict[str, str] = field(default_factory=dict)
    """By the present name, casefolded."""
    taken: tuple[str, ...] = ()

    def of(self, name: str) -> str:
        key = name.casefold()
        if key in self.renamed:
            return self.renamed[key]
        while key in self.taken:
            key += NO_NAME
        return key

    def after_rename(self, old: str, new: str) -> "RoomKeys":
        others = {name: key for name, key in self.renamed.items() if name != old.casefold()}
        return RoomKeys(others | {new.casefold(): self.of(old)}, tuple(dict.fromkeys([*self.taken, self.of(old)])))


def room_keys(store: Store) -> RoomKeys:
    return store.cached(
        "room keys", lambda found: msgspec.json.decode(found[0], type=RoomKeys) if found else RoomKeys()
    )


def keep_room_keys(store: Store, keys: RoomKeys) -> None:
    store.put("room keys", "", msgspec.json.encode(keys))


def room_key(store: Store, name: str) -> str:
    """What entity ids rest on. It survives a rename."""
    return room_keys(store).of(name)
