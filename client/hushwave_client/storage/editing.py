"""Changing what rooms hold. A change is drafted in memory and its galleries are fitted before anything is written.

So a fit never keeps another program from pausing or revoking, and a gallery is only ever on disk with its own takes.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from typing import Self

import msgspec

from hushwave_client.recognition.recipe import Enrollment, Take, Windows
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import keep_resident_ids, new_id, resident_ids
from hushwave_client.storage.packing import pack, pack_take
from hushwave_client.storage.rooms import Setup, empty_windows, fit, model_for, rooms, takes
from hushwave_client.storage.store import Store
from hushwave_client.storage.visits import LabelledVisit, labelled_visits
from hushwave_common.plan import Vector


@dataclass
class Draft:
    """All that one room holds. Read it, change it and save it within one `Home.editing()`."""

    setup: Setup
    takes: dict[str, Take] = field(default_factory=dict)
    empty: Windows | None = None
    visits: dict[str, LabelledVisit] = field(default_factory=dict)
    model: Vector | None = None
    """A shared model that is kept with this change, to be offered in place of the stored one."""
    stored: "Draft | None" = None
    """As it was read, so that only the difference is written."""

    @classmethod
    def read(cls, home: Home, setup: Setup) -> Self:
        name = setup.name
        kept = cls(setup, takes(home, name), empty_windows(home, name), labelled_visits(home.store, name))
        return cls(setup, dict(kept.takes), kept.empty, dict(kept.visits), stored=kept)

    @property
    def residents(self) -> list[str]:
        return list(dict.fromkeys(take.person for take in self.takes.values()))

    def drop_takes(self, fingerprints: Collection[str]) -> None:
        """With the visits that they were kept of."""
        gone = set(fingerprints)
        self.takes = {found: take for found, take in self.takes.items() if found not in gone}
        self.visits = {found: visit for found, visit in self.visits.items() if gone.isdisjoint(visit.takes)}

    def forget(self, name: str) -> None:
        self.drop_takes([found for found, take in self.takes.items() if take.person == name])
        self.visits = {
            found: visit.renamed({name: None}) for found, visit in self.visits.items() if visit.person != name
        }

    def rename(self, old: str, new: str) -> None:
        self.takes |= {found: replace(take, person=new) for found, take in self.takes.items() if take.person == old}
        self.visits = {found: visit.renamed({old: new}) for found, visit in self.visits.items()}


@contextmanager
def saving(
    home: Home, drafts: Sequence[Draft], dropped: Collection[str] = (), ids: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Fits the drafts' galleries, then writes all in one transaction, which the body joins.

    `dropped` are rooms to empty first. `ids` are the residents' by name, if not as stored; a newcomer gets a new one.
    """
    known = resident_ids(home.store) if ids is None else ids
    changed = {draft.setup.name for draft in drafts}
    untouched = [room for name, room in rooms(home).items() if name not in changed and name not in dropped]
    names = [name for room in untouched for name in room.takes] + [name for each in drafts for name in each.residents]
    ids = {name: known.get(name) or new_id() for name in names}
    records = [_fitted(home, draft, ids) for draft in drafts]
    with home.store.transaction():
        for name in dropped:
            _drop_room(home.store, name)
        for draft, record in zip(drafts, records, strict=True):
            _write(home.store, draft, record)
        if ids != (before := resident_ids(home.store)):
            keep_resident_ids(home.store, ids)
            for name in rooms(home) if before.keys() - ids.keys() else ():
                _keep_visits_of(home.store, name, ids.keys())
        yield


def save(home: Home, drafts: Sequence[Draft]) -> None:
    with saving(home, drafts):
        pass


def _fitted(home: Home, draft: Draft, ids: Mapping[str, str]) -> bytes | None:
    if not draft.takes and draft.empty is None:
        return None
    setup = draft.setup
    if enrolled := [take for take in draft.takes.values() if take.origin == "enrolled"]:
        setup = replace(setup, shape=max(enrolled, key=lambda take: take.version).windows.shape[1:])
    material = Enrollment(setup.radio, list(draft.takes.values()), home.secret("recipe"), draft.empty, ids=ids)
    return fit(setup, list(draft.takes), material, model_for(home, setup) if draft.model is None else draft.model)


def _write(store: Store, draft: Draft, record: bytes | None) -> None:
    name, stored = draft.setup.name, draft.stored or Draft(draft.setup)
    if record is None:
        _drop_room(store, name)
        return
    for kind, gone in (("take", stored.takes.keys() - draft.takes), ("visit", stored.visits.keys() - draft.visits)):
        for found in gone:
            store.delete(f"{kind} {name}", found)
    for found, take in draft.takes.items():
        if take is not stored.takes.get(found):
            store.put(f"take {name}", found, pack_take(found, take))
    for found, visit in draft.visits.items():
        if visit != stored.visits.get(found):
            store.put(f"visit {name}", found, msgspec.json.encode(visit))
    if draft.empty is not None and draft.empty is not stored.empty:
        store.put("empty", name, pack({}, {"windows": draft.empty}))
    store.put("room", name, record)


def _keep_visits_of(store: Store, room: str, residents: Collection[str]) -> None:
    """Whoever is no resident any more is named in no visit, not even as the closest."""
    for found, visit in labelled_visits(store, room).items():
        if visit.person is not None and visit.person not in residents:
            store.delete(f"visit {room}", found)
        elif visit.judgement and (best := visit.judgement.best) and best not in residents:
            store.put(f"visit {room}", found, msgspec.json.encode(visit.renamed({best: None})))


def _drop_room(store: Store, room: str) -> None:
    store.keep_newest(f"take {room}", 0)
    store.keep_newest(f"visit {room}", 0)
    store.delete("empty", room)
    store.delete("room", room)
