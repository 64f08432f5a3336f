"""What each column of a table of CSI holds: by its name where there is a header, and otherwise by its contents."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import NoReturn

import numpy as np

from hushwave_client.capture.formats import esp32
from hushwave_client.capture.formats.cells import Numbers, is_moment, read_number, read_numbers, read_times
from hushwave_client.capture.formats.table_text import (
    MAX_VALUES,
    MIN_VALUES,
    is_list,
    is_number,
    number_rows,
    number_text,
)
from hushwave_client.capture.formats.time_units import BOARD_CLOCKS, TIME_NAME, date_unit, pace, refuse_disorder
from hushwave_client.capture.formats.values import USUAL_TONES, kind_of, plain_name, signal_names
from hushwave_common.errors import HushwaveError

Rows = Sequence[Sequence[str]]

ADDRESS = re.compile(r" *(?:\w\w[:-]){5}\w\w *")
NAMES = {
    "sender": r"((src|source|tx|sender|transmitter)_?)?mac(_?addr(ess)?)?|src|source|sender|transmitter|bssid",
    "receiver": r"(node|device|receiver|board|esp|sensor|rx)(_?(id|name|mac))?|anchor|port",
    "rssi": r"rssi?(_dbm?)?",
    "channel": r"(wifi_|primary_)?chan(nel)?(_primary)?|ch",
    "sig_mode": r"sig_mode",
    "bandwidth": r"bandwidth|cwb",
    "stbc": r"stbc",
    "secondary_channel": r"secondary_channel|channel_secondary",
    "ant": r"ant(enna)?|core",
}
USUAL_WIDTHS = {90, 180, 270, *(tones * parts for tones in USUAL_TONES if tones % 2 == 0 for parts in (1, 2))}
"""Numbers in a packet. The first three are the Intel 5300's antennas side by side."""
INDEX = re.compile(r"(?<![^\W_])-\d{1,9}|\d{1,9}")
INNER_LIST = re.compile(r"\[[^\[\]]{24,}+\](?=[, ]*[\[\]])")
EDGE = 32
"""How many columns on either side of the values may be something else."""


@dataclass(frozen=True)
class Field:
    """Where a packet's values are."""

    name: str
    columns: tuple[int, ...]
    listed: bool = False
    """Each column holds a whole list."""
    open_ended: bool = False
    """A longer packet runs on into more columns."""
    halves: bool = False
    """The real parts and the imaginary parts have columns of their own, and come in that order."""
    antennas: int = 1
    """Whose tones follow each other."""

    def __str__(self) -> str:
        first, last = min(self.columns) + 1, max(self.columns) + 1
        place = f"column {first}" if first == last else f"columns {first}-{last}"
        return f"{place} ({self.name})" if self.name else place


def column(rows: Rows, place: int) -> list[str]:
    return [row[place] for row in rows]


def is_numbering(cells: Sequence[str]) -> bool:
    """A header of column numbers, as pandas writes, or of tone numbers."""
    numbers = [number for cell in cells if is_number(cell) and abs(number := read_number(cell)) <= MAX_VALUES]
    return len(numbers) >= MIN_VALUES and bool((np.diff(numbers) == 1).mean() > 0.8)


def column_names(above: Rows, row: Sequence[str]) -> list[str]:
    """A name for each cell of a usual row, from the lines above it or a firmware's own order. "" where unknown."""
    for header in reversed(above):
        names = [cell.strip(" #\ufeff") for cell in header]
        if len(names) == len(row) - 1 and is_list(row[-1]) and kind_of(names[-1]):  # an index without a name
            return ["", *names]
        if len(names) == len(row) or (len(names) > len(row) > MIN_VALUES):
            return names[: len(row)]
        if 1 < len(names) <= len(row) - MIN_VALUES and kind_of(names[-1]):  # one name for all the values
            return names + names[-1:] * (len(row) - len(names))
    names = [""] * len(row)
    address = max((place for place, cell in enumerate(row) if ADDRESS.fullmatch(cell)), default=len(row))
    values = next((place for place, cell in enumerate(row) if is_list(cell)), 0)
    if between := esp32.column_names(values - address - 1):
        names[address : values + 1] = ["mac", *between, "data"]
    return names


def numbered(text: str, width: int) -> range | None:
    """The columns that a user means by "5" or "5-132"."""
    if not (match := re.fullmatch(r"(\d{1,6})(?:-(\d{1,6}))?", text)):
        return None
    first, last = int(match[1]), int(match[2] or match[1])
    if not 1 <= first <= last <= width:
        raise HushwaveError(f"There is no column {text}. Count from 1 to {width}.")
    return range(first - 1, last)


