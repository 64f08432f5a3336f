"""Putting a board's records back in the order of its own counter."""

from collections.abc import Iterable

import numpy as np

from hushwave_client.capture.raw import Indices

FURTHEST_BACK = 64
"""A counter that falls by more than this has wrapped, or the board has restarted."""


class Reorderer:
    """It holds nothing back, so a record is dropped if a later one has been given already."""

    def __init__(self) -> None:
        self._run, self._highest = 0, -1
        self._given = (0, -1)

    def order(self, counters: Iterable[int]) -> Indices:
        """The places of the records to keep, each once, in the order in which they were measured."""
        places: dict[tuple[int, int], int] = {}
        for place, counter in enumerate(counters):
            if counter < self._highest - FURTHEST_BACK:
                self._run, self._highest = self._run + 1, counter
            self._highest = max(self._highest, counter)
            if (self._run, counter) > self._given:
                places.setdefault((self._run, counter), place)
        self._given = max(places, default=self._given)
        return np.array([places[key] for key in sorted(places)], np.intp)
