"""WiPIN's learned rejection: thresholds and probabilities from a home's trials. Every distance is a logarithm."""

from dataclasses import dataclass
from itertools import product
from math import log
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import Matrix
from hushwave_client.recognition.default.trials import Trials

FALSE_NAMES = 0.02
"""The most of the housemates' visits that may lie within a resident's threshold."""
TOLERANCE, SHORT_SECONDS, MOST_TOLERANCE = 0.35, 42, 0.63
"""Beyond the usual genuine distance. It grows with the logarithm of the enrollment's length, from 0 for a short one."""
DRIFT, STEADY_WINDOWS = 0.033, 100
"""However steady an enrollment, the next visit may differ by this over the root of its windows, up to so many."""
WIFI_CEILING, RFID_CEILING = log(0.0053), log(0.051)
"""About where other people begin, in the features' units. However noisy an enrollment, no threshold goes beyond."""
LEAST_COSINE = 0.545
"""Between a visit and a template that names it. It is the only ceiling where a shared model knows other people."""
STEEPNESS, FADING = 20.0, 1.0
"""Of the probability, until a home's trials show less: its slope, and how fast that falls beyond the threshold."""
PRIOR = 1.5
"""How many left-out sittings or takes those two are worth."""
SURE = 0.9
"""The least probability at which a name is given."""


def thresholds(trials: Trials, seconds: Matrix, floor: Matrix, ceiling: float, radius: float) -> Matrix:
    """For each resident, from the length of their own enrollment: a long one of a housemate excuses no short one."""
    tolerance = np.clip(TOLERANCE * np.log(seconds / SHORT_SECONDS), 0, MOST_TOLERANCE)
    housemates = np.quantile(trials.impostor, FALSE_NAMES) if trials.impostor.size else np.inf
    wanted = np.maximum(np.minimum(trials.usual() + tolerance, ceiling), floor)
    return np.asarray(np.minimum(wanted, min(housemates, _at_least_cosine(radius))))


def surround_centre(trials: Trials, radius: float) -> bool:
    """Whether the residents lie in different directions. They do not if the centre is that of rooms unlike this one."""
    return bool(trials.impostor.size and np.median(trials.impostor) > _at_least_cosine(radius))


def _at_least_cosine(radius: float) -> float:
    return log(radius) + log(2 - 2 * LEAST_COSINE) / 2


@dataclass(frozen=True)
class Calibration:
    thresholds: Matrix
    steepness: float
    fading: float

    @classmethod
    def fit(cls, trials: Trials, thresholds: Matrix) -> Self:
        """By the least Brier score. Visits that were left out together count as one."""
        known = np.isfinite(trials.genuine)
        distances, owner = trials.apart[known], trials.owner[known]
        _, group, sizes = np.unique(np.c_[trials.group[known], owner], axis=0, return_inverse=True, return_counts=True)

        def loss(candidate: Self) -> float:
            errors = candidate.probabilities(distances).max(axis=1) - (distances.argmin(axis=1) == owner)
            kept = candidate.steepness / STEEPNESS * (FADING / candidate.fading) ** 0.5
            return float(np.sum(errors**2 / sizes[group.ravel()]) + PRIOR * (1 - kept) ** 2)

        grid = product(np.linspace(0, STEEPNESS, 6).tolist(), (FADING * 2**power for power in range(5)))
        return min((cls(thresholds, *pair) for pair in grid), key=loss)

    def probabilities(self, distances: Matrix) -> Matrix:
        """Rows by residents, supposing that each row is of a resident. Unlike anything enrolled, they near chance."""
        least = distances.min(axis=1, keepdims=True)
        beyond = np.maximum(0, least - self.thresholds[distances.argmin(axis=1), None])
        odds = np.exp(self.steepness * np.exp(-self.fading * beyond) * np.maximum(least - distances, -1e3))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def named(self, distances: Matrix) -> NDArray[np.bool_]:
        """Rows by residents: whether the row gets that name."""
        return np.asarray((distances < self.thresholds) & (self.probabilities(distances) >= SURE))
