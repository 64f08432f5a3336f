"""What presence costs for one receiver, and how soon it shows motion."""

import time
from collections.abc import Iterator
from statistics import median

from hushwave_client.presence.detector import SLICE_SECONDS, Detector
from hushwave_client.presence.recordings import readings, slices
from hushwave_lab.bench.figure import Figure
from hushwave_lab.loopback.agents import ROOM
from hushwave_lab.simulator.body import WALK, Body
from hushwave_lab.simulator.visits import Visit

SECONDS = 60
CUT_SECONDS = 10


def measure() -> Iterator[Figure]:
    visits = [Visit(Body.of("Ada"), SECONDS / 3, 2 * SECONDS / 3, WALK)]
    for radio, signal in (("Wi-Fi", ROOM.packets(visits, SECONDS)), ("RFID", ROOM.reads(visits, SECONDS))):
        detector, cut, began = Detector(), list(slices([signal])), time.process_time()
        for each in cut:
            detector.hear(each)
        load = 100 * (time.process_time() - began) / SECONDS
        yield Figure(f"% of a core for presence, {radio} at 100 records a second", load, most=0.5)
    starts = [(Body.of(number), CUT_SECONDS / 2 + number / 20) for number in range(20)]
    setting_off = median(_delay(Visit(body, -SECONDS).then(start, WALK), start) for body, start in starts)
    yield Figure("seconds until motion shows when someone on the spot sets off, median", setting_off, most=1)
    coming_in = median(_delay(Visit(body, start), start) for body, start in starts)
    yield Figure("the same from a door 1.6 m away, where the radio does not see them yet", coming_in)


def _delay(visit: Visit, start: float) -> float:
    signal = ROOM.packets([visit], CUT_SECONDS)
    moments = (SLICE_SECONDS * count for count, each in enumerate(readings([signal]), 1) if each.motion)
    return next(moments, CUT_SECONDS) - start
