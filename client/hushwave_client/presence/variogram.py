"""Telling change from noise without knowing either's size.

Noise differs as much from one sample to the next as over a longer lag. A channel that a body is changing differs more
over the lag. So the ratio of the two differences is 1 in a quiet room, on any radio and at any gain.
"""

import math
from collections import deque
from dataclasses import dataclass

import numpy as np

from hushwave_client.presence.samples import Samples

FEWEST_STEPS = 7
"""Samples that the lag spans at least, however seldom a track is heard."""


@dataclass(frozen=True)
class Change:
    ratio: float
    size: float
    """The mean difference over the lag."""
    latest: float
    """The logarithm of the last slice's own ratio."""
    pairs: float
    """Behind a slice's ratio, on average."""


class Variogram:
    def __init__(self, step: float, lag: float, slices: int) -> None:
        """It takes samples that were averaged over `step` seconds, and reports on the last so many slices."""
        self._step, self._lag, self._kept = step, lag, max(round(lag / step), FEWEST_STEPS)
        self._recent: Samples | None = None
        self._slices: deque[tuple[float, float, int]] = deque(maxlen=slices)
        self._span = slices

    def update(self, samples: Samples | None, start: float) -> Change:
        """Each slice counts the same, so that one jump, as after a change of gain, weighs little."""
        self._slices.append(self._measure(samples, start) if samples else (0, 0, 0))
        logs, sizes, pairs = map(sum, zip(*self._slices, strict=True))
        return Change(math.exp(logs / self._span), sizes / max(pairs, 1), self._slices[-1][0], pairs / self._span)

    def _measure(self, new: Samples, start: float) -> tuple[float, float, int]:
        old = self._recent or Samples(new.track[:0], new.time[:0], new.values[:0], new.resolution)
        track = np.concatenate([old.track, new.track])
        order = np.argsort(track, kind="stable")
        track, time = track[order], np.concatenate([old.time, new.time])[order]
        values, places = np.concatenate([old.values, new.values])[order], np.arange(len(order))
        kept = np.searchsorted(track, track, "right") - places <= self._kept
        self._recent = Samples(track[kept], time[kept], values[kept], new.resolution)

        settled = places - np.searchsorted(track, track) >= FEWEST_STEPS
        now = places[settled & (time >= start) & (time - time[places - 1] <= self._lag)]
        if not len(now):
            return 0, 0, 0
        sortable = track + 1j * time  # complex numbers sort by their real part first
        then = np.minimum(
            np.searchsorted(sortable, sortable[now] - 1j * (self._lag + self._step / 2)), now - FEWEST_STEPS
        )
        differences = values[now] - values[np.array([then, now - 1])]
        long, short = (np.sqrt(np.vecdot(differences, differences) + new.resolution**2).sum(axis=1)).tolist()
        return math.log(long / short), long, len(now)
