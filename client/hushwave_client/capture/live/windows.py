"""Raw records in, clean windows out. It goes by the radio's clock alone, so a replay is cut as live signal is."""

from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.cleaning import clean, commonest_layout
from hushwave_client.capture.clock import SECOND, elapsed, steps_of
from hushwave_client.capture.live.health import Vitals
from hushwave_client.capture.radio import silence
from hushwave_client.capture.raw import Batch, Layout, Raw, RawPackets, join
from hushwave_client.capture.recording import Radio, Recording

LONGEST_GAP = 1.0
"""Seconds without a record in which one person could take another's place."""
LOWEST_RATE, HIGHEST_RATE = 5, 20_000
"""Records a second."""
_FIRST_LOOK = 0.1
"""Seconds of signal that show which radio this is."""
_RECENT = 2.0
"""Seconds of signal by which the rate and the transmitter are judged."""


@dataclass(frozen=True)
class Silence:
    reason: str
    """Whole sentences: the cause, then the remedy."""
    connected: bool = True
    """False if the source could not even be opened, so that waiting a moment is unlikely to help."""
    detail: str = ""
    """A driver's or a library's own words."""


STARVED = Silence(
    f"Fewer than {LOWEST_RATE} usable packets arrive each second. Check that the transmitter is on and in range."
)
_BROKEN = Silence(
    "The signal broke off, or the radio's clock jumped. If this repeats, check its power and transmitter."
)


@dataclass
class _Seen:
    """What a window held."""

    end: float
    seconds: float
    batches: tuple[Batch, ...]
    usable: int = 0

    @property
    def start(self) -> float:
        return self.end - self.seconds


