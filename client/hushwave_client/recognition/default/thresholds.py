"""Thresholds from a home's own enrollment. Every distance is a natural logarithm."""

from math import log

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.trial import Trial
from hushwave_client.recognition.recipe import Windows

SLACK = 0.2
"""How much further than a resident's usual distance from themselves a visit may lie."""
CAUTION = 4.5
"""Taken off the slack, over the root of a resident's windows: a short enrollment says little of who else comes."""
DRIFT, DRIFT_WINDOWS = 0.04, 2
"""How far each number is assumed to move between visits, and how many enrolled windows halve that variance."""
CONFUSED = 0.05
"""The most of their housemates' examples that may lie within a resident's reach."""
CLEARANCE = log(0.6)
"""Reach that is assumed and not measured ends this far short of the housemates."""
MARGIN = log(1.1)
"""The closest template must be this much closer than the next."""


def reach(trial: Trial, distances: Windows, windows: float, width: int) -> Windows:
    """For each template, the distance within which a visit is taken for it. `windows` counts a usual resident's."""
    own = trial.to_owner(distances)
    own = own[(trial.owner < trial.residents) & np.isfinite(own)]
    measured = float(np.median(own)) + SLACK - CAUTION / windows**0.5 if len(own) else -np.inf
    assumed = log(DRIFT * (width * DRIFT_WINDOWS / (DRIFT_WINDOWS + windows)) ** 0.5)
    others = [column[trial.owner != template] for template, column in enumerate(distances.T)]
    housemates = np.array([np.quantile(column, CONFUSED) if len(column) else np.inf for column in others])
    return np.maximum(np.minimum(measured, housemates), np.minimum(assumed, housemates + CLEARANCE)).astype(np.float32)


def named_later(trial: Trial, distances: Windows, reaches: Windows) -> NDArray[np.bool_]:
    """For each example from the later half of a resident's takes, whether it gets the right name."""
    rival = np.where(trial.owner[:, None] == np.arange(len(reaches)), np.inf, distances).min(axis=1)
    named = trial.to_owner(distances) < np.minimum(reaches[trial.owner], rival - MARGIN)
    return np.asarray(named[trial.later & (trial.owner < trial.residents)])


def no_worse(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> bool:
    """Whether names are lost no more often than won, to within the standard error of that difference."""
    lost, won = int((before & ~after).sum()), int((after & ~before).sum())
    return bool(lost - won <= (lost + won) ** 0.5)
