"""From a receiver's slices of live signal to windows. Visits and enrollment both go this way, so that they match."""

import math
from collections import deque

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.capture.slices import in_a_row
from hushwave_client.presence.detector import SLICE_SECONDS
from hushwave_client.recognition.recipe import Recipe, Windows
from hushwave_client.recognition.verdicts import describe_pieces


class SlidingWindow:
    """Windows overlap by about half."""

    def __init__(self, recipe: Recipe, radio: Radio) -> None:
        self.recipe, self.radio = recipe, radio
        self._length = math.ceil(recipe.window_seconds(radio) / SLICE_SECONDS)
        self._step = math.ceil(self._length / 2)
        self._slices: deque[Recording] = deque()

    @property
    def step_seconds(self) -> float:
        return self._step * SLICE_SECONDS

    def add(self, signal: Recording) -> Windows | None:
        """The window that this slice completes, if any. It is empty where the signal was unusable."""
        self._slices.append(signal)
        if len(self._slices) < self._length:
            return None
        pieces = list(in_a_row(self._slices, SLICE_SECONDS))
        for _ in range(self._step):
            self._slices.popleft()
        return describe_pieces(self.recipe, pieces, self.radio, "The live signal")[-1:]
