"""Updates as 32-bit fixed-point numbers, which masks hide perfectly and a cohort's sum cannot overflow."""

import numpy as np
from numpy.typing import NDArray

from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

Words = NDArray[np.uint32]

MIN_COHORT = 3
MAX_COHORT = 32
MAX_SUM = 2048
"""Before noise, a cohort's sum is no longer than this many recordings could make it."""
MAX_VALUE = 2048
"""Each number of an update, noise included, is smaller than this."""
STEPS_PER_UNIT = 2**31 // (MAX_COHORT * MAX_VALUE)
COARSE_NOISE = 1.0
"""From this noise in an opened sum on, losing every word's lowest byte adds under 0.02% to its variance."""


def threshold(cohort: int) -> int:
    """The fewest homes whose sum can be opened."""
    return 2 * cohort // 3 + 1


def update_cap(cohort: int) -> float:
    """A home's equal part of the longest sum. Only the sum can be checked, so that is what is fixed."""
    return MAX_SUM / cohort


def encode(update: NDArray[np.floating]) -> Words:
    steps = np.rint(update * STEPS_PER_UNIT)
    if not -MAX_VALUE * STEPS_PER_UNIT < steps.min() <= steps.max() < MAX_VALUE * STEPS_PER_UNIT:
        raise HushwaveError(f"An update holds a value that is not a number between -{MAX_VALUE} and {MAX_VALUE}.")
    return steps.astype(np.int32).view(np.uint32)


def decode(total: Words) -> Vector:
    return np.asarray(total.view(np.int32).astype(np.float32) / STEPS_PER_UNIT)


def pack(masked: Words, noise: float) -> bytes:
    """A byte of every word at a time, from the lowest to the highest. Under enough noise the lowest is left out."""
    planes = masked.astype("<u4", copy=False).view(np.uint8).reshape(-1, 4).T
    return planes[noise >= COARSE_NOISE :].tobytes()


def unpack(packed: bytes, size: int) -> Words:
    """A byte that was left out was masked, so any value was as likely, and the middle one is the best guess."""
    words = np.full(size, 128, "<u4")
    planes = np.frombuffer(packed, np.uint8).reshape(-1, size)
    for place, plane in enumerate(planes, 4 - len(planes)):
        words.view(np.uint8)[place::4] = plane
    return words
