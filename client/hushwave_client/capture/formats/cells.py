"""Numbers and times as scripts and spreadsheets write them into a table's cells."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

Numbers = NDArray[np.float64]

HOUR, DAY = 3600, 86400
MISSING = {"", "na", "n/a", "#n/a", "none", "null", "nan", "-"}
THOUSANDS = re.compile(r"-?\d{1,3}([,.'\s])\d{3}(?:\1\d{3})+(?:(?!\1)[.,]\d+)?")
"""Two marks or more. A single one could be the decimal point."""
TIME_OF_DAY = re.compile(r"(?:.*[ T])?(?:(\d\d?)[:.])?(\d\d?):(\d\d(?:[.,]\d+)?) ?([AP]M)?", re.IGNORECASE)
STRFTIME = re.compile(r"(\d{4}\D?\d\d\D?\d\d[ T_-]|)(\d\d)[:_-](\d\d)[:_-](\d\d)[:_.-](\d{3,9})")
"""A time with a fraction, under any punctuation, such as 2024-05-01_12-30-15-250."""


def read_numbers(cells: Sequence[str] | None, count: int) -> tuple[Numbers, NDArray[np.bool_]]:
    """The values, with NaN for empty cells, and which cells are undamaged."""
    if cells is None:
        values = np.full(count, np.nan)
    else:
        try:
            values = np.array(cells, np.float64)
        except ValueError:
            values = np.array([read_number(cell) for cell in ungrouped(cells)])
    return values, ~(np.abs(values) > 1e19)


def read_number(cell: str) -> float:
    """Infinite if the cell is damaged."""
    text = cell.strip().lower()
    try:
        return np.nan if text in MISSING else float(text.replace(",", ".").replace("−", "-"))
    except ValueError:
        return np.inf


def ungrouped(cells: Sequence[str]) -> Sequence[str]:
    """A column without its marks between thousands."""
    grouped = next(filter(None, (THOUSANDS.fullmatch(cell.strip()) for cell in (*cells[:3], *cells[-3:]))), None)
    return [cell.replace(grouped[1], "") for cell in cells] if grouped else cells


def is_moment(cell: str) -> bool:
    """A date or a time of day, rather than a count of ticks."""
    return ":" in cell or bool(STRFTIME.fullmatch(cell))


def read_times(cells: Sequence[str]) -> tuple[Numbers, NDArray[np.bool_]]:
    try:
        times = np.array(cells, np.float64)
    except ValueError:
        moments = list(map(is_moment, cells))
        texts = zip(ungrouped(cells), moments, strict=True)
        times = np.array([read_moment(cell.strip()) if moment else read_number(cell) for cell, moment in texts])
        of_day = (np.abs(times) < DAY) & moments
        times[of_day] = np.unwrap(times[of_day], period=HOUR)  # a spreadsheet may have kept only minutes and seconds
    return times, np.abs(times) < 1e19


def read_moment(cell: str) -> float:
    try:
        moment = datetime.fromisoformat(cell)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except ValueError:
        if parts := STRFTIME.fullmatch(cell):
            cell = parts.expand(r"\2:\3:\4.\5")
        if len(cell) > 64 or not (match := TIME_OF_DAY.fullmatch(cell)):
            return np.nan
    hour, minute, second, half = match.groups("0")
    if not match[1] and second.isdigit() and match.start(2):  # after a date, 10:15 is hours and minutes
        hour, minute, second = minute, second, "0"
    hours = int(hour) if half == "0" else int(hour) % 12 + 12 * (half.upper() == "PM")
    return HOUR * hours + 60 * int(minute) + float(second.replace(",", "."))