def find_values(names: Sequence[str], rows: Rows, wanted: str | None) -> Field | None:
    row, last = rows[0], len(names) - 1
    if wanted and (span := numbered(wanted, len(names))):
        return Field("", tuple(span), listed=is_list(row[span[0]]))
    fields = {
        name or str(place + 1): Field(name, (place,), listed=True, antennas=len(INNER_LIST.findall(row[place])) or 1)
        for place, name in enumerate(names)
        if any(is_list(row[place]) for row in rows[:3])
    }
    stems: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        if name and not is_list(row[place]):
            stems.setdefault("" if is_number(name) else plain_name(INDEX.sub("", name)), []).append(place)
    for stem, places in stems.items():
        if len(places) >= MIN_VALUES and (stem or not fields):
            ordered, antennas = by_index(names, places) if stem else (places, 1)
            open_ended = ordered == list(range(places[0], last + 1))
            fields[stem] = Field(stem, tuple(ordered), open_ended=open_ended, antennas=antennas)
    if not fields:
        return None if any(names) else unnamed_values(rows)
    if "" in fields and len(fields[""].columns) not in USUAL_WIDTHS:  # numbered by pandas, whatever they hold
        return unnamed_values(rows, fields[""].columns)
    found = (
        [(name,) for name in fields if plain_name(name) == plain_name(wanted)] if wanted else signal_names([*fields])
    )
    if len(found) != 1:
        cause = f"There is no column {wanted!r}" if wanted else "Several columns could be the signal"
        raise HushwaveError(f"{cause}. Choose with --variable from: {', '.join(fields)}.")
    first, *second = (fields[name] for name in found[0])
    if second:
        both = first.columns + second[0].columns
        return Field(" and ".join(found[0]), both, first.listed, halves=True, antennas=first.antennas)
    return first


def by_index(names: Sequence[str], places: list[int]) -> tuple[list[int], int]:
    """Columns such as ant2_sc17 in order of antenna and tone, and how many antennas there are."""
    indices = [tuple(map(int, INDEX.findall(names[place]))) for place in places]
    if len(set(map(len, indices))) > 1 or not indices[0]:
        return places, 1
    counts = [len(set(axis)) for axis in zip(*indices, strict=True)]
    tone = counts.index(max(counts))
    keys = {
        place: (index[:tone] + index[tone + 1 :], index[tone]) for place, index in zip(places, indices, strict=True)
    }
    antennas = len({antenna for antenna, _ in keys.values()})
    return sorted(places, key=keys.__getitem__), antennas if antennas * counts[tone] == len(places) else 1


