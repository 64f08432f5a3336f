"""Thresholds from a home's own enrollment. Every distance is a natural logarithm."""

from dataclasses import replace
from math import log

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.trial import Trial
from hushwave_client.recognition.recipe import Windows

SLACK = 0.14
"""How much further than a resident's usual distance from themselves a visit may lie."""
CAUTION, SHORT = 0.33, 150
"""Taken off the slack for an enrollment of so few windows, which says little of who else comes. It soon fades."""
UNREPEATED, FEW = 0.19, 16
"""The least taken off for so few takes. Where no movement is repeated, the trial compares different ones, and
overstates how far residents lie from themselves."""
DRIFT, DRIFT_WINDOWS = 0.031, 7
"""How far each number is assumed to move between visits, and how many enrolled windows halve that variance."""
PERSONAL = 0.25
"""How far a resident's usual distance may differ from the household's."""
CONFUSED = 0.03
"""The most of their housemates' examples that may lie within a resident's reach."""
CLEARANCE = log(0.6)
"""Reach that is assumed and not measured ends this far short of the housemates."""
MARGIN = log(1.1)
"""The closest template must be this much closer than the next."""
SURE = log(1.15)
"""To refresh a template, a visit must pass every test by this much more, and be as close as a usual example."""


def calibrated(matcher: Matcher, trial: Trial, distances: Windows, windows: float, takes: float) -> Matcher:
    """With each template's reach and core. `windows` and `takes` count a usual resident's."""
    usual = _usual(trial, distances)
    measured = usual + SLACK - max(CAUTION * min(1, SHORT / windows) ** 3, UNREPEATED * min(1, FEW / takes))
    assumed = log(DRIFT * (DRIFT_WINDOWS / (DRIFT_WINDOWS + windows)) ** 0.5 * np.linalg.norm(matcher.whitening))
    others = [column[trial.owner != template] for template, column in enumerate(distances.T)]
    housemates = np.array([np.quantile(column, CONFUSED) if len(column) else np.inf for column in others], np.float32)
    reach = np.maximum(np.minimum(measured, housemates), np.minimum(assumed, housemates + CLEARANCE))
    return replace(matcher, reach=reach, core=np.minimum(usual, reach - SURE))


def named_later(matcher: Matcher, trial: Trial, distances: Windows) -> NDArray[np.bool_]:
    """For each example from the later half of a resident's takes, whether it gets the right name."""
    rival = np.where(trial.owner[:, None] == np.arange(distances.shape[1]), np.inf, distances).min(axis=1)
    named = trial.to_owner(distances) < np.minimum(matcher.reach[trial.owner], rival - MARGIN)
    return np.asarray(named[trial.later & (trial.owner < trial.residents)])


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
