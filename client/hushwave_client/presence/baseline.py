"""Whether the channel is back where it was while the room was empty."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from hushwave_client.presence.samples import Samples

MEMORY = 240
"""Slices over which the empty channel, its wander, and a visit's effect on it are averaged."""
SMOOTHING = 6
"""Likewise for the channel now."""
DELAY = 6
"""Slices that are not yet counted as empty or as a visit's, since movement takes that long to show."""
FEWEST = 6
"""Slices of the empty room that make a baseline."""
SHARE = 0.55
WANDERS = 1.5


class Baseline:
    """A distance counts beside what the visitor's movements did and the empty channel's wander, so it needs no unit."""

    def __init__(self, tracks: int, numbers: int) -> None:
        self._empty, self._now = _Mean(tracks, numbers, MEMORY), _Mean(tracks, numbers, SMOOTHING)
        self._effect, self._wander = _Mean(1, 1, MEMORY), _Mean(1, 1, MEMORY)
        self._waiting: deque[Samples] = deque(maxlen=DELAY)

    def displaced(self, samples: Samples, *, moving: bool, occupied: bool) -> bool | None:
        """Takes one sample for each track, and whether the room was occupied before. None without a baseline."""
        self._now.add(samples.track, samples.values)
        distance = self._distance(samples.track, self._now.values[samples.track])
        self._waiting.append(samples)
        if not (moving or occupied):
            self._effect.clear()
            if len(self._waiting) == DELAY:
                self._learn(self._waiting.popleft(), distance)
            return None if distance is None else False
        for each in self._waiting if moving else ():
            if (effect := self._distance(each.track, each.values)) is not None:
                self._effect.add(0, effect)
        self._waiting.clear()
        if distance is None:
            return None
        return distance > max(SHARE * self._effect.values.item(), WANDERS * self._wander.values.item())

    def start_over(self) -> None:
        """What was learned is not the empty room of today, as after furniture was moved."""
        self._empty.clear()
        self._wander.clear()

    def _learn(self, samples: Samples, distance: float | None) -> None:
        self._empty.add(samples.track, samples.values)
        if distance is not None:
            self._wander.add(0, distance)

    def _distance(self, tracks: NDArray[np.intp], values: NDArray[np.float32]) -> float | None:
        known = self._empty.counts[tracks] >= FEWEST
        offsets = values[known] - self._empty.values[tracks[known]]
        return float(np.sqrt(np.vecdot(offsets, offsets)).sum() / len(offsets)) if len(offsets) else None


class _Mean:
    """For each track, of about its last so many values."""

    def __init__(self, tracks: int, numbers: int, memory: int) -> None:
        self.values, self.counts = np.zeros((tracks, numbers), np.float32), np.zeros(tracks, np.intp)
        self._memory = memory

    def add(self, tracks: NDArray[np.intp] | int, values: NDArray[np.float32] | float) -> None:
        counts = self.counts[tracks] = np.minimum(self.counts[tracks] + 1, self._memory)
        self.values[tracks] += (values - self.values[tracks]) / counts[..., None]

    def clear(self) -> None:
        self.counts[:] = 0
