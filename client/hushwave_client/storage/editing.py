"""Changing what rooms hold. A change is drafted in memory and its galleries are fitted before anything is written.

So a fit never keeps another program from pausing or revoking, and a gallery is only ever on disk with its own takes.
"""

from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from itertools import takewhile
from typing import Self

import msgspec

from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Arrays, Enrollment, Take, Windows
from hushwave_client.storage import recent
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import keep_resident_ids, new_id, resident_ids, room_key
from hushwave_client.storage.packing import arrays_in, pack, pack_take, read_take
from hushwave_client.storage.people import keep_person_ids, person_ids
from hushwave_client.storage.rooms import (
    GUESSING,
    Room,
    Setup,
    empty_windows,
    fit,
    fit_guessing,
    model_for,
    room_record,
    rooms,
    takes,
)
from hushwave_client.storage.store import Store
from hushwave_client.storage.visits import LabelledVisit, labelled_visits
from hushwave_common.plan import Vector


@dataclass(frozen=True)
class Fitted:
    ingredients: list[object]
    galleries: tuple[Arrays, bool]

    def is_of(self, ingredients: Sequence[object]) -> bool:
        return list(map(id, ingredients)) == list(map(id, self.ingredients))


@dataclass
class Draft:
    """All that one room holds. Read it, change it and save it within one `Home.editing()`."""

    setup: Setup
    takes: dict[str, Take] = field(default_factory=dict)
    empty: Windows | None = None
    visits: dict[str, LabelledVisit] = field(default_factory=dict)
    held: dict[str, Take] = field(default_factory=dict)
    """Takes of labelled visits that nothing has borne out yet. They are in no gallery."""
    model: Vector | None = None
    """A shared model that is kept with this change, to be offered in place of the stored one."""
    stored: "Draft | None" = None
    """As it was read, so that only the difference is written."""
    fitted: "Fitted | None" = None
    """The latest galleries, so that the same takes are not fitted twice."""

    @classmethod
    def read(cls, home: Home, setup: Setup) -> Self:
        name = setup.name
        held = dict(map(read_take, home.store.all(f"held {name}")))
        kept = cls(setup, takes(home, name), empty_windows(home, name), dict(labelled_visits(home.store, name)), held)
        draft = cls(setup, dict(kept.takes), kept.empty, dict(kept.visits), dict(held), stored=kept)
        if (room := rooms(home).get(name)) and not room.outdated:
            arrays = {key: array for key, array in arrays_in(room.record).items() if not key.startswith(GUESSING)}
            draft.fitted = Fitted(draft.ingredients, (arrays, room.adopted))
        return draft

    @property
    def ingredients(self) -> list[object]:
        return [self.empty, self.model, *self.takes.values()]

    @property
    def residents(self) -> list[str]:
        return list(dict.fromkeys(take.person for take in self.takes.values() if take.receiver == FIRST))

    @property
    def plausible(self) -> list[Take]:
        """The held takes, less those of visits that the home took for someone else."""
        doubted = {found for visit in self.visits.values() if visit.contradicted for found in visit.takes}
        return [take for found, take in self.held.items() if found not in doubted]

    def drop_takes(self, fingerprints: Collection[str]) -> None:
        """With the visits that they were kept of."""
        gone = set(fingerprints)
        self.takes = {found: take for found, take in self.takes.items() if found not in gone}
        self.held = {found: take for found, take in self.held.items() if found not in gone}
        self.visits = {found: visit for found, visit in self.visits.items() if gone.isdisjoint(visit.takes)}

    def forget(self, name: str) -> None:
        self.drop_takes([found for found, take in (self.takes | self.held).items() if take.person == name])
        self.visits = {
            found: visit.renamed({name: None}) for found, visit in self.visits.items() if visit.person != name
        }

    def rename(self, old: str, new: str) -> None:
        for kept in (self.takes, self.held):
            kept |= {found: replace(take, person=new) for found, take in kept.items() if take.person == old}
        self.visits = {found: visit.renamed({old: new}) for found, visit in self.visits.items()}


