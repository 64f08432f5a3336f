"""A review: one secure sum of whether each home adopted a model, and how much it gained.

One recording can change both numbers of its home from end to end. Each spans 1, so they are divided by the square root
of 2, and that recording then moves the sum by a length of at most 1, as in any round.
"""

import numpy as np

from hushwave.v1.operator_pb2 import Review
from hushwave_common.plan import Plan, Stage, Vector

REVIEW_PLAN = Plan((Stage(1, 0, 2, "sum"),))
REVIEW_SHARE = 0.05
"""The part of each recording's lifetime budget that a review spends."""
MAX_GAIN = 0.5
SCALE = 2**0.5


def opinion(adopted: float, gain: float) -> Vector:
    """One home's term of the sum."""
    return np.array([np.clip(adopted, 0, 1), np.clip(gain, -MAX_GAIN, MAX_GAIN)], np.float32) / np.float32(SCALE)


def review_of(total: Vector, homes: int, noise: float) -> Review:
    adopted, gain, error = SCALE * float(total[0]), SCALE * float(total[1]), SCALE * noise
    return Review(homes=homes, adopted=adopted, adopted_error=error, gain=gain / homes, gain_error=error / homes)
