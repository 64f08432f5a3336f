"""From a radio's clock to seconds that start at 0 and never fall. Whole microseconds keep any offset out of them."""

import numpy as np
from numpy.typing import NDArray

SECOND = 1_000_000
LONGEST_GAP = 10 * SECOND
"""A longer silence is shortened to this, so that one wrong timestamp cannot stretch a recording over years."""
ENOUGH_RECORDS = 16
"""To show a rate. Fewer may be one burst."""
NOMINAL_RATE = 100.0
"""Records a second, where the clock stands still and the user gives no rate."""


def microseconds(seconds: NDArray[np.float64]) -> NDArray[np.int64]:
    """The steps between the results do not depend on where the clock started."""
    if not len(seconds):
        return np.empty(0, np.int64)
    return np.asarray(np.rint((seconds - seconds[0]) * SECOND), np.int64) + round(float(seconds[0]) * SECOND)


def steps_of(clock: NDArray[np.int64], wrap: int) -> NDArray[np.int64]:
    """From each record to the next, on a clock of this period. 0 is for one that never wraps."""
    steps = clock[1:] - clock[:-1]
    return (steps + wrap // 2) % wrap - wrap // 2 if wrap else steps


def mean_rate(clock: NDArray[np.int64], wrap: int) -> float | None:
    """Records a second. None where they are too few to tell, or the clock stands."""
    if len(clock) < ENOUGH_RECORDS:
        return None
    steps = steps_of(clock, wrap)
    forward = steps[steps >= 0]
    total = int(np.minimum(forward, LONGEST_GAP).sum())
    return len(forward) * SECOND / total if total else None


def is_coarse(steps: NDArray[np.int64]) -> bool:
    """Most records share a tick with the one before."""
    return bool(2 * np.count_nonzero(steps) < len(steps))


def elapsed(clock: NDArray[np.int64], wrap: int = 0, rate: float | None = None) -> NDArray[np.float64]:
    """Seconds since the first record. A step back, as after a reboot, counts as one usual step."""
    steps = steps_of(clock, wrap)
    if len(steps) and steps.min() > 0 and steps.max() <= LONGEST_GAP:  # the usual case, with nothing to mend
        return np.asarray(np.concatenate([[0], steps.cumsum()]) / SECOND)
    forward = steps > 0
    if not forward.any():
        return np.asarray(np.arange(len(clock)) / (rate or NOMINAL_RATE), np.float64)
    if (back := steps < 0).any():
        steps[back] = np.median(steps[forward])
    ticks = np.concatenate([[0], np.cumsum(np.minimum(steps, LONGEST_GAP))])
    if not is_coarse(steps):
        return np.asarray(ticks / SECOND, np.float64)
    # A clock coarser than the records: spread each tick's records evenly up to the next tick.
    firsts = np.flatnonzero(np.diff(ticks, prepend=-1))
    end = ticks[-1] + np.median(np.diff(ticks[firsts]))
    return np.asarray(np.interp(np.arange(len(ticks)), [*firsts, len(ticks)], [*ticks[firsts], end]) / SECOND)
