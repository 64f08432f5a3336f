"""Updates as 32-bit fixed-point numbers, which masks hide perfectly and a cohort's sum cannot overflow."""

import numpy as np
from numpy.typing import NDArray

from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

Words = NDArray[np.uint32]

MIN_COHORT = 3
MAX_COHORT = 32
MAX_RECORDINGS = 1024
"""The public cap: before noise, a home's update is no longer than this many recordings could make it."""
MAX_VALUE = 2 * MAX_RECORDINGS
"""Each number of an update, noise included, is smaller than this."""
STEPS_PER_UNIT = 2**31 // (MAX_COHORT * MAX_VALUE)


def threshold(cohort: int) -> int:
    """The fewest homes whose sum can be opened."""
    return 2 * cohort // 3 + 1


def encode(update: NDArray[np.floating]) -> Words:
    steps = np.rint(update.astype(np.float64) * STEPS_PER_UNIT)
    if not (np.abs(steps) < MAX_VALUE * STEPS_PER_UNIT).all():
        raise HushwaveError(f"An update holds a value that is not a number between -{MAX_VALUE} and {MAX_VALUE}.")
    return steps.astype(np.int32).view(np.uint32)


def decode(total: Words) -> Vector:
    return (total.view(np.int32) / STEPS_PER_UNIT).astype(np.float32)
