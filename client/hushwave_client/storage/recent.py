"""What is kept for a day and is in no backup: visits that may yet get a label, arrivals, and a guide's outcome."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from hushwave_client.recognition.fusion import Heard
from hushwave_client.recognition.scorecard import DAY, Judgement
from hushwave_client.storage.packing import arrays_in, pack
from hushwave_client.storage.store import Store
from hushwave_client.storage.visits import renamed

KEPT_SECONDS = DAY
MAX_RECENT, MAX_ARRIVALS = 1000, 200
"""In the whole home. The oldest make way."""
VISITS, FEATURES, ARRIVALS, OUTCOME = "recent visit", "recent features", "arrival", "guide outcome"


@dataclass(frozen=True)
class RecentVisit:
    id: str
    room: str
    """Its key, which survives a rename."""
    time: float
    """When it began, in seconds since 1970."""
    seconds: float
    judgement: Judgement | None = None
    has_features: bool = False
    whole: bool = False
    """Whether the room was seen to be empty both before and after."""
    paused: bool = False


@dataclass(frozen=True)
class Arrival:
    """Word from outside that a resident came home."""

    person: str
    time: float
    source: Literal["arrival", "lock"] = "arrival"
    room: str | None = None
    """The key of the room that they came in by, if that is known."""
    settled: bool = False
    """It labels nothing any more, but can still make another arrival ambiguous."""

    @property
    def id(self) -> str:
        return f"{self.person} {self.time} {self.source} {self.room}"


def recent_visits(store: Store) -> Mapping[str, RecentVisit]:
    def parse(records: list[bytes]) -> dict[str, RecentVisit]:
        return {visit.id: visit for visit in (msgspec.json.decode(each, type=RecentVisit) for each in records)}

    return store.cached(VISITS, parse)


def features_of(store: Store, visit_id: str) -> Heard:
    return arrays_in(record) if (record := store.get(FEATURES, visit_id)) else {}


def keep_recent(store: Store, visit: RecentVisit, heard: Heard) -> None:
    with store.transaction(durable=False):
        drop_recent(store, list(recent_visits(store))[: 1 - MAX_RECENT])
        store.put(VISITS, visit.id, msgspec.json.encode(replace(visit, has_features=bool(heard))))
        if heard:
            store.put(FEATURES, visit.id, pack({}, heard))


def drop_recent(store: Store, ids: Collection[str]) -> None:
    for visit_id in ids:
        store.delete(VISITS, visit_id)
        store.delete(FEATURES, visit_id)


def arrivals(store: Store) -> list[Arrival]:
    return store.cached(ARRIVALS, lambda records: [msgspec.json.decode(each, type=Arrival) for each in records])


def keep_arrival(store: Store, arrival: Arrival) -> None:
    with store.transaction(durable=False):
        store.put(ARRIVALS, arrival.id, msgspec.json.encode(arrival))
        store.keep_newest(ARRIVALS, MAX_ARRIVALS)


def expired(then: float, now: float) -> bool:
    """A clock that was set back keeps nothing for longer."""
    return abs(now - then) > KEPT_SECONDS


def expire(store: Store, now: float) -> None:
    old_visits = [each.id for each in recent_visits(store).values() if expired(each.time, now)]
    old_arrivals = [each.id for each in arrivals(store) if expired(each.time, now)]
    if old_visits or old_arrivals:
        with store.transaction():
            drop_recent(store, old_visits)
            for found in old_arrivals:
                store.delete(ARRIVALS, found)
            store.once_committed(store.shred)


def clear_recent(store: Store) -> None:
    for kind in (VISITS, FEATURES, ARRIVALS, OUTCOME):
        store.keep_newest(kind, 0)


def follow_residents(store: Store, names: Mapping[str, str | None]) -> None:
    """Their new names, or None for those who are forgotten. Any unlabelled visit may have been theirs."""
    if None in names.values():
        clear_recent(store)
    for visit in list(recent_visits(store).values()):
        store.put(VISITS, visit.id, msgspec.json.encode(replace(visit, judgement=renamed(visit.judgement, names))))
    for arrival in arrivals(store):
        if new := names.get(arrival.person):
            store.delete(ARRIVALS, arrival.id)
            keep_arrival(store, replace(arrival, person=new))
    store.keep_newest(OUTCOME, 0)
