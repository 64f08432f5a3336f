"""Whether the channel is back where it was while the room was empty."""

from collections import deque

import numpy as np

from hushwave_client.presence.samples import Samples

MEMORY = 240
"""Slices over which the empty channel, and a visit's effect on it, are averaged."""
SMOOTHING = 6
"""Likewise for the channel now."""
DELAY = 4
"""Slices that wait before they count as empty, since motion takes that long to show."""
FEWEST = 8
"""Slices of the empty room that make a baseline."""
SHARE = 0.55


class Baseline:
    """Distances count as shares of what the visitor's movements did, so they need no scale of their own."""

    def __init__(self, tracks: int, numbers: int) -> None:
        self._empty, self._now = _Mean(tracks, numbers, MEMORY), _Mean(tracks, numbers, SMOOTHING)
        self._waiting: deque[Samples] = deque(maxlen=DELAY)
        self._effect, self._moves = 0.0, 0

    def displaced(self, samples: Samples, *, motion: bool, occupied: bool) -> bool | None:
        """Takes one sample for each track, and whether the room was occupied before. None without a baseline."""
        self._now.add(samples)
        known = self._empty.counts[samples.track] >= FEWEST
        if not (motion or occupied):
            if len(self._waiting) == DELAY:
                self._empty.add(self._waiting[0])
            self._waiting.append(samples)
            self._moves = 0
            return False if known.any() else None
        self._waiting.clear()
        if not known.any():
            return None
        tracks = samples.track[known]
        offsets = np.stack([samples.values[known], self._now.values[tracks]]) - self._empty.values[tracks]
        latest, steady = np.linalg.norm(offsets, axis=2).mean(axis=1).tolist()
        if motion:
            self._moves += 1
            self._effect += (latest - self._effect) / min(self._moves, MEMORY)
        return bool(steady > SHARE * self._effect)

    def start_over(self) -> None:
        """What was learned is not the empty room of today, as after furniture was moved."""
        self._empty.counts[:] = 0


class _Mean:
    """For each track, of about its last so many samples."""

    def __init__(self, tracks: int, numbers: int, memory: int) -> None:
        self.values, self.counts = np.zeros((tracks, numbers), np.float32), np.zeros(tracks, np.intp)
        self._memory = memory

    def add(self, samples: Samples) -> None:
        counts = self.counts[samples.track] = np.minimum(self.counts[samples.track] + 1, self._memory)
        self.values[samples.track] += (samples.values - self.values[samples.track]) / counts[:, None]
