"""The last seconds of a room's signal, as a small picture."""

from collections import deque

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Recording

SLICES = 40
COLUMNS = 3
"""Columns for each slice of signal."""
MOST_ROWS = 64
SPAN_DB = 5.0


class Waterfall:
    def __init__(self) -> None:
        self._levels: deque[NDArray[np.floating]] = deque(maxlen=SLICES)

    def clear(self) -> None:
        self._levels.clear()

    def add(self, signal: Recording) -> None:
        """Costs next to nothing, since most of the time nobody looks."""
        if not len(signal.time):
            return
        if isinstance(signal, Packets):
            packets = np.arange(COLUMNS) * len(signal.time) // COLUMNS
            self._levels.append(np.abs(signal.csi[packets, 0, :: -(-signal.csi.shape[2] // MOST_ROWS)]))
        else:
            reads = np.bincount(signal.tag, minlength=len(signal.radio.tags))
            total = np.bincount(signal.tag, np.nan_to_num(10 ** (signal.rssi / 20)), len(reads))
            self._levels.append(np.tile((total / reads.clip(1))[:MOST_ROWS], (COLUMNS, 1)))

    def picture(self) -> NDArray[np.uint8]:
        """Moments by tones or tags, oldest first: how each departs from its usual share, within SPAN_DB either way."""
        if not self._levels:
            return np.empty((0, 0), np.uint8)
        levels = np.concatenate([each for each in self._levels if each.shape == self._levels[-1].shape]) + 1e-9
        decibels = 20 * np.log10(levels / levels.mean(1, keepdims=True))
        return np.asarray(127.5 * (1 + np.clip((decibels - decibels.mean(0)) / SPAN_DB, -1, 1)), np.uint8)
