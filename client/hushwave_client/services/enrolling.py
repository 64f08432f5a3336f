"""Changing whom a home knows. Each change is one transaction, with the gallery rebuilt inside it."""

import hashlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from itertools import dropwhile
from typing import Literal

import numpy as np

from hushwave_client.privacy.grants import drop_resident
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.recognition.recipe import Take, Windows
from hushwave_client.services.describing import Batch
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import known_name, resident_name
from hushwave_client.storage.rooms import (
    Setup,
    drop_room,
    drop_take,
    keep_empty_windows,
    keep_take,
    rebuild,
    residents,
    rooms,
    takes,
)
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
    with editing_ledger(home) as ledger:
        _require_unchanged(home, setup)
        known, owners, outcomes = residents(home), _owners(home), []
        for typed_name, batch in batches.items():
            new = _keep_new(home, name := resident_name(typed_name, known), batch, owners)
            owners |= dict.fromkeys(new, (name, setup.name))
            ledger.vouch_for(new if batch.live else [])
            outcomes.append((name, len(new)))
        if sum(room == setup.name for _, room in owners.values()) > MAX_TAKES:
            raise HushwaveError(f"A room keeps at most {MAX_TAKES} recordings, so nothing was kept. Enroll fewer.")
        if any(count for _, count in outcomes):
            rebuild(home, setup)
            home.stamp.renew()  # from its first resident on, a home can tell a copy of itself
    return outcomes


def _owners(home: Home) -> dict[str, tuple[str, str]]:
    """The resident and room of each enrolled recording."""
    return {
        fingerprint: (name, room.setup.name)
        for room in rooms(home).values()
        for name, theirs in room.enrolled.items()
        for fingerprint in theirs
    }


def _keep_new(home: Home, name: str, batch: Batch, owners: Mapping[str, tuple[str, str]]) -> list[str]:
    room = batch.setup.name
    for each in batch.recordings:
        if (owner := owners.get(each.fingerprint, (name, room))) != (name, room):
            raise HushwaveError(
                f"{each.label} is already enrolled for {owner[0]} in the room {owner[1]}, so nothing was kept. "
                "Leave it out, or forget that resident first."
            )
    new = {each.fingerprint: each for each in batch.recordings if each.fingerprint not in owners}
    number = 1 + max(_latest_batches(home, name).values(), default=0)
    for fingerprint, each in new.items():
        keep_take(home, room, fingerprint, Take(name, each.windows, each.activity, batch=number))
    return list(new)


def _latest_batches(home: Home, name: str) -> dict[str, int]:
    """The number of the resident's latest enrollment in each of their rooms."""
    return {
        where: max(take.batch for take in takes(home, where).values() if take.person == name)
        for where, room in rooms(home).items()
        if name in room.takes
    }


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
    with erasing(home):
        if (kept := rooms(home).get(room)) and any(lesson in theirs for theirs in kept.lessons.values()):
            _drop_takes(home, kept.setup, [lesson])


def unlearn(home: Home, name: str) -> None:
    """Back to the resident's enrollment, in every room."""
    with erasing(home):
        for room in rooms(home).values():
            if lessons := room.lessons.get(name):
                _drop_takes(home, room.setup, lessons)


def forget(home: Home, typed_name: str) -> str:
    """Galleries are rebuilt from the takes that remain, so nothing trained at home keeps a trace of the person."""
    home.require_existing()
    name = known_name(typed_name, residents(home), "resident")
    with erasing(home):
        for room in rooms(home).values():
            if name in room.takes:
                _drop_takes(home, room.setup, room.enrolled[name] + room.lessons[name])
    return name


def forget_last(home: Home, typed_name: str) -> tuple[str, str, int]:
    """Undo a resident's latest enrollment. The lessons since go too, as it may have let another pass for them.

    Gives the resident's name, the room, and how many recordings went.
    """
    home.require_existing()
    with erasing(home):
        name = known_name(typed_name, residents(home), "resident")
        room, number = max(_latest_batches(home, name).items(), key=lambda pair: pair[1])
        theirs = {found: take for found, take in takes(home, room).items() if take.person == name}
        since = list(dropwhile(lambda found: theirs[found].batch != number, theirs))
        _drop_takes(home, rooms(home)[room].setup, since)
    return name, room, sum(theirs[found].origin == "enrolled" for found in since)


def clear_room(home: Home, room: str) -> None:
    """Drop all that was recorded in a room."""
    with erasing(home):
        drop_room(home, room)


@contextmanager
def erasing(home: Home) -> Iterator[None]:
    """A transaction whose deletions leave nothing on disk. Whoever is no resident after it loses their grants."""
    with home.store.transaction():
        before = residents(home)
        yield
        for name in set(before) - set(residents(home)):
            drop_resident(home, name)
        home.stamp.renew()
        home.store.once_committed(home.store.shred)


def _drop_takes(home: Home, setup: Setup, fingerprints: list[str]) -> None:
    for fingerprint in fingerprints:
        drop_take(home, setup.name, fingerprint)
    rebuild(home, setup)


def _require_unchanged(home: Home, setup: Setup) -> None:
    if (room := rooms(home).get(setup.name)) and room.setup != setup:
        raise HushwaveError(f"The room {setup.name} was set up with another radio or recipe meanwhile. Try again.")
