"""The answers of a Watch, kept so that a slow caller gets the newest one and its true age. Time is passed in."""

import math
from collections import deque

from grpc import StatusCode

from hushwave_common.answers import Opened
from hushwave_common.protocol import Reason
from hushwave_provider.replies import NotAnswered

MAX_DELAY_SECONDS = 15
DRIFT = 1e-4
"""How much slower than ours a home's clock may run."""


class FellBehind(NotAnswered):
    def __init__(self) -> None:
        why = "The Watch fell behind: an answer came late, or not at all."
        super().__init__(StatusCode.DEADLINE_EXCEEDED, why, Reason.LATE)


class Timeline:
    """When each answer of a Watch was signed, on our own clock. It needs no date from the home."""

    def __init__(self, asked: float) -> None:
        self._began, self._watched = asked, 0.0

    def signed_at(self, watched: float, arrived: float) -> float:
        """The Watch began after it was asked for, and no answer arrives before it is signed."""
        self._began = min(self._began + DRIFT * (watched - self._watched), arrived - watched)
        self._watched = watched
        return self._began + watched


class Newest:
    """One thread or task puts answers in as they come, and another takes them out."""

    def __init__(self, asked: float, patience: float) -> None:
        self.due = asked + patience
        """When the next answer is too late."""
        self._timeline, self._first_ms = Timeline(asked), 0
        self._unread: deque[tuple[Opened, float]] = deque(maxlen=1)
        self._ending: Exception | None = None

    def put(self, opened: Opened, now: float) -> None:
        said = opened.statement
        self._first_ms = self._first_ms or said.time_ms
        watched_ms = said.watched_ms if said.HasField("watched_ms") else said.time_ms - self._first_ms
        signed = self._timeline.signed_at(watched_ms / 1000, now)
        if now - signed > MAX_DELAY_SECONDS:
            raise FellBehind
        self.due = signed + (said.watch_seconds or math.inf) + MAX_DELAY_SECONDS
        self._unread.append((opened, signed))

    def end(self, error: Exception) -> None:
        """The first reason stands."""
        self._ending = self._ending or error

    def take(self, now: float) -> Opened | None:
        """The newest answer not yet taken, with the time since its signing added to its ages."""
        if self._ending:
            raise self._ending
        if now > self.due:
            raise FellBehind
        if not self._unread:
            return None
        opened, signed = self._unread.pop()
        for sighting in opened.findings.sightings:
            sighting.age_ms = min(sighting.age_ms + max(0, round(1000 * (now - signed))), 2**32 - 1)
        return opened
