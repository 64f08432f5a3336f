"""Changing whom a home knows. Each change is one transaction, which also holds the galleries fitted for it."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import dropwhile

import numpy as np

from hushwave_client.privacy.grants import drop_resident, rename_residents
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Take
from hushwave_client.services.backup import forget_in_copies, recovery_code
from hushwave_client.services.describing import Batch
from hushwave_client.storage import brokers, set_aside
from hushwave_client.storage.editing import Draft, save, saving
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.names import known_name, resident_name
from hushwave_client.storage.rooms import Room, Setup, residents, rooms, takes
from hushwave_client.storage.visits import LabelledVisit
from hushwave_common.errors import HushwaveError

MAX_TAKES = 50_000
"""In one room."""
WHAT_FORGETTING_DOES = (
    "Their features, visits, templates and grants are gone, and the galleries were rebuilt without them. "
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
            if draft.empty is None:
                draft.empty = batch.empty.get(FIRST)
            draft.visits |= _passes(name, batch, new)
            owners |= dict.fromkeys(new, (name, setup.name))
            live += list(new) if batch.live else []
            outcomes.append((name, sum(take.receiver == FIRST for take in new.values())))
        if sum(room == setup.name for _, room in owners.values()) > MAX_TAKES:
            raise HushwaveError(f"A room keeps at most {MAX_TAKES} recordings, so nothing was kept. Enroll fewer.")
        if any(count for _, count in outcomes):
            with saving(home, [draft]), editing_ledger(home) as ledger:
                ledger.vouch_for(live)
                home.guard.renew()  # from its first resident on, a home can tell a copy of itself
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


def _passes(name: str, batch: Batch, new: Collection[str]) -> dict[str, LabelledVisit]:
    found: dict[str, LabelledVisit] = {}
    for each in batch.recordings:
        if each.visit and each.fingerprint in new:
            first = LabelledVisit(each.visit, name, "enrolled", each.time or 0, seconds=each.seconds, learned=True)
            visit = found.get(each.visit, first)
            found[each.visit] = replace(visit, takes=(*visit.takes, each.fingerprint))
    return found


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


def unlearn(home: Home, name: str) -> None:
    """Back to the resident's enrollment, in every room. Their labelled visits go too."""
    with home.editing():
        for draft in (drafts := drafts_with(home, name)):
            kept = (draft.takes | draft.held).items()
            draft.drop_takes([found for found, take in kept if take.person == name and take.origin != "enrolled"])
            theirs = (each for each in draft.visits.values() if each.person == name and each.labelled_by != "enrolled")
            for visit in list(theirs):
                del draft.visits[visit.id]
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
    """Undo a resident's latest enrollment. The visits learned since go too, as it may have let another pass for them.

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
    return name, room, sum((theirs[found].origin, theirs[found].receiver) == ("enrolled", FIRST) for found in since)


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
        home.guard.renew()
        home.store.once_committed(home.store.shred)


def erase(
    home: Home, drafts: Sequence[Draft], dropped: Collection[str] = (), ids: Mapping[str, str] | None = None
) -> None:
    with erasing(home, drafts, dropped, ids):
        pass


def _draft(home: Home, setup: Setup) -> Draft:
    """A further receiver that has become another radio starts afresh."""
    kept = room.setup if (room := rooms(home).get(setup.name)) else setup
    if replace(kept, shape=setup.shape, receivers=setup.receivers) != setup:
        raise HushwaveError(f"The room {setup.name} was set up with another radio or recipe meanwhile. Try again.")
    draft = Draft.read(home, replace(setup, receivers=tuple(dict(kept.receivers + setup.receivers).items())))
    changed = {receiver for receiver, radio in kept.receivers if draft.setup.radios[receiver] != radio}
    draft.takes = {found: take for found, take in draft.takes.items() if take.receiver not in changed}
    draft.held = {found: take for found, take in draft.held.items() if take.receiver not in changed}
    return draft
