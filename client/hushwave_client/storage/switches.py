"""Pause and guest mode."""

import json
from dataclasses import dataclass
from typing import Any

from hushwave_client.storage.restore_guard import RestoreGuard
from hushwave_client.storage.store import Store


@dataclass(frozen=True)
class Switches:
    paused: bool = False
    """No answers and no training leave the home."""
    guest: bool = False
    """Visits teach nothing."""
    restored: bool = False
    """The folder was put back from a copy, which pauses the home until the household has looked it over."""


def read_switches(store: Store, guard: RestoreGuard) -> Switches:
    kept = _kept(store)
    restored = kept["restores"] != guard.restores()
    return Switches(kept["paused"] or restored, kept["guest"], restored)


def set_switches(store: Store, guard: RestoreGuard, paused: bool | None, guest: bool | None) -> None:
    """None leaves a switch as it is."""
    with store.transaction():
        kept = dict(_kept(store))
        if paused is not None:
            kept |= {"paused": paused, "restores": guard.restores()}
        if paused:
            guard.note_withdrawal()
        if guest is not None:
            kept["guest"] = guest
        store.put("switches", "", json.dumps(kept).encode())
        guard.renew()


def _kept(store: Store) -> dict[str, Any]:
    untouched = {"paused": False, "guest": False, "restores": 0}
    return store.cached("switches", lambda found: json.loads(found[0]) if found else untouched)
