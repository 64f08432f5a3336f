"""Timing jobs beside each other."""

import time
from collections.abc import Callable


def least_times(
    *jobs: Callable[[], object], turns: int = 7, clock: Callable[[], float] = time.process_time
) -> list[float]:
    """Each job's best seconds. The jobs take turns, so that other load on the machine falls on all alike."""
    times = [float("inf")] * len(jobs)
    for _ in range(turns):
        for place, job in enumerate(jobs):
            start = clock()
            job()
            times[place] = min(times[place], clock() - start)
    return times
