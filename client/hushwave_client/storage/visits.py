"""Labelled visits as they are kept: whose each was, who said so, and what the home had made of it."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Literal

import msgspec

from hushwave_client.recognition.scorecard import Judgement, Outcome
from hushwave_client.storage.store import Store

Source = Literal["confirmed", "arrival", "lock"]
"""The household's word, a phone that came home, or a lock's code."""
SURE = 0.9


@dataclass(frozen=True)
class LabelledVisit:
    id: str
    person: str | None
    """None for someone who is no resident."""
    labelled_by: Literal["enrolled", "refreshed", Source]
    """It is "refreshed" if the gallery was sure of it by itself."""
    time: float = 0.0
    """When it began, in seconds since 1970."""
    judgement: Judgement | None = None
    seconds: float = 0.0
    learned: bool = False
    """Whether it has entered the gallery. Until then its takes are held apart."""
    because: tuple[str, ...] = ()
    """The held visits that bore it out when the gallery alone did not."""
    takes: tuple[str, ...] = ()
    """The fingerprints of the takes that were kept of it. A visit outlasts those that make way for newer ones."""
    trains: bool = False
    """Whether it has one of its resident's places in shared training."""
    paused: bool = False
    """Whether sharing was paused during any of it."""

    @property
    def contradicted(self) -> bool:
        """Whether the home had been all but sure of another resident."""
        judged = self.judgement or Judgement("unknown")
        return judged.best not in (None, self.person) and (judged.name is not None or (judged.probability or 0) > SURE)

    def renamed(self, names: Mapping[str, str | None]) -> "LabelledVisit":
        person = self.person and names.get(self.person, self.person)
        return replace(self, person=person, judgement=renamed(self.judgement, names))


def renamed(judgement: Judgement | None, names: Mapping[str, str | None]) -> Judgement | None:
    return judgement and replace(judgement, best=judgement.best and names.get(judgement.best, judgement.best))


def labelled_visits(store: Store, room: str) -> Mapping[str, LabelledVisit]:
    """By id, in the order in which they were first labelled."""

    def parse(records: list[bytes]) -> dict[str, LabelledVisit]:
        return {visit.id: visit for visit in (msgspec.json.decode(each, type=LabelledVisit) for each in records)}

    return store.cached(f"visit {room}", parse)


def outcomes(visits: Iterable[LabelledVisit]) -> list[Outcome]:
    """Oldest first. A label that the gallery gave itself tests nothing."""
    tests = (each for each in visits if each.labelled_by != "refreshed")
    found = (Outcome(each.person, each.judgement, each.time) for each in tests if each.judgement)
    return sorted(found, key=lambda each: each.time)
