"""From the cells of an RFID log to seconds, dBm, radians and Hz."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import microseconds
from hushwave_client.capture.formats.cells import Numbers
from hushwave_client.capture.formats.time_units import date_unit
from hushwave_client.capture.options import UNITS
from hushwave_client.capture.raw import RawReads
from hushwave_common.errors import HushwaveError

PHASE_STEP = 2 * np.pi / 4096
"""Impinj's raw units, in radians, dBm and Hz."""
RSSI_STEP = 0.01
DOPPLER_STEP = 1 / 16
ENOUGH_READS = 20
"""To show a reader's pace."""
TIME_UNITS = {"sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
"""A lone s is not among them: it also ends "times" and "timestamps"."""
PHASE_UNITS = {"rad": 1.0, "deg": np.pi / 180, "raw": PHASE_STEP}


def settle(measures: Mapping[str, Numbers], named: Mapping[str, str]) -> dict[str, float]:
    """What to multiply each column by: as its name says, or else as its values show."""
    phase = PHASE_UNITS.get(named.get("phase", "")[:3]) or phase_unit(measures["phase"])
    doppler = named.get("doppler", "")
    raw_doppler = doppler == "raw" or (not doppler and phase == PHASE_STEP and all_whole(measures["doppler"]))
    return {
        "time": TIME_UNITS.get(named["time"]) or time_unit(measures["time"]),
        "rssi": RSSI_STEP if np.median(measures["rssi"]) < -200 else 1.0,
        "phase": phase,
        "doppler": DOPPLER_STEP if raw_doppler else 1.0,
    }


def all_whole(values: Numbers) -> bool:
    return not (values % 1 > 0).any()


def time_unit(times: Numbers) -> float:
    """A date shows its unit by its size, other whole numbers by their pace of 3 to 2,000 reads a second."""
    if unit := date_unit(np.sort(times)[len(times) // 2]):
        return UNITS[unit]
    low, high = np.quantile(times, [0.1, 0.9])
    step = (high - low) / (0.8 * len(times))
    if all_whole(times):
        return 1.0 if step < 0.4 else 1e-3 if step < 400 else 1e-6 if step < 4e5 else 1e-9
    if len(times) >= ENOUGH_READS and (usual := np.median(np.diff(np.sort(times)))) > 1:
        raise HushwaveError(
            f"Reads are {usual:.3g} apart in the time column, which could be seconds or milliseconds. "
            "Name the column time_sec or time_ms."
        )
    return 1.0


def phase_unit(phase: Numbers) -> float:
    known = np.sort(np.abs(phase[~np.isnan(phase)]))
    top = known[len(known) * 99 // 100] if len(known) else 0  # one damaged cell does not decide
    if top <= 2 * np.pi + 0.02:
        return 1.0
    if top > 360:
        return PHASE_STEP
    if all_whole(known):
        raise HushwaveError(
            f"The phases are whole numbers up to {top:.0f}, which could be degrees or 4096 steps to a turn. "
            "Name the column phase_deg or phase_raw."
        )
    return PHASE_UNITS["deg"]


def convert(measures: Mapping[str, Numbers], tag: NDArray[np.str_], units: Mapping[str, float]) -> RawReads:
    """Leaves out reads that no reader could have made."""
    time, rssi, phase, doppler = (measures[role] * units.get(role, 1) for role in ("time", "rssi", "phase", "doppler"))
    sound = (np.abs(time) < 1e12) & (np.abs(rssi) < 256) & ~(np.abs(phase) > 1e4) & ~(np.abs(doppler) > 1e5)
    channel = measures["channel"]
    return RawReads.of(microseconds(time[sound]), tag[sound], rssi[sound], phase[sound], doppler[sound], channel[sound])
