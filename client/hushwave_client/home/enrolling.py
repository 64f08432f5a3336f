"""Changing whom a home knows. Each change is one transaction, with the gallery rebuilt inside it."""

import hashlib
from collections.abc import Mapping
from typing import Literal

import numpy as np

from hushwave_client.home.describing import Batch
from hushwave_client.home.folder import Home
from hushwave_client.home.names import known_name, tidy_name
from hushwave_client.home.rooms import Setup, drop_take, keep_empty_windows, keep_take, rebuild, residents, rooms, takes
from hushwave_client.privacy.grants import drop_resident
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.recognition.recipe import Take, Windows
from hushwave_common.errors import HushwaveError

MAX_TAKES = 50_000
"""In one room."""
MAX_LESSONS = {"confirmed": 40, "refreshed": 20}
"""For one resident in one room. The oldest make way; enrolled takes never do."""
WHAT_FORGETTING_DOES = (
    "Their descriptions, templates and grants are gone, and the galleries were rebuilt without them. "
    "This cannot reach shared models that their recordings helped to train, backups, or answers already given."
)


def enroll(home: Home, typed_name: str, batch: Batch) -> tuple[str, int]:
    """The resident's name, and how many of the recordings were new."""
    [outcome] = enroll_together(home, {typed_name: batch})
    return outcome


def enroll_together(home: Home, batches: Mapping[str, Batch]) -> list[tuple[str, int]]:
    """Several residents of one room, for the cost of one gallery."""
    [setup] = {batch.setup for batch in batches.values()}
    with home.store.transaction(), editing_ledger(home) as ledger:
        _require_unchanged(home, setup)
        known, outcomes = residents(home), []
        for typed_name, batch in batches.items():
            new = _keep_new(home, name := tidy_name(typed_name, known), batch)
            ledger.vouch_for(new if batch.live else [])
            outcomes.append((name, len(new)))
        if any(count for _, count in outcomes):
            rebuild(home, setup)
    return outcomes


def _keep_new(home: Home, name: str, batch: Batch) -> list[str]:
    if name.casefold() == "unknown":
        raise HushwaveError(f"{name!r} cannot be a name, as it is the verdict for a stranger. Choose another.")
    room = batch.setup.name
    owners = {found: (take.person, at) for at in {*rooms(home), room} for found, take in takes(home, at).items()}
    for each in batch.recordings:
        if (owner := owners.get(each.fingerprint, (name, room))) != (name, room):
            raise HushwaveError(
                f"{each.label} is already enrolled for {owner[0]} in the room {owner[1]}, so nothing was kept. "
                "Leave it out, or forget that resident first."
            )
    new = {each.fingerprint: each for each in batch.recordings if each.fingerprint not in owners}
    if len(takes(home, room)) + len(new) > MAX_TAKES:
        raise HushwaveError(f"A room keeps at most {MAX_TAKES} recordings, so nothing was kept. Enroll fewer.")
    for fingerprint, each in new.items():
        keep_take(home, room, fingerprint, Take(name, each.windows, each.activity))
    return list(new)


def keep_empty(home: Home, batch: Batch) -> None:
    """Replaces the record of the room with nobody in it."""
    with home.store.transaction():
        _require_unchanged(home, batch.setup)
        keep_empty_windows(home, batch.setup.name, np.concatenate([each.windows for each in batch.recordings]))
        rebuild(home, batch.setup)


def teach(home: Home, setup: Setup, name: str, windows: Windows, origin: Literal["confirmed", "refreshed"]) -> None:
    """Keep a visit as a lesson about a resident, in place of any lesson drawn from the same windows."""
    with home.store.transaction():
        _require_unchanged(home, setup)
        room = rooms(home).get(setup.name)
        name = known_name(name, room.takes if room else (), f"resident of the room {setup.name}")
        keep_take(home, setup.name, lesson_id(windows), Take(name, windows, origin=origin))
        lessons = [
            found for found, take in takes(home, setup.name).items() if (take.person, take.origin) == (name, origin)
        ]
        for oldest in lessons[: -MAX_LESSONS[origin]]:
            drop_take(home, setup.name, oldest)
        rebuild(home, setup)


def lesson_id(windows: Windows) -> str:
    return "lesson-" + hashlib.sha256(windows.tobytes()).hexdigest()[:24]


def unteach(home: Home, room: str, lesson: str) -> None:
    """Nothing happens if there is no such lesson."""
    with home.store.transaction():
        if (take := takes(home, room).get(lesson)) and take.origin != "enrolled":
            drop_take(home, room, lesson)
            rebuild(home, rooms(home)[room].setup)
    home.store.shred()


def forget(home: Home, typed_name: str) -> str:
    """Galleries are rebuilt from the takes that remain, so nothing trained at home keeps a trace of the person."""
    name = known_name(typed_name, residents(home), "resident")
    with home.store.transaction():
        for room in [room for room in rooms(home).values() if name in room.takes]:
            for fingerprint, take in takes(home, room.setup.name).items():
                if take.person == name:
                    drop_take(home, room.setup.name, fingerprint)
            rebuild(home, room.setup)
        drop_resident(home, name)
    home.store.shred()
    return name


def clear_room(home: Home, room: str) -> None:
    """Drop all that was recorded in a room. Residents who were known only there lose their grants."""
    with home.store.transaction():
        before = residents(home)
        home.store.keep_newest(f"take {room}", 0)
        home.store.delete("empty", room)
        home.store.delete("room", room)
        for name in set(before) - set(residents(home)):
            drop_resident(home, name)
    home.store.shred()


def _require_unchanged(home: Home, setup: Setup) -> None:
    if (room := rooms(home).get(setup.name)) and room.setup != setup:
        raise HushwaveError(f"The room {setup.name} was set up with another radio or recipe meanwhile. Try again.")
