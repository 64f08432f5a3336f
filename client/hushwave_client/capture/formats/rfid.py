"""Tables of RFID reads: Impinj ItemTest's export, and any log whose header names its columns."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise, repeat

import numpy as np

from hushwave_client.capture.formats import rfid_units
from hushwave_client.capture.formats.cells import is_moment, read_number, read_numbers, read_times
from hushwave_client.capture.formats.lines import whole_lines
from hushwave_client.capture.raw import Parsed, Parser, RawReads, join, tag_name
from hushwave_common.errors import HushwaveError
from hushwave_common.tables import SEPARATORS, split_line

NAMES = {
    "time": r"(first|last)seen(time(stamp)?)?(utc)?|(reader|read|unix|epoch)?(time(stamp)?|datetime)(utc)?|ts?|elapsed",
    "epc": r"(tag)?epc(96|data|hex|code|id|value)?|tag(id)?|idhex",
    "antenna": r"ant(enna)?(id|port|number|portnumber|no)?",
    "rssi": r"(impinj)?(peak)?rssi?(in)?",
    "phase": r"(impinj)?(rf)?phase(angle)?(in)?",
    "doppler": r"(impinj)?(rf)?doppler(frequency|freq|shift)?(in)?",
    "channel": r"channel(index|in)?|freq(uency)?",
}
UNITS = r"s|secs?|seconds|ms|us|ns|c?dbm|rad|radians?|deg|degrees?|raw|[km]?hz"
COLUMN = {role: re.compile(f"(?:{names})(?P<unit>{UNITS})?") for role, names in NAMES.items()}
SIGNS = str.maketrans({"\N{MICRO SIGN}": "u", "\N{GREEK SMALL LETTER MU}": "u", "°": "deg"})
DIGIT = re.compile(r"\d")
REMARKS = ("//", "# ")
LONGEST_ROW = 400
"""Characters. A table of CSI, which may also name a time, a tag and an RSSI, has longer rows."""
NEEDED = ("time", "epc", "rssi")
EPC = re.compile(r"(?:b?'|=\"|0[xX])*([\w :-]{1,128}?)(?:[.,]0)?['\"]*")
ROUNDED_EPC = re.compile(r"\d([.,]\d+)?[eE]\+\d+")

Header = dict[str, tuple[int, str]]
"""Each role's column, and the unit in its name."""


@lru_cache(64)
def read_header(line: str) -> tuple[Header, int]:
    cells = max((split_line(line, separator) for separator in SEPARATORS), key=len)
    header: Header = {}
    for place, cell in enumerate(cells):
        name = re.sub(r"[^a-z0-9]", "", cell.lower().translate(SIGNS))
        for role, pattern in COLUMN.items():
            if match := pattern.fullmatch(name):
                header.setdefault(role, (place, match["unit"] or ""))
    return header, max((place + 1 for place, cell in enumerate(cells) if cell.strip()), default=0)


def is_header(line: str) -> bool:
    return len(line) < 4096 and "rss" in line.lower() and all(role in read_header(line)[0] for role in NEEDED)


def first_lines(head: bytes) -> list[str]:
    return whole_lines(head[:16384] + b"\n")[0][:100]


def recognise(head: bytes) -> Parser | None:
    lines = first_lines(head)
    short = 2 * sum(len(line) > LONGEST_ROW for line in lines) <= len(lines)
    return Log().parse if short and any(map(is_header, lines)) else None


def refuse_incomplete(head: bytes) -> None:
    for line in first_lines(head):
        header = read_header(line[:4096])[0]
        if len(header) > 1 and ("epc" in header or {"rssi", "phase"} <= set(header)):
            missing = " or ".join(role for role in NEEDED if role not in header)
            raise HushwaveError(f"This RFID log has no {missing} column. Its header must name time, epc and rssi.")


class Log:
    """Remembers the header, and the separator and units that the first rows under it showed."""

    def __init__(self) -> None:
        self._header: Header = {}
        self._width = 0
        self._separator = ""
        self._units: dict[str, float] = {}

    def parse(self, data: bytes) -> Parsed:
        lines, used = whole_lines(data)
        headers = [place for place, line in enumerate(lines) if ("ss" in line or "SS" in line) and is_header(line)]
        parts, skipped, hint = [RawReads.of([], [], [], [], [], [])], 0, ""
        for start, stop in pairwise([-1, *headers, len(lines)]):
            if start >= 0 and read_header(lines[start]) != (self._header, self._width):
                self._header, self._width = read_header(lines[start])
                self._separator, self._units = "", {}
            rows = [line for line in lines[start + 1 : stop] if DIGIT.search(line) and not line.startswith(REMARKS)]
            if self._header and rows:
                parts.append(self._reads(rows))
                skipped += len(rows) - len(parts[-1])
                hint = "" if len(parts[-1]) else f"rows such as {rows[0][:80]!r} give no time, EPC and RSSI"
        return Parsed(join(parts[1:] or parts), used, skipped, hint)

    def _reads(self, lines: list[str]) -> RawReads:
        # ItemTest's header has commas even where its rows have semicolons and decimal commas.
        self._separator = self._separator or max(
            reversed(SEPARATORS),
            key=lambda separator: sum(self._fits(split_line(line, separator)) for line in lines[:5]),
        )
        split = map(split_line if '"' in "".join(lines) else str.split, lines, repeat(self._separator))
        rows = [row for row in split if len(row) == self._width or self._fits(row)]
        columns = list(zip(*rows, strict=False))
        cells = {role: columns[place] if rows else () for role, (place, _) in self._header.items()}
        antennas = cells.get("antenna", ("",) * len(rows))
        tag = np.array(list(map(read_tag, cells["epc"], antennas)), np.str_)
        clock, whole = read_times(cells["time"])
        whole &= tag != ""
        measures = {"time": clock}
        for role in ("rssi", "phase", "doppler", "channel"):
            measures[role], sound = read_numbers(cells.get(role), len(rows))
            whole &= sound
        whole &= ~np.isnan(measures["rssi"])
        measures = {role: values[whole] for role, values in measures.items()}
        if whole.any() and not self._units:
            named = {role: unit for role, (_, unit) in self._header.items()}
            if is_moment(cells["time"][whole.argmax()]):
                named["time"] = "seconds"
            self._units = rfid_units.settle(measures, named)
        return rfid_units.convert(measures, tag[whole], self._units)

    def _fits(self, row: Sequence[str]) -> bool:
        """Spreadsheets add empty cells at the end of a row."""
        needed = 1 + max(place for place, _ in self._header.values())
        return len(row) >= needed and not "".join(row[self._width :]).strip()


@lru_cache(4096)
def read_tag(epc: str, antenna: str) -> str:
    """Empty if either cell is damaged."""
    if ROUNDED_EPC.fullmatch(epc.strip()):
        raise HushwaveError(
            f"A spreadsheet has rounded an EPC to {epc.strip()}, so tags cannot be told apart. "
            "Use the reader's own file, or import that column as text."
        )
    code, port = EPC.fullmatch(epc.strip()), read_number(antenna.strip() or "1")
    return tag_name(re.sub("[ :-]", "", code[1]), int(port)) if code and port.is_integer() and 0 <= port < 2**16 else ""
