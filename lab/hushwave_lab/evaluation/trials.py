"""Verdicts beside the truth. A trial is one home's verdict on one test recording that has a person."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushwave_lab.evaluation.judging import Outcome

Scores = NDArray[np.float64]
Labels = NDArray[np.str_]
Mask = NDArray[np.bool_]


@dataclass(frozen=True)
class Trials:
    """Those of one home, over all folds."""

    residents: tuple[str, ...]
    path: Labels
    person: Labels
    activity: Labels
    session: Labels
    best: Labels
    named: Labels
    score: Scores
    """Minus infinity where there was no usable signal."""
    probability: Scores
    """Not a number where the verdict has none."""
    candidates: NDArray[np.intp]
    """How many residents were enrolled."""
    resident: Mask
    stranger: Mask

    @cached_property
    def right(self) -> Mask:
        return np.asarray(self.best == self.person)

    @cached_property
    def accepted(self) -> Mask:
        return np.asarray(self.named != "")

    @cached_property
    def contested(self) -> Mask:
        """Residents' recordings that could be taken for another resident's."""
        return self.resident & (self.candidates > 1)

    @cached_property
    def calibrated(self) -> Mask:
        """The contested ones, if the recipe gives probabilities."""
        return np.asarray(self.contested & np.isfinite(self.probability).any())


def trials_of(outcomes: Sequence[Outcome]) -> list[Trials]:
    housed: dict[str, set[str]] = defaultdict(set)
    homes: dict[tuple[str, str], list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        housed[outcome.household.draw].update(outcome.household.residents)
        if any(entry.person for entry in outcome.verdicts):
            homes[outcome.household.draw, outcome.household.home].append(outcome)
    found = [_trials(folds, housed[draw]) for (draw, _), folds in homes.items()]
    return [home for home in found if home.resident.any()] or found


def _trials(folds: Sequence[Outcome], housed: set[str]) -> Trials:
    rows = [
        (entry, said, fold.household.residents)
        for fold in folds
        for entry, said in fold.verdicts.items()
        if entry.person
    ]
    path, person, activity, session = np.array([(e.path, e.person, e.activity, e.session) for e, _, _ in rows]).T
    best, named = np.array([(said.best or "", said.name or "") for _, said, _ in rows]).T
    return Trials(
        tuple(sorted({person for fold in folds for person in fold.household.residents})),
        *(path, person, activity, session, best, named),
        score=np.array([-np.inf if said.score is None else said.score for _, said, _ in rows], np.float64),
        probability=np.array([said.probability for _, said, _ in rows], np.float64),
        candidates=np.array([len(residents) for _, _, residents in rows]),
        resident=np.array([entry.person in residents for entry, _, residents in rows]),
        stranger=np.array([entry.person not in housed for entry, _, _ in rows]),
    )
