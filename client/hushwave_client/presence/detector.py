"""Motion and occupancy at one receiver. docs/presence.md has the method and its figures."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.presence.background import Background
from hushwave_client.presence.baseline import Baseline
from hushwave_client.presence.samples import Sampler, Samples
from hushwave_client.presence.variogram import Change, Variogram

SLICE_SECONDS = 0.25
STEP_SECONDS = SLICE_SECONDS / 12
MOVING = 1.2
"""The ratio of the fast variogram that shows motion."""
ARRIVAL = 1.4
"""In an empty room, the logarithms by which slices pass MOVING must first add up to this (Page's CUSUM test)."""
LONGEST_STRIDE = 0.55
"""The most that one slice adds to that sum. A jump of the channel shows in two slices, and so is no arrival."""
FULL_PAIRS = 11
"""A slice with fewer is noisier, and adds less."""
SWAYING = 3.0
"""The ratio of the slow variogram that shows someone who breathes, sways or shifts."""
HOLD_SECONDS = 5.0
"""From the last sign of anyone until the room is empty."""
STILL_SECONDS = 120.0
"""For so long without a clear movement, a displaced channel is a person. After that it is furniture."""
MAX_TRACKS = 2**15


@dataclass(frozen=True)
class Reading:
    motion: bool = False
    occupied: bool = False
    evident: bool = False
    """This very slice shows someone. Otherwise `occupied` only waits to be sure that they have gone."""
    ratio: float = 1.0
    wants_hint: bool = False

    @classmethod
    def of_any(cls, readings: Sequence[Self]) -> Self | None:
        """What several receivers say together."""
        return cls(*map(max, zip(*(vars(each).values() for each in readings), strict=True))) if readings else None


class Detector:
    """It keeps time by the slices that it is given, and looks at nothing that comes later."""

    def __init__(self) -> None:
        self.reading = Reading(wants_hint=True)
        self._now, self._moved, self._seen = 0.0, 0.0, -HOLD_SECONDS
        self._baseline: Baseline | None = None
        self._tune(None)

    def hear(self, signal: Recording, *, hint: bool = False) -> Reading:
        """Takes the next SLICE_SECONDS of signal, in which there may be no record at all.

        Someone who was there and still from the start changes nothing. So until the empty room has been seen, a `hint`
        that someone is there stands in for the baseline.
        """
        start, self._now, occupied = self._now, self._now + SLICE_SECONDS, self.reading.occupied
        samples = self._samples(signal)
        means = samples and samples.averaged(SLICE_SECONDS, start)
        fast = self._fast.update(samples and samples.averaged(STEP_SECONDS, start), start)
        slow = self._slow.update(means, start)
        arrived = self._arrived(fast)
        motion = self._shaking.exceeded_by(fast.size * (fast.ratio > MOVING)) and (occupied or arrived)
        swaying = self._swaying.exceeded_by(slow.size * (slow.ratio > SWAYING))
        if swaying or (motion and arrived):
            self._moved = self._now
        moving = motion or (swaying and not occupied)
        displaced = self._displaced(means, moving=moving, occupied=occupied) if means else False
        if evident := motion or swaying or (hint if displaced is None else displaced):
            self._seen = self._now
        self.reading = Reading(motion, self._now - self._seen < HOLD_SECONDS, evident, fast.ratio, displaced is None)
        return self.reading

    def interrupt(self) -> None:
        """Signal is missing here, so what comes next is not compared with what came last."""
        self._fast = Variogram(step=STEP_SECONDS, lag=0.25, slices=7)
        self._slow = Variogram(step=SLICE_SECONDS, lag=1.75, slices=16)
        self._arrival = 0.0

    def _samples(self, signal: Recording) -> Samples | None:
        if not len(signal.time):
            return None
        if (radio := replace(signal.radio, tags=())) != self._radio or self._is_full(signal):
            self._tune(radio)
        return self._sampler.samples(signal, SLICE_SECONDS)

    def _arrived(self, fast: Change) -> bool:
        stride = (fast.latest - math.log(MOVING)) * math.sqrt(min(1, fast.pairs / FULL_PAIRS))
        self._arrival = min(max(0, self._arrival + min(stride, LONGEST_STRIDE)), ARRIVAL)
        return self._arrival == ARRIVAL

    def _displaced(self, samples: Samples, *, moving: bool, occupied: bool) -> bool | None:
        if self._baseline is None:
            self._baseline = Baseline(MAX_TRACKS if self._sampler.tracks else 1, samples.values.shape[1])
        displaced = self._baseline.displaced(samples, moving=moving, occupied=occupied)
        if self._now - self._moved <= STILL_SECONDS:
            return displaced
        if displaced:
            self._baseline.start_over()
        return False

    def _tune(self, radio: Radio | None) -> None:
        """Signal from another transmitter or channel takes other paths, and is never compared with what came before."""
        self._radio, self._sampler = radio, Sampler()
        self._shaking, self._swaying = Background(), Background()
        self._baseline = None
        self.interrupt()

    def _is_full(self, signal: Recording) -> bool:
        """Tags that are carried past add up over the months."""
        return len(self._sampler.tracks) + len(signal.time) > MAX_TRACKS
