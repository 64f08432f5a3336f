"""Which of a file's columns or variables is its clock, and what that clock counts."""

import re
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.options import UNITS
from hushwave_common.errors import HushwaveError

TIME_NAME = re.compile(
    r"time|stamp|elapsed|uptime|clock|millis|micros|(^|_)(t|ts|tsf|ms|us|ns|secs?|seconds|date)(_|$)"
)
BOARD_CLOCKS = ("local_timestamp", "timestamp_low")
"""What the ESP32 and the Intel 5300 call their own microseconds."""
UNIT_NAMES = {
    "s": re.compile(r"(_s|(?<!milli)(?<!micro)(?<!nano)(?<![mun])sec(ond)?s?)$"),
    "ms": re.compile(r"((^|_|time|stamp)ms(ec)?|milli(s|seconds?))$"),
    "us": re.compile(r"((^|_|time|stamp)us(ec)?|micro(s|seconds?))$"),
    "ns": re.compile(r"((^|_|time|stamp)ns(ec)?|nano(s|seconds?))$"),
}
SLOWEST, FASTEST = 0.5, 2500.0
"""Packets a second between which a clock's unit is sought."""
FEWEST_STEPS_BACK = 8


@lru_cache(256)
def named_unit(name: str) -> str:
    return next((unit for unit, pattern in UNIT_NAMES.items() if pattern.search(name)), "")


def date_unit(tick: float) -> str:
    """The unit in which this is a date between 1998 and 2128, if there is one."""
    return next((unit for unit, seconds in UNITS.items() if 9e8 < tick * seconds < 5e9), "")


def pace(ticks: NDArray[np.float64]) -> float:
    """Ticks from packet to packet, on average. Steps back and the longest pauses do not count. 0 if it stands."""
    steps = np.sort(ticks[1:] - ticks[:-1])
    still, forward = steps.searchsorted(0), steps.searchsorted(0, "right")
    if forward == len(steps):
        return 0.0
    longest = steps[-1 - (len(steps) - forward) // 20]
    return float(np.minimum(steps[still:], longest).sum() / (len(steps) - still))


def refuse_disorder(ticks: NDArray[np.float64], name: str) -> None:
    """A reboot or a wrap is one step back. Rows that are newest first or shuffled take many."""
    steps = np.diff(ticks)
    if (back := np.count_nonzero(steps < 0)) >= FEWEST_STEPS_BACK and 4 * back >= np.count_nonzero(steps > 0):
        raise HushwaveError(
            f"The clock `{name}` steps back {back} times in {len(ticks)} packets. Sort them by time, oldest first. "
            "If they are in order already, give --rate."
        )


def time_unit(ticks: NDArray[np.float64], name: str, given: str = "") -> str:
    """As the user or the name says, or else the only unit in which packets come at a radio's pace."""
    step = pace(ticks)
    if unit := given or named_unit(name) or ("s" if step < 1 else ""):
        if 0 < step * UNITS[unit] < 1e-6:  # finer than time is kept, so it would pass for a clock that stands
            raise HushwaveError(
                f"By its clock `{name}`, in {unit}, packets come under a microsecond apart, which cannot be right. "
                "Give the true unit with --time, or give --rate."
            )
        return unit
    if (unit := date_unit(ticks[len(ticks) // 2])) and 1e-4 < step * UNITS[unit] < 10:
        return unit
    fitting = [unit for unit, seconds in UNITS.items() if SLOWEST <= 1 / (step * seconds) <= FASTEST]
    if name in BOARD_CLOCKS and "us" in fitting:
        return "us"
    if len(fitting) == 1:
        return fitting[0]
    readings = [f"--time {unit} for {1 / (step * UNITS[unit]):.4g} packets a second" for unit in fitting or UNITS]
    raise HushwaveError(
        f"The clock `{name}` moves by {step:.6g} a packet, which does not show its unit. "
        f"Give {', or '.join(readings)}, or give --rate."
    )
