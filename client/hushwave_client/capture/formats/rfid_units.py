"""From the cells of an RFID log to seconds, dBm, radians and Hz."""

import re
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import microseconds
from hushwave_client.capture.raw import RawReads
from hushwave_common.errors import HushwaveError

Numbers = NDArray[np.float64]

PHASE_STEP = 2 * np.pi / 4096
"""Impinj's raw units, in radians, dBm and Hz."""
RSSI_STEP = 0.01
DOPPLER_STEP = 1 / 16
ENOUGH_READS = 20
"""To show a reader's pace."""
HOUR, DAY = 3600, 86400
TIME_UNITS = {"sec": 1.0, "secs": 1.0, "seconds": 1.0, "ms": 1e-3, "us": 1e-6, "ns": 1e-9}
"""A lone s is not among them: it also ends "times" and "timestamps"."""
PHASE_UNITS = {"rad": 1.0, "deg": np.pi / 180, "raw": PHASE_STEP}
MISSING = {"", "na", "n/a", "#n/a", "none", "null", "nan", "-"}
TIME_OF_DAY = re.compile(r"(?:.*[ T])?(?:(\d\d?)[:.])?(\d\d?):(\d\d(?:[.,]\d+)?) ?([AP]M)?", re.IGNORECASE)


def read_numbers(cells: Sequence[str] | None, count: int) -> tuple[Numbers, NDArray[np.bool_]]:
    """The values, with NaN for empty cells, and which cells are undamaged."""
    if cells is None:
        values = np.full(count, np.nan)
    else:
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            values = np.array([read_number(cell) for cell in cells])
    return values, ~(np.abs(values) > 1e19)


def read_number(cell: str) -> float:
    """Infinite if the cell is damaged."""
    text = cell.strip().lower()
    try:
        return np.nan if text in MISSING else float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.inf


def read_times(cells: Sequence[str]) -> tuple[Numbers, NDArray[np.bool_]]:
    try:
        times = np.array(cells, np.float64)
    except ValueError:
        times = np.array([read_moment(cell.strip()) if ":" in cell else read_number(cell) for cell in cells])
        of_day = (np.abs(times) < DAY) & [":" in cell for cell in cells]
        times[of_day] = np.unwrap(times[of_day], period=HOUR)  # a spreadsheet may have kept only minutes and seconds
    return times, np.abs(times) < 1e19


def read_moment(cell: str) -> float:
    try:
        moment = datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        if not (match := TIME_OF_DAY.fullmatch(cell)):
            return np.nan
    hour, minute, second, half = match.groups("0")
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.upper() == "PM")
    return HOUR * hours + 60 * int(minute) + float(second.replace(",", "."))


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
    middle = np.sort(times)[len(times) // 2]
    for unit in (1e-9, 1e-6, 1e-3, 1.0):
        if 9e8 < middle * unit < 5e9:
            return unit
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
