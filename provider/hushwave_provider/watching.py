"""Reading a Watch as fast as it comes, so that a slow caller gets the newest answer and its true age."""

import math
import threading
import time
from collections.abc import Iterable, Iterator

from hushwave_common.answers import Opened

MAX_DELAY_SECONDS = 15
DRIFT = 1e-4
"""How much slower than ours a home's clock may run."""


class FellBehind(Exception):
    """An answer came too late, or none came."""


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
    """Reads `answers` in a thread until they end. Iterating gives the newest one not yet seen, and its age."""

    def __init__(self, answers: Iterable[Opened], asked: float, patience: float) -> None:
        self._news = threading.Condition()
        self._unread: tuple[Opened, float] | None = None
        self._ending: Exception | None = None
        self._due = asked + patience
        threading.Thread(target=self._read, args=(answers, Timeline(asked)), daemon=True).start()

    def __iter__(self) -> Iterator[tuple[Opened, float]]:
        while True:
            with self._news:
                patience = min(self._due - time.monotonic(), threading.TIMEOUT_MAX)
                self._news.wait_for(lambda: self._unread or self._ending, patience)
                if self._ending:
                    raise self._ending
                if self._unread is None or time.monotonic() > self._due:
                    raise FellBehind
                (opened, signed), self._unread = self._unread, None
            yield opened, time.monotonic() - signed

    def _read(self, answers: Iterable[Opened], timeline: Timeline) -> None:
        try:
            first_ms = None
            for opened in answers:
                said, arrived = opened.statement, time.monotonic()
                first_ms = first_ms or said.time_ms
                watched_ms = said.watched_ms if said.HasField("watched_ms") else said.time_ms - first_ms
                self._take(opened, timeline.signed_at(watched_ms / 1000, arrived), arrived)
        except Exception as error:
            with self._news:
                self._ending = error
                self._news.notify()

    def _take(self, opened: Opened, signed: float, arrived: float) -> None:
        if arrived - signed > MAX_DELAY_SECONDS:
            raise FellBehind
        with self._news:
            self._unread = opened, signed
            self._due = signed + (opened.statement.watch_seconds or math.inf) + MAX_DELAY_SECONDS
            self._news.notify()