class Cutter:
    """Each `stride` of a window it gives the latest whole one, and it holds only the last few seconds.

    Windows that do not overlap are slices of one stream, so their times count from their start, not their first record.
    """

    def __init__(
        self, window_seconds: Callable[[Radio], float], vitals: Vitals, transmitter: str = "", stride: float = 0.5
    ) -> None:
        self._stride = stride
        self.window = 0.0
        """Seconds, once the radio is known."""
        self.position = 0.0
        """Seconds of signal up to the end of what was given last."""
        self._window_seconds, self._vitals, self._transmitter = window_seconds, vitals, transmitter
        self._layout: Layout | None = None
        self._radio: Radio | None = None
        self.restart()

    @property
    def missing(self) -> float:
        """Seconds of signal that the next window still lacks."""
        return max(0.0, self._start + self.window - self._held)

    def restart(self) -> None:
        """No window will hold records from both before and after this."""
        self._parts: list[Raw] = []
        self._clock = np.empty(0, np.int64)
        self._start = 0.0  # of the next window, in seconds from the first record held
        self._held = 0.0  # seconds from the first record held to the last
        self._origin = self.position
        self._recent: deque[_Seen] = deque()

    def cut(self, raw: Raw) -> Iterator[Recording | Silence]:
        last = self._clock[-1:] if len(self._clock) else raw.clock[:1]
        steps = steps_of(np.concatenate([last, raw.clock]), raw.wrap)
        breaks = (abs(steps) > int(LONGEST_GAP * SECOND)).nonzero()[0].tolist()
        if not breaks:
            yield from self._extend(raw)
            return
        for number, (first, stop) in enumerate(pairwise([0, *breaks, len(raw)])):
            if number:
                yield _BROKEN
                self.position += LONGEST_GAP
                self.restart()
            if first < stop:
                yield from self._extend(_part(raw, first, stop))

    def finish(self) -> Iterator[Recording | Silence]:
        """At the end of a recording: what is held, if it is most of a window or all that there was."""
        if not self._parts:
            return
        held = join(self._parts)
        time = elapsed(self._clock, held.wrap)
        seconds = max(float(time[-1]), _FIRST_LOOK)
        if seconds >= 0.75 * self.window or not self._recent:
            self.position = self._origin + seconds
            yield self._judge(held, time - self._start, seconds)

    def _extend(self, raw: Raw) -> Iterator[Recording | Silence]:
        self._parts.append(raw)
        self._clock = np.concatenate([self._clock, raw.clock])
        in_order = isinstance(raw, RawPackets)  # RFID readers report in batches, which overlap in time
        time = elapsed(self._clock if in_order else np.maximum.accumulate(self._clock), raw.wrap)
        self._held = float(time[-1])
        if not self.window and time[-1] >= _FIRST_LOOK:
            self.window = self._window_seconds(clean(join(self._parts)).recording.radio)
        if self.window and time[-1] >= self._start + self.window:
            yield from self._give(join(self._parts), time)
        if len(self._clock) > HIGHEST_RATE * max(self.window, 1):
            self.restart()
            yield _BROKEN

    def _give(self, held: Raw, time: NDArray[np.float64]) -> Iterator[Recording | Silence]:
        while time[-1] >= (end := self._start + self.window):
            self.position = self._origin + end
            first, stop = time.searchsorted((self._start, end)).tolist()
            yield self._judge(_part(held, first, stop), time[first:stop] - self._start, self.window)
            self._start += self.window * self._stride
        self._parts = [_part(held, int(time.searchsorted(self._start)), len(time))]
        self._clock = self._parts[0].clock
        passed = float(time[-len(self._clock)])
        self._start, self._origin = self._start - passed, self._origin + passed
        self._held -= passed

    def _judge(self, raw: Raw, time: NDArray[np.float64], seconds: float) -> Recording | Silence:
        """A short window may well be thin or empty, so the rate and the transmitter are judged over the last few."""
        self._recent.append(latest := _Seen(self.position, seconds, raw.batches if isinstance(raw, RawPackets) else ()))
        while self._recent[0] is not latest and self._recent[0].start < self.position - _RECENT:
            self._recent.popleft()
        settled = self.position - self._recent[0].end + self._recent[0].seconds >= LONGEST_GAP
        if self._transmitter and (settled or not self._radio) and (rival := self._rival()) is not None:
            return Silence(
                f"Nothing is heard from the transmitter {self._transmitter}, only from "
                f"{rival or 'an unnamed one'}. Switch it on, or correct the room's source."
            )
        if isinstance(raw, RawPackets) and any(batch.layout != self._layout for batch in raw.batches):
            self._choose_layout(raw)
        window = clean(raw, self._layout).recording
        latest.usable = len(window.time)
        if latest.usable:
            self._radio = window.radio
        if not self._radio or (settled and self._starved(window.time, seconds)):
            return STARVED
        if not latest.usable:
            window = silence(self._radio)
        elif self._stride >= 1:
            first = min((batch.places[0] for batch in latest.batches if batch.layout == self._layout), default=0)
            window = replace(window, time=window.time + max(0, time[first]))
        rivals = Counter({self._transmitter: 1}) if self._transmitter else _senders(latest.batches)
        self._vitals.note_window(window, seconds, rivals)
        self.window = self._window_seconds(window.radio)
        return window

    def _starved(self, time: NDArray[np.float64], seconds: float) -> bool:
        if sum(seen.usable - LOWEST_RATE * seen.seconds for seen in self._recent) < 0:
            return True
        if not len(time):
            return not any(seen.usable for seen in self._recent if seen.end > self.position - LONGEST_GAP)
        return seconds > LONGEST_GAP and max(np.diff(time).max(initial=0), seconds - time[-1]) > LONGEST_GAP

    def _rival(self) -> str | None:
        """The commonest transmitter, if the one that the source names is not heard at all."""
        senders = _senders(batch for seen in self._recent for batch in seen.batches)
        return senders.most_common(1)[0][0] if senders and self._transmitter not in senders else None

    def _choose_layout(self, raw: RawPackets) -> None:
        """Stays with the one in use until another is twice as common, so that windows remain comparable."""
        heard = (batch for seen in self._recent for batch in seen.batches)
        wanted = tuple(batch for batch in heard if self._transmitter in ("", batch.layout.sender))
        layouts: Counter[Layout] = Counter()
        for batch in wanted:
            layouts[batch.layout] += len(batch.places)
        best = commonest_layout(replace(raw, batches=wanted))
        if best and (not self._layout or 2 * layouts[self._layout] < layouts[best]):
            self._layout = best


def _part(raw: Raw, first: int, stop: int) -> Raw:
    """A run of records. Unlike `select` it copies no signal, and costs the same however many are held."""
    if not isinstance(raw, RawPackets):
        return raw.select(np.arange(first, stop))
    batches = []
    for batch in raw.batches:
        low, high = batch.places.searchsorted((first, stop)).tolist()
        if low < high:
            batches.append(Batch(batch.layout, batch.places[low:high] - first, batch.values[low:high]))
    run = slice(first, stop)
    return replace(raw, clock=raw.clock[run], level=raw.level[run], core=raw.core[run], batches=tuple(batches))


def _senders(batches: Iterable[Batch]) -> Counter[str]:
    senders: Counter[str] = Counter()
    for batch in batches:
        senders[batch.layout.sender] += len(batch.places)
    return senders
