"""Changing whom a home knows. Each change is one transaction, which also holds the galleries fitted for it."""

import hashlib
import time
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import dropwhile
from typing import Literal

import numpy as np

from hushwave_client.privacy.grants import drop_resident, rename_residents
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.recognition.recipe import Take, Windows
from hushwave_client.services.backup import forget_in_copies, recovery_code
from hushwave_client.services.describing import Batch
from hushwave_client.storage import brokers, set_aside
from hushwave_client.storage.editing import Draft, save, saving
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.names import known_name, resident_name
from hushwave_client.storage.rooms import Room, Setup, residents, rooms, takes
from hushwave_client.storage.visits import LabelledVisit, with_consequences
from hushwave_common.errors import HushwaveError

MAX_TAKES = 50_000
"""In one room."""
MAX_LESSONS = {"confirmed": 40, "refreshed": 20}
"""For one resident in one room. The oldest make way; enrolled takes never do."""
MAX_VISITS = 2000
"""Labelled ones in one room. The oldest of those whose takes have made way go first."""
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
    with home.editing():
        draft, known, owners = _draft(home, setup), residents(home), _owners(rooms(home))
        outcomes, live = [], []
        for typed_name, batch in batches.items():
            name = resident_name(typed_name, [*known, *draft.residents])
            number = 1 + max(_latest_batches(home, name).values(), default=0)
            draft.takes |= (new := _new_takes(name, number, batch, owners))
            owners |= dict.fromkeys(new, (name, setup.name))
            live += list(new) if batch.live else []
            outcomes.append((name, len(new)))
        if sum(room == setup.name for _, room in owners.values()) > MAX_TAKES:
            raise HushwaveError(f"A room keeps at most {MAX_TAKES} recordings, so nothing was kept. Enroll fewer.")
        if any(count for _, count in outcomes):
            with saving(home, [draft]), editing_ledger(home) as ledger:
                ledger.vouch_for(live)
                home.stamp.renew()  # from its first resident on, a home can tell a copy of itself
    return outcomes


def _owners(kept: Mapping[str, Room]) -> dict[str, tuple[str, str]]:
    """The resident and room of each enrolled recording."""
    return {
        fingerprint: (name, where)
        for where, room in kept.items()
        for name, theirs in room.enrolled.items()
        for fingerprint in theirs
    }


def _new_takes(name: str, number: int, batch: Batch, owners: Mapping[str, tuple[str, str]]) -> dict[str, Take]:
    room = batch.setup.name
    for each in batch.recordings:
        if (owner := owners.get(each.fingerprint, (name, room))) != (name, room):
            raise HushwaveError(
                f"{each.label} is already enrolled for {owner[0]} in the room {owner[1]}, so nothing was kept. "
                "Leave it out, or forget that resident first."
            )
    return {
        each.fingerprint: Take(
            name,
            each.windows,
            each.activity,
            batch=number,
            time=each.time,
            receiver=each.receiver,
            version=batch.setup.version,
        )
        for each in batch.recordings
        if each.fingerprint not in owners
    }


def _latest_batches(home: Home, name: str) -> dict[str, int]:
    """The number of the resident's latest enrollment in each of their rooms."""
    return {
        where: max(take.batch for take in takes(home, where).values() if take.person == name)
        for where, room in rooms(home).items()
        if name in room.takes
    }


def keep_empty(home: Home, batch: Batch) -> None:
    """Replaces the record of the room with nobody in it."""
    with home.editing():
        draft = _draft(home, batch.setup)
        draft.empty = np.concatenate([each.windows for each in batch.recordings])
        save(home, [draft])


def teach(home: Home, setup: Setup, name: str, windows: Windows, origin: Literal["confirmed", "refreshed"]) -> None:
    """Keep a visit that one receiver has just heard, in place of any lesson drawn from the same windows."""
    learn(home, setup, LabelledVisit(lesson_id(windows), name, origin, time.time()), {"": windows})


def learn(home: Home, setup: Setup, visit: LabelledVisit, heard: Mapping[str, Windows]) -> None:
    """Keep a labelled visit and, if it is a resident's, a take for each receiver that heard it.

    An earlier label of the same visit is taken back first, with all that was learned because of it.
    """
    origin: Literal["confirmed", "refreshed"] = "refreshed" if visit.labelled_by == "refreshed" else "confirmed"
    with home.editing():
        draft, new = _draft(home, setup), {}
        relabelled = _take_back(draft, [visit.id])
        if visit.person is not None:
            name = known_name(visit.person, draft.residents, f"resident of the room {setup.name}")
            new = {
                lesson_id(windows): Take(
                    name, windows, origin=origin, time=visit.time, receiver=receiver, version=setup.version
                )
                for receiver, windows in heard.items()
            }
            visit = replace(visit, person=name)
        draft.takes |= new
        draft.visits[visit.id] = replace(visit, takes=tuple(new))
        _make_way(draft, visit.person, origin)
        (erase if relabelled else save)(home, [draft])


