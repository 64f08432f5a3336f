"""ESP32 rows in columns of somebody's own choosing, read by the names in their header."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from hushwave_client.capture.formats import esp32
from hushwave_client.capture.formats.lines import whole_lines
from hushwave_client.capture.raw import Parsed, Parser
from hushwave_common.errors import HushwaveError
from hushwave_common.tables import SEPARATORS, column_name, split_line

VALUE_COLUMNS = ("data", "csi_data", "csi")
OTHER_NAMES = {"cwb": "bandwidth", "channel_primary": "channel", "channel_secondary": "secondary_channel"}
CLASSIC_ROW = (
    "CSI_DATA,0,{mac},{rssi},0,{sig_mode},0,{bandwidth},0,0,0,{stbc},0,0,0,0,{channel},"
    "{secondary_channel},{local_timestamp},0,0,0,{len},0,[{data}]\n"
)
NEWER_ROW = "CSI_DATA,0,{mac},{rssi},0,0,0,0,{channel},{local_timestamp},0,0,{len},0,[{data}]\n"
NUMBERS = ("rssi", "sig_mode", "bandwidth", "stbc", "channel", "secondary_channel", "local_timestamp", "len")
VALUES = re.compile(r"\[([^\[\]]*)\]")
DECORATION = re.compile(r"[.,]0+$(?<![.,]000)|(?<=\d)[.,\s](?=\d{3}\b)")
"""What a spreadsheet may add to a whole number: zeros after a point, and marks between thousands."""
SAMPLE = 4096


def recognise(head: bytes) -> Parser | None:
    """The firmware's own columns where they fit, since they need no header and survive more damage."""
    usual = esp32.recognise(head)
    if usual and len(usual(head[:SAMPLE]).raw):
        return usual
    for line in whole_lines(head[:SAMPLE] + b"\n")[0]:
        for separator in SEPARATORS if "rssi" in line.lower() else "":
            names = [OTHER_NAMES.get(name, name) for name in map(column_name, split_line(line, separator))]
            if "rssi" not in names or not (found := [name for name in VALUE_COLUMNS if name in names]):
                continue
            names[names.index(found[0])] = "data"
            if "local_timestamp" in names:
                by_name = partial(parse, names=names, separator=separator)
                return by_name if not usual or len(by_name(head[:SAMPLE]).raw) else usual
            if not usual:
                raise HushwaveError("This ESP32 table has no local_timestamp column. Log that too, in microseconds.")
    return usual


def parse(data: bytes, names: list[str], separator: str) -> Parsed:
    lines, used = whole_lines(data)
    rows, damaged = [], 0
    for line in lines:
        if "[" in line or "]" in line:
            values = VALUES.search(line)
            cells = split_line(VALUES.sub("", line), separator)
            damaged += 1
            if values and len(cells) >= len(names) and not "".join(cells[len(names) :]).strip():
                with suppress(ValueError):
                    rows.append(usual_row(dict(zip(names, cells, strict=False)), values[1].replace("−", "-")))
                    damaged -= 1
    parsed = esp32.parse("".join(rows).encode())
    return replace(parsed, used=used, skipped=parsed.skipped + damaged)


def usual_row(cells: Mapping[str, str], values: str) -> str:
    given = {"len": str(len(values.replace(",", " ").split())), **cells}
    numbers = {name: int(DECORATION.sub("", given.get(name, "0").strip()).replace("−", "-")) for name in NUMBERS}
    if "real_timestamp" in cells:  # ESP32-CSI-Tool gives the length of more values than it prints
        numbers["len"] = min(numbers["len"], max(128, len(values.split())))
    row = NEWER_ROW if "fft_gain" in cells and "sig_mode" not in cells else CLASSIC_ROW
    return row.format(mac=cells.get("mac", esp32.NO_ADDRESS).strip(), data=values, **numbers)
