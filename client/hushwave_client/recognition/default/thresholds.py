"""Thresholds from a home's own enrollment. Every distance is a natural logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import log, sqrt
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.templates import Template
from hushwave_client.recognition.default.trial import Trial
from hushwave_client.recognition.recipe import Windows

SLACK = 0.14
"""How much further than a resident's usual distance from themselves a visit may lie."""
CAUTION, SHORT = 0.36, 150
"""Taken off the slack for an enrollment of so few windows, which says little of who else comes. It soon fades."""
UNREPEATED, FEW = 0.19, 16
"""The least taken off for so few takes. Where no movement is repeated, the trial compares different ones, and
overstates how far residents lie from themselves."""
DRIFT, DRIFT_WINDOWS = 0.031, 7
"""How far each number is assumed to move between visits, and how many enrolled windows halve that variance."""
BEYOND_GLIMPSE = 0.15
"""How much further from themselves a resident may lie in pools than in single windows. Means are steadier, so more
than this shows only that the trial found no like pool, or that the room changed between takes."""
PERSONAL = 0.25
"""How far a resident's usual distance may differ from the household's."""
CONFUSED = 0.03
"""The most of their housemates' examples that may lie within a resident's reach."""
CLEARANCE = log(0.6)
"""Reach that is assumed and not measured ends this far short of the housemates."""
MARGIN, SHORT_MARGIN = log(1.1), log(1.2)
"""The closest template must be this much closer than the next, after a long enrollment and after a short one."""
SURE = log(1.15)
"""To refresh a template, a visit must pass every test by this much more, and be as close as a usual example."""


@dataclass(frozen=True)
class Amount:
    """How much each resident has enrolled. A long enrollment of one says nothing of another."""

    windows: Windows
    takes: Windows

    @classmethod
    def of(cls, residents: Sequence[Template]) -> Self:
        lengths = [resident.lengths for resident in residents]
        return cls(np.array([each.sum() for each in lengths], "f4"), np.array([len(each) for each in lengths], "f4"))

    @property
    def shortness(self) -> Windows:
        return np.minimum(1, SHORT / self.windows) ** 2

    @property
    def margin(self) -> float:
        return MARGIN + (SHORT_MARGIN - MARGIN) * float(self.shortness.max())

    @property
    def drift(self) -> float:
        return DRIFT * sqrt(DRIFT_WINDOWS / (DRIFT_WINDOWS + self.windows.mean()))

    def caution(self, templates: int) -> Windows:
        """The empty room takes the residents' mean."""
        caution = np.maximum(CAUTION * self.shortness, UNREPEATED * np.minimum(1, FEW / self.takes))
        return np.pad(caution, (0, templates - len(caution)), "mean")


def calibrated(
    matcher: Matcher, trial: Trial, distances: Windows, amount: Amount, smaller: Sequence[Matcher]
) -> Matcher:
    """With each template's thresholds. `smaller` are the calibrated matchers of the smaller pools."""
    usual, scale = _usual(trial, distances), log(np.linalg.norm(matcher.whitening))
    if smaller:
        usual = np.minimum(usual, smaller[0].usual + scale + BEYOND_GLIMPSE)
    others = [column[trial.crossed & (trial.owner != template)] for template, column in enumerate(distances.T)]
    housemates = np.array([np.quantile(column, CONFUSED) if len(column) else np.inf for column in others], np.float32)
    matcher = replace(
        matcher,
        usual=usual - scale,
        measured=usual + SLACK - amount.caution(len(usual)),
        housemates=housemates,
        assumed=np.minimum(log(amount.drift) + scale, housemates + CLEARANCE),
    )
    return replace(matcher, core=np.minimum(usual, matcher.reach() - SURE))


def named_later(matcher: Matcher, trial: Trial, distances: Windows, margin: float) -> NDArray[np.bool_]:
    """For each example from the later half of a resident's takes, whether it gets the right name."""
    rival = np.where(trial.owner[:, None] == np.arange(distances.shape[1]), np.inf, distances).min(axis=1)
    named = trial.to_owner(distances) < np.minimum(matcher.reach()[trial.owner], rival - margin)
    return np.asarray(named[trial.later & trial.crossed & (trial.owner < trial.residents)])


def no_worse(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> bool:
    """Whether names are lost no more often than won, to within the standard error of that difference."""
    lost, won = int((before & ~after).sum()), int((after & ~before).sum())
    return bool(lost - won <= (lost + won) ** 0.5)


def _usual(trial: Trial, distances: Windows) -> Windows:
    """Each template's median distance from itself. The empty room and a lone example take the household's."""
    own = trial.to_owner(distances)
    known = (trial.owner < trial.residents) & np.isfinite(own)
    household = np.median(own[known]) if known.any() else -np.inf
    usual = np.full(distances.shape[1], household, np.float32)
    for resident in np.unique(trial.owner[known]):
        usual[resident] = np.median(own[known & (trial.owner == resident)])
    return usual.clip(household - PERSONAL, household + PERSONAL)