@contextmanager
def saving(
    home: Home, drafts: Sequence[Draft], dropped: Collection[str] = (), ids: Mapping[str, str] | None = None
) -> Iterator[None]:
    """Fits the drafts' galleries, then writes all in one transaction, which the body joins.

    `dropped` are rooms to empty first. `ids` are the residents' by name, if not as stored; a newcomer gets a new one.
    """
    for draft in drafts:
        for name in {take.person for take in (draft.takes | draft.held).values()}.difference(draft.residents):
            draft.forget(name)  # what other receivers or held visits have left of someone does not keep them a resident
    known = resident_ids(home.store) if ids is None else ids
    changed = {draft.setup.name for draft in drafts}
    untouched = [room for name, room in rooms(home).items() if name not in changed and name not in dropped]
    names = [name for room in untouched for name in room.takes] + [name for each in drafts for name in each.residents]
    ids = {name: known.get(name) or new_id() for name in names}
    records = [
        _record(home, each, ids, each.plausible) if each.takes or each.empty is not None else None for each in drafts
    ]
    with home.store.transaction():
        for name in dropped:
            _drop_room(home.store, name)
        for draft, record in zip(drafts, records, strict=True):
            _write(home.store, draft, record)
        if ids != (before := resident_ids(home.store)):
            keep_resident_ids(home.store, ids)
            keep_person_ids(home.store, person_ids(home.store))
            for name in rooms(home) if before.keys() - ids.keys() else ():
                _keep_visits_of(home.store, name, ids.keys())
            now = {id_: name for name, id_ in ids.items()}
            if changes := {name: now.get(id_) for name, id_ in before.items() if now.get(id_) != name}:
                recent.follow_residents(home.store, changes)
        yield
        keys = {room_key(home.store, name) for name, room in rooms(home).items() if room.takes}
        visits = recent.recent_visits(home.store).values()
        recent.drop_recent(home.store, [each.id for each in visits if each.room not in keys])


def save(home: Home, drafts: Sequence[Draft]) -> None:
    with saving(home, drafts):
        pass


def trial_room(home: Home, draft: Draft) -> Room:
    """The room as it would be with this draft, which must have takes. Nothing is written."""
    return Room.read(_record(home, draft, resident_ids(home.store), held=[]), lambda _: None)


def _record(home: Home, draft: Draft, ids: Mapping[str, str], held: Sequence[Take]) -> bytes:
    setup = draft.setup
    if enrolled := [take for take in draft.takes.values() if (take.origin, take.receiver) == ("enrolled", FIRST)]:
        setup = replace(setup, shape=max(enrolled, key=lambda take: take.version).windows.shape[1:])
    material = Enrollment(setup.radio, list(draft.takes.values()), home.secret("recipe"), draft.empty, ids=ids)
    model = model_for(home, setup) if draft.model is None else draft.model
    if draft.fitted is None or not draft.fitted.is_of(draft.ingredients):
        draft.fitted = Fitted(draft.ingredients, fit(setup, material, model))
    arrays, adopted = draft.fitted.galleries
    galleries = {**arrays, **fit_guessing(setup, material, held, model)}, adopted
    return room_record(setup, draft.takes, draft.visits.values(), galleries, has_empty=draft.empty is not None)


def _write(store: Store, draft: Draft, record: bytes | None) -> None:
    name, stored = draft.setup.name, draft.stored or Draft(draft.setup)
    if record is None:
        _drop_room(store, name)
        return
    _write_takes(store, f"take {name}", stored.takes, draft.takes)
    _write_takes(store, f"held {name}", stored.held, draft.held)
    for found in stored.visits.keys() - draft.visits:
        store.delete(f"visit {name}", found)
    for found, visit in draft.visits.items():
        if visit != stored.visits.get(found):
            store.put(f"visit {name}", found, msgspec.json.encode(visit))
    if draft.empty is not None and draft.empty is not stored.empty:
        store.put("empty", name, pack({}, {"windows": draft.empty}))
    store.put("room", name, record)


def _write_takes(store: Store, kind: str, before: Mapping[str, Take], after: Mapping[str, Take]) -> None:
    """Their order says what was learned after what, so those from the first that has moved on are written anew."""
    staying = [found for found in before if found in after]
    unmoved = {found for found, _ in takewhile(lambda pair: pair[0] == pair[1], zip(staying, after, strict=False))}
    for found in before.keys() - unmoved:
        store.delete(kind, found)
    for found, take in after.items():
        if found not in unmoved or take is not before[found]:
            store.put(kind, found, pack_take(found, take))


def _keep_visits_of(store: Store, room: str, residents: Collection[str]) -> None:
    """Whoever is no resident any more is named in no visit, not even as the closest."""
    for found, visit in labelled_visits(store, room).items():
        if visit.person is not None and visit.person not in residents:
            store.delete(f"visit {room}", found)
        elif visit.judgement and (best := visit.judgement.best) and best not in residents:
            store.put(f"visit {room}", found, msgspec.json.encode(visit.renamed({best: None})))


def _drop_room(store: Store, room: str) -> None:
    for kind in ("take", "held", "visit"):
        store.keep_newest(f"{kind} {room}", 0)
    store.delete("empty", room)
    store.delete("room", room)
