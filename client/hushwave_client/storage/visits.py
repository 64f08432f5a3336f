"""Labelled visits as they are kept: whose each was, who said so, and what the home had made of it."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace

import msgspec

from hushwave_client.storage.store import Store


@dataclass(frozen=True)
class Judgement:
    """The verdict on a visit before it was learned."""

    kind: str
    best: str | None = None
    """None also once that resident is forgotten."""
    score: float | None = None
    probability: float | None = None


@dataclass(frozen=True)
class LabelledVisit:
    id: str
    person: str | None
    """None for someone who is no resident."""
    labelled_by: str
    """Such as "enrolled", "confirmed", "refreshed", "arrival" or "lock"."""
    time: float | None = None
    judgement: Judgement | None = None
    because: tuple[str, ...] = ()
    """The ids of the visits without which this one would not have been learned."""
    takes: tuple[str, ...] = ()
    """The fingerprints of the takes that were kept of it. A visit outlasts those that make way for newer ones."""

    def renamed(self, names: Mapping[str, str | None]) -> "LabelledVisit":
        def now(name: str | None) -> str | None:
            return name and names.get(name, name)

        judgement = self.judgement and replace(self.judgement, best=now(self.judgement.best))
        return replace(self, person=now(self.person), judgement=judgement)


def labelled_visits(store: Store, room: str) -> dict[str, LabelledVisit]:
    """By id, oldest first."""
    kept = (msgspec.json.decode(record, type=LabelledVisit) for record in store.all(f"visit {room}"))
    return {visit.id: visit for visit in kept}


def with_consequences(visits: Mapping[str, LabelledVisit], ids: Collection[str]) -> set[str]:
    """These visits, and all that were learned because of them, however indirectly."""
    effects: dict[str, list[str]] = {}
    for visit in visits.values():
        for cause in visit.because:
            effects.setdefault(cause, []).append(visit.id)
    found, waiting = set(ids), list(ids)
    while waiting:
        new = set(effects.get(waiting.pop(), ())) - found
        found |= new
        waiting += new
    return found & visits.keys()