def unnamed_values(rows: Rows, among: Sequence[int] = ()) -> Field | None:
    """The longest run of numbers, less the clocks, counts and signal strengths at its ends."""
    numeric = [place for place in among or range(len(rows[0])) if is_number(rows[0][place])]
    runs = [[place for _, place in run] for _, run in groupby(enumerate(numeric), lambda pair: pair[1] - pair[0])]
    run = max(runs, key=len, default=[])
    texts = [number_text(" ".join(row[place] for place in run).replace(",", "."), listed=False) for row in rows]
    if len(rows) < 3 or len(among or rows[0]) > len(run) + 2 * EDGE:
        return None
    if not (groups := number_rows(texts)) or groups[0][1].shape[1] != len(run):
        return None
    table = np.nan_to_num(groups[0][1].real.astype(np.float64), posinf=0, neginf=0)
    sure, doubtful = unlike_values(table)
    edge = min(EDGE, len(run) // 3)

    def trimmed(others: Numbers) -> list[int]:
        start = max(np.flatnonzero(others[:edge]), default=-1) + 1
        return run[start : len(run) - edge + min(np.flatnonzero(others[-edge:]), default=edge)]

    widest, narrowest = trimmed(sure), trimmed(sure + doubtful)
    fitting = [widest] if len(widest) in USUAL_WIDTHS else []
    for at in np.flatnonzero(np.ptp(table[:, :edge], axis=0) == 0):  # a column may give the length
        room, length = widest[-1] - run[at], int(table[0, at])
        if room in (length, 2 * length):
            fitting.append(widest[-room:])
        elif length in (128, 256, 384) and 0 < room - length < edge:  # an ESP32's, before some flags
            fitting.append(widest[-length:])
    after_strength = widest[is_strength(column(rows, widest[0])) :]
    fitting += [places for places in (after_strength, narrowest) if len(places) in USUAL_WIDTHS]
    if not fitting and widest != narrowest:
        width = max((width for width in USUAL_WIDTHS if width <= len(widest)), default=len(narrowest))
        raise HushwaveError(
            f"No header says which of columns {widest[0] + 1}-{widest[-1] + 1} are the signal. "
            f"Name them, as in --variable {widest[-width] + 1}-{widest[-1] + 1} if they are the last {width}."
        )
    places = fitting[0] if fitting else widest
    return Field("", tuple(places), open_ended=places[-1] == len(rows[0]) - 1)


def unlike_values(table: Numbers) -> tuple[Numbers, Numbers]:
    """1 for each column that is surely no tone's value, and 1 for each that may be none."""
    middle = table[:, table.shape[1] // 3 : -(table.shape[1] // 3)]
    steps, low, high = np.diff(table, axis=0), table.min(axis=0), table.max(axis=0)
    rising = (steps >= 0).all(axis=0) & (np.count_nonzero(steps, axis=0) >= 8)
    outsized = np.maximum(high, -low) > max(8 * np.abs(middle).max(), 255)
    sure = rising | outsized | ((high < 0) & (middle.min() >= 0))
    constant = (low == high) & (high != 0)
    counted = (table % 1 == 0).all(axis=0) & (high != 0) & ((middle % 1 != 0).mean() > 0.5)
    return 1.0 * sure, 1.0 * (constant | counted | ((low >= -100) & (high <= -10)))


def find_roles(names: Sequence[str], rows: Rows, others: Sequence[int]) -> dict[str, int]:
    """The place of each of `NAMES` that the table has, among the columns beside the values."""
    roles: dict[str, int] = {}
    for place in others:
        for role, pattern in NAMES.items():
            if re.fullmatch(pattern, plain_name(names[place])):
                roles.setdefault(role, place)
    for place in (place for place in others if not names[place] or names[place].isdigit()):
        cells = column(rows, place)
        if ADDRESS.fullmatch(cells[0]) and {cell.strip() for cell in cells} != {esp32.NO_ADDRESS}:
            roles.setdefault("sender", place)
        elif is_strength(cells):
            roles.setdefault("rssi", place)
    for place in set(others) - set(roles.values()):  # addresses that change tell views apart, under any name
        if all(map(ADDRESS.fullmatch, cells := column(rows, place))) and len(set(cells)) > 1:
            roles.setdefault("sender", place)
    if "rssi" in roles and not is_strength(column(rows, roles["rssi"])):
        del roles["rssi"]
    return roles


def is_strength(cells: Sequence[str]) -> bool:
    """Mostly dBm."""
    return bool((np.abs(read_numbers(cells, len(cells))[0] + 55) <= 50).mean() > 0.5)


def find_clock(names: Sequence[str], rows: Rows, others: Sequence[int], wanted: str) -> int | None:
    """The board's own if it runs, since the host stamps packets in bursts. Otherwise the finest."""
    if wanted:
        span = numbered(wanted, len(names)) or [at for at in others if plain_name(names[at]) == plain_name(wanted)]
        if not span:
            listing = ", ".join(names[place] or str(place + 1) for place in others)
            raise HushwaveError(f"There is no column {wanted!r}. Choose with --time from: {listing or 'none'}.")
        return span[0]
    merits = {}
    for place in others:
        name, cells = plain_name(names[place]), column(rows, place)
        unnamed = not name or name.isdigit()
        named = bool(TIME_NAME.search(name))
        if not (unnamed or named or is_moment(cells[0]) or date_unit(read_number(cells[0]))):
            continue
        ticks, sound = read_times(cells)
        steps = np.diff(ticks[sound])
        runs = np.count_nonzero(steps > 0) > 4 * np.count_nonzero(steps < 0) or len(rows) == 1
        counter = (steps % 1 == 0).all() and 0.9 < pace(ticks[sound]) < 4 and not is_moment(cells[0])
        if 2 * sound.sum() > len(rows) and runs and (named or not (counter or len(set(ticks)) < 3)):
            merits[place] = (name in BOARD_CLOCKS, named, np.count_nonzero(steps), -place)
    return max(merits, key=merits.__getitem__, default=None)


def refuse_clockless(names: Sequence[str], rows: Rows, others: Sequence[int]) -> NoReturn:
    for place in (place for place in others if TIME_NAME.search(plain_name(names[place]))):
        ticks, sound = read_times(column(rows, place))
        refuse_disorder(ticks[sound], names[place])
    raise HushwaveError(
        "No column of this table is a clock that runs. Give the packets a second with --rate, "
        "or name the column with --time."
    )


def usual_rows(rows: Rows) -> Rows:
    """Those of the commonest width."""
    [(width, _)] = Counter(map(len, rows)).most_common(1)
    return [row for row in rows if len(row) == width]
