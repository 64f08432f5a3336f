"""Who is in a room now, from one window after another: quick to give a name, steady in keeping it, quick to drop it."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

import numpy as np

from hushwave_client.recognition.recipe import Verdict, Windows

FIRST_LOOK = 2
"""Windows that can name someone who has just come in."""
POOL = 6
"""Windows behind every other verdict. Someone who stays unnamed would otherwise get endless lucky chances."""
DOUBTS = 3
"""Windows in a row that end a name by not bearing it out."""
SETTLE_SECONDS = 5.0
BLINK_SECONDS = 1.0
"""Anything shorter is neither a visit nor an empty room."""
KEPT_WINDOWS = 40


@dataclass(eq=False)
class Visit:
    """One person's stay at the spot, as far as the signal tells."""

    began: float
    """On the monotonic clock, as is `latest`, so that setting the time moves no visit."""
    latest: float
    """When the person was last there."""
    arrived: bool
    """Whether the room was seen to be empty just before."""
    left: bool = False
    """Whether it was seen to be empty just after."""
    name: str | None = None
    """Once given, it stays with the visit even if later verdicts are `unknown`."""
    seconds: float = 0.0
    """Of signal."""
    heard: int = 0
    agreeing: int = 0
    """Of the windows heard since the name was given, those that bore it out."""
    pieces: list[Windows] = field(default_factory=list)
    """The first windows; of a named visit, only those that bore the name out."""
    corrected: bool = False
    """Whether the household has said who it was, or was not. If so, `claimed` holds in place of `name`."""
    claimed: str | None = None
    lesson: str | None = None
    """The id of the take that was made of it."""
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    seed: bytes = field(default_factory=lambda: os.urandom(32))

    @property
    def who(self) -> str | None:
        return self.claimed if self.corrected else self.name

    @property
    def windows(self) -> Windows:
        return np.concatenate(self.pieces)

    @property
    def real(self) -> bool:
        return bool(self.name) or self.seconds >= BLINK_SECONDS

    @property
    def stranger(self) -> bool:
        """Someone came into the empty room, settled, and is no resident. Losing a name is not this."""
        return self.arrived and self.name is None and self.seconds >= SETTLE_SECONDS


class Presence:
    def __init__(self) -> None:
        self.verdict = Verdict("no_signal")
        self.visit: Visit | None = None
        self.unnamed_seconds = 0.0
        """For how long the room has been neither empty nor anyone's."""
        self._empty_seconds = 0.0
        self._pool: deque[Windows] = deque(maxlen=POOL)
        self._doubts = 0

    def lose_signal(self) -> None:
        self._clear(Verdict("no_signal"))
        self._empty_seconds = 0.0

    def observe(self, windows: Windows, judge: Callable[[Windows], Verdict], seconds: float, now: float) -> None:
        """`windows` are the newest, and moved the signal on by `seconds`."""
        latest = judge(windows)
        if latest.kind == "no_signal":
            self.lose_signal()
        elif latest.kind == "nobody":
            self._see_nobody(latest, seconds)
        else:
            if self.visit is None:
                self.visit = Visit(now, now, arrived=self._empty_seconds >= BLINK_SECONDS)
            self._pool.append(windows)
            self.verdict = self._kept(latest, judge) if self.verdict.name else self._gained(latest, judge)
            self._follow(self.visit, windows, latest, seconds, now)

    def _see_nobody(self, latest: Verdict, seconds: float) -> None:
        if self.visit:
            self.visit.left = True
        self._empty_seconds += seconds
        self._clear(latest)

    def _gained(self, latest: Verdict, judge: Callable[[Windows], Verdict]) -> Verdict:
        settled = self.unnamed_seconds >= SETTLE_SECONDS
        for count in (POOL,) if settled else (FIRST_LOOK, POOL):
            if len(recent := list(self._pool)[-count:]) == count:
                pooled = judge(np.concatenate(recent))
                if pooled.name and pooled.name == latest.best:
                    self._pool, self._doubts = deque(recent, POOL), 0
                    return pooled
        return Verdict("unknown", latest.best, latest.score)

    def _kept(self, latest: Verdict, judge: Callable[[Windows], Verdict]) -> Verdict:
        name, pooled = self.verdict.name, judge(np.concatenate(self._pool))
        self._doubts = 0 if name in (latest.name, pooled.name) and latest.best == name else self._doubts + 1
        if latest.name not in (None, name) or pooled.name not in (None, name) or self._doubts >= DOUBTS:
            self._pool = deque([self._pool[-1]], POOL)
            return Verdict("unknown", latest.best, latest.score)
        return pooled if pooled.name else self.verdict

    def _follow(self, visit: Visit, windows: Windows, latest: Verdict, seconds: float, now: float) -> None:
        name = self.verdict.name
        self.unnamed_seconds = 0.0 if name else self.unnamed_seconds + seconds
        if visit.name and (name != visit.name if name else self.unnamed_seconds >= SETTLE_SECONDS):
            visit = self.visit = Visit(now, now, arrived=False)
        visit.seconds += seconds
        if name and not visit.name:
            visit.name, visit.pieces = name, [windows]  # earlier ones may be of whoever stood there before
        elif visit.name in (None, latest.name) and len(visit.pieces) < KEPT_WINDOWS:
            visit.pieces.append(windows)
        if visit.name:
            visit.heard, visit.agreeing = visit.heard + 1, visit.agreeing + (name == visit.name and not self._doubts)
        if name == visit.name:
            visit.latest = now
        if visit.real:
            self._empty_seconds = 0.0

    def _clear(self, verdict: Verdict) -> None:
        self.verdict, self.visit, self.unnamed_seconds = verdict, None, 0.0
        self._pool.clear()
