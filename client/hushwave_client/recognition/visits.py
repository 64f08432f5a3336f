"""Who a visit is. Presence says when it begins and ends, and its windows are pooled for as long as it lasts."""

import os
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field, replace

from hushwave_client.recognition.fusion import Heard, joined
from hushwave_client.recognition.recipe import Verdict

RECENT = 4
"""Windows that say whether the pool's verdict still holds. No name comes sooner, as the first show a walk."""
DOUBTS = 4
"""Times in a row that they must fail to bear a name out before it is no longer shown."""
OVERTURNING_SHARE, OVERTURNING_SECONDS = 0.25, 10.0
"""They overturn the pool by differing from it for this share of its length, or for this long."""
SETTLE_SECONDS = 8.0
"""Of windows, in which a resident would have been named."""
EMPTY_SECONDS = 2.0
"""Of an empty room since the signal began. Whoever shows sooner may have been there all along."""
GOING_SECONDS = 4.5
"""At the end of a stay, in which the signal shows a walk out and then presence's own delay, not the person."""
POOLED = 64
"""Windows of a pool, spread evenly over it."""

Judge = Callable[[Heard], Verdict]


class Pool:
    def __init__(self) -> None:
        self.seconds = 0.0
        self._pieces: list[Heard] = []
        self._offered, self._stride = 0, 1

    def __len__(self) -> int:
        return len(self._pieces)

    @property
    def heard(self) -> Heard:
        return joined(self._pieces)

    @property
    def stay(self) -> Heard:
        """Of a pool that has ended: without the going, but at least half of it."""
        going = GOING_SECONDS / max(self.seconds, 2 * GOING_SECONDS)
        return joined(self._pieces[: len(self) - int(going * len(self))])

    def add(self, windows: Heard, seconds: float) -> bool:
        """Whether these were kept."""
        kept = self._offered % self._stride == 0
        self._offered, self.seconds = self._offered + 1, self.seconds + seconds
        if kept and len(self._pieces) == POOLED:
            self._pieces, self._stride = self._pieces[::2], 2 * self._stride
        if kept:
            self._pieces.append(windows)
        return kept


@dataclass(eq=False)
class Visit:
    """One stay, from coming to going."""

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
    """Of signal that showed someone."""
    pool: Pool = field(default_factory=Pool)
    """Of a named visit, the one that gave the name."""
    verdict: Verdict = field(default_factory=lambda: Verdict("unknown"))
    """On that pool."""
    stranger: bool = False
    """Someone came into the empty room, stayed for long enough to be named, and was not."""
    corrected: bool = False
    """Whether the household has said who it was, or was not. If so, `claimed` holds in place of `name`."""
    claimed: str | None = None
    private: bool = False
    """Whether guest mode was on, or a guide was recording, during any of it. Nothing is learned from it then."""
    paused: bool = False
    """Whether sharing was paused during any of it."""
    shared: tuple[float, float] | None = None
    """When the person was first and last there while it was not."""
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    seed: bytes = field(default_factory=lambda: os.urandom(32))

    @property
    def who(self) -> str | None:
        return self.claimed if self.corrected else self.name

    @property
    def teachable(self) -> bool:
        """Someone unknown must have been seen to leave, so that a fault of the radio is never learned as a resident."""
        return bool(self.pool) and not self.private and (bool(self.name) or self.left)


class VisitTracker:
    def __init__(self) -> None:
        self.verdict = Verdict("no_signal")
        self.visit: Visit | None = None
        self.recent = Verdict("unknown")
        """On the last few windows alone. A name from it would give a stranger endless lucky chances."""
        self._windows: deque[Heard] = deque(maxlen=RECENT)
        self._empty_seconds = 0.0
        self._pool, self._pooled, self._doubts = Pool(), Verdict("unknown"), 0
        self._rival = Pool()
        """The latest windows, for as long as they have all differed from the pool's verdict."""

    def follow(self, seconds: float, now: float, *, occupied: bool, evident: bool) -> None:
        """What presence says of the next `seconds` of signal."""
        if not occupied:
            if self.visit:
                self.visit.left = True
                self.drop_evidence()
            self.verdict, self.visit, self._empty_seconds = Verdict("nobody"), None, self._empty_seconds + seconds
            return
        if self.visit is None:
            self._start_pool(Pool())
            self.verdict, self.visit = Verdict("unknown"), Visit(now, now, arrived=self._empty_seconds >= EMPTY_SECONDS)
        if evident:
            self.visit.seconds += seconds
            if self.visit.name == self.verdict.name:
                self.visit.latest = now

    def observe(self, windows: Heard, judge: Judge, seconds: float, *, evident: bool) -> None:
        """`windows` are the newest, and moved the signal on by `seconds`. Only those that show someone are pooled."""
        self._windows.append(windows)
        self.recent = judge(joined(self._windows))
        if self.visit is None:
            return
        if evident and self.recent.kind != "nobody":
            self._pool_in(windows, judge, seconds)
        name = self._pooled.name
        self._doubts = 0 if _bears_out(self.recent, name) else self._doubts + 1
        if name and self.recent.name in (None, name) and self._may_show(name, judge):
            self.verdict = self._pooled
        else:
            self.verdict = Verdict("unknown") if name else replace(self._pooled, kind="unknown")
        self._note(self.visit)

    def drop_evidence(self) -> None:
        """Windows are missing here, in which one person could have taken another's place."""
        self._windows.clear()
        self._start_pool(Pool())
        self.recent = Verdict("unknown")
        if self.verdict.name:
            self.verdict = Verdict("unknown")

    def lose_signal(self) -> None:
        self.drop_evidence()
        self.verdict, self.visit, self._empty_seconds = Verdict("no_signal"), None, 0.0

    def _pool_in(self, windows: Heard, judge: Judge, seconds: float) -> None:
        if _bears_out(self.recent, self._pooled.name):
            self._rival = Pool()
        else:
            self._rival.add(windows, seconds)
        if len(self._rival) > 1 and self._rival.seconds >= min(
            OVERTURNING_SHARE * self._pool.seconds, OVERTURNING_SECONDS
        ):
            self._start_pool(self._rival)
        elif (self._pooled.name and self._rival) or not self._pool.add(windows, seconds):
            return
        if len(self._pool) > 1:
            self._pooled = judge(self._pool.heard)

    def _may_show(self, name: str, judge: Judge) -> bool:
        """The mean of a walk can lie near anyone, so a new name needs the newest window alone to bear it out too."""
        if name == self.verdict.name:
            return self._doubts < DOUBTS
        return len(self._windows) == RECENT and not self._doubts and _bears_out(judge(self._windows[-1]), name)

    def _note(self, visit: Visit) -> None:
        name = self.verdict.name
        if name and visit.name and name != visit.name:  # two residents changed places
            visit = self.visit = Visit(visit.latest, visit.latest, arrived=False, seconds=self._pool.seconds)
        if name or (self._pool and not visit.name):
            visit.name, visit.pool, visit.verdict = name, self._pool, self._pooled
        settled = self._pool.seconds >= SETTLE_SECONDS and not self._rival
        visit.stranger = visit.arrived and not visit.name and (visit.stranger or settled)

    def _start_pool(self, pool: Pool) -> None:
        self._pool, self._rival, self._pooled, self._doubts = pool, Pool(), Verdict("unknown"), 0


def _bears_out(verdict: Verdict, name: str | None) -> bool:
    return verdict.name == name or (verdict.near and name is not None and verdict.best == name)
