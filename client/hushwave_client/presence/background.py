"""Change that never lets up and never varies, such as a fan's."""

from collections import deque
from statistics import median

BLOCK = 120
"""Slices, of which the largest change is kept."""
BLOCKS = 20
STEADY = 1.3
"""How much larger than the calmest block the usual one may be."""
MARGIN = 1.3


class Background:
    """People pause, and move now more and now less. What does neither for ten minutes is part of the room."""

    def __init__(self) -> None:
        self._peaks: deque[float] = deque(maxlen=BLOCKS)
        self._peak, self._slices, self._limit = 0.0, 0, 0.0

    def exceeded_by(self, size: float) -> bool:
        """Takes the size of each slice's change, or 0 where there was none."""
        self._peak, self._slices = max(self._peak, size), self._slices + 1
        if self._slices % BLOCK == 0:
            self._peaks.append(self._peak)
            calmest, usual = min(self._peaks), median(self._peaks)
            if len(self._peaks) == BLOCKS and usual <= STEADY * calmest:
                self._limit = MARGIN * usual
            elif not calmest:
                self._limit = 0.0
            self._peak = 0.0
        return size > self._limit