def _make_way(draft: Draft, name: str | None, origin: str) -> None:
    """Each receiver has its own share of lessons."""
    lessons: dict[str, list[str]] = {}
    for found, take in draft.takes.items():
        if (take.person, take.origin) == (name, origin):
            lessons.setdefault(take.receiver, []).append(found)
    for found in (found for theirs in lessons.values() for found in theirs[: -MAX_LESSONS[origin]]):
        del draft.takes[found]
    bare = [found for found, visit in draft.visits.items() if draft.takes.keys().isdisjoint(visit.takes)]
    for found in bare[: max(0, len(draft.visits) - MAX_VISITS)]:
        del draft.visits[found]


def lesson_id(windows: Windows) -> str:
    return "lesson-" + hashlib.sha256(windows.tobytes()).hexdigest()[:24]


def unteach(home: Home, room: str, lesson: str) -> None:
    """Take back a visit, by its id or a lesson's, and all that was learned because of it. There may be none."""
    with home.editing():
        if (kept := rooms(home).get(room)) and _take_back(draft := Draft.read(home, kept.setup), [lesson]):
            erase(home, [draft])


def _take_back(draft: Draft, ids: Collection[str]) -> bool:
    """Whether there was anything to take back."""
    asked = set(ids)
    holders = [found for found, visit in draft.visits.items() if not asked.isdisjoint(visit.takes)]
    visits = [draft.visits.pop(found) for found in with_consequences(draft.visits, [*asked, *holders])]
    named = asked.union(*(visit.takes for visit in visits)) & draft.takes.keys()
    lessons = [found for found in named if draft.takes[found].origin != "enrolled"]
    draft.drop_takes(lessons)
    return bool(visits or lessons)


def unlearn(home: Home, name: str) -> None:
    """Back to the resident's enrollment, in every room."""
    with home.editing():
        for draft in (drafts := drafts_with(home, name)):
            labelled = [found for found, visit in draft.visits.items() if visit.person == name]
            _take_back(draft, [*labelled, *rooms(home)[draft.setup.name].lessons[name]])
        erase(home, drafts)


def forget(home: Home, typed_name: str) -> str:
    """Galleries are fitted to the takes that remain, so nothing trained at home keeps a trace of the person."""
    home.require_existing()
    with home.editing():
        name = known_name(typed_name, residents(home), "resident")
        for draft in (drafts := drafts_with(home, name)):
            draft.forget(name)
        resident_id = resident_ids(home.store)[name]
        erase(home, drafts)
        forget_in_copies(home.folder, recovery_code(home), resident_id)
    return name


def out_of_reach(home: Home) -> list[str]:
    """Where a forgotten resident can still be found, and what to do about it."""
    return [*set_aside.reminders(home.folder), *brokers.reminders(home.store)]


def forget_last(home: Home, typed_name: str) -> tuple[str, str, int]:
    """Undo a resident's latest enrollment. The lessons since go too, as it may have let another pass for them.

    Gives the resident's name, the room, and how many recordings went.
    """
    home.require_existing()
    with home.editing():
        name = known_name(typed_name, residents(home), "resident")
        room, number = max(_latest_batches(home, name).items(), key=lambda pair: pair[1])
        draft = Draft.read(home, rooms(home)[room].setup)
        theirs = {found: take for found, take in draft.takes.items() if take.person == name}
        draft.drop_takes(since := list(dropwhile(lambda found: theirs[found].batch != number, theirs)))
        erase(home, [draft])
    return name, room, sum(theirs[found].origin == "enrolled" for found in since)


def clear_room(home: Home, room: str) -> None:
    """Drop all that was recorded in a room."""
    with home.editing():
        erase(home, [], [room])


def drafts_with(home: Home, name: str) -> list[Draft]:
    """Of the rooms in which the resident has takes."""
    return [Draft.read(home, room.setup) for room in rooms(home).values() if name in room.takes]


@contextmanager
def erasing(
    home: Home, drafts: Sequence[Draft], dropped: Collection[str] = (), ids: Mapping[str, str] | None = None
) -> Iterator[None]:
    """`saving`, with deletions that leave nothing on disk. Grants follow their residents' ids, or lose them."""
    before = resident_ids(home.store)
    with saving(home, drafts, dropped, ids):
        names = {id_: name for name, id_ in resident_ids(home.store).items()}
        for name in [name for name, id_ in before.items() if id_ not in names]:
            drop_resident(home, name)
        rename_residents(home, {name: names[id_] for name, id_ in before.items() if names.get(id_, name) != name})
        yield
        home.stamp.renew()
        home.store.once_committed(home.store.shred)


def erase(
    home: Home, drafts: Sequence[Draft], dropped: Collection[str] = (), ids: Mapping[str, str] | None = None
) -> None:
    with erasing(home, drafts, dropped, ids):
        pass


def _draft(home: Home, setup: Setup) -> Draft:
    room = rooms(home).get(setup.name)
    if room and replace(room.setup, shape=setup.shape) != setup:
        raise HushwaveError(f"The room {setup.name} was set up with another radio or recipe meanwhile. Try again.")
    return Draft.read(home, setup)
