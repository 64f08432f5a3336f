"""From the text of a table to cells and numbers. A list of numbers is one cell, however it is enclosed."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats.lines import whole_lines
from hushwave_client.capture.raw import Indices

MIN_VALUES, MAX_VALUES = 12, 8192
"""In one packet."""
MAX_ROW = 2**18
"""Characters."""
SEPARATORS = ("\t", ";", "|", ",", " ")
JSON = "{"
"""In place of a separator, where each line is an object."""
MARK = re.compile("[,;|\t]")
COLOUR = re.compile(r"\x1b\[[\d;]*m")
LABEL = re.compile(r"(?:[IWD] \(\d+\) )?[A-Za-z_][\w -]{1,30}[A-Za-z_][:=] ?(?=[-\d])")
STAMP = re.compile(r"(\d\d:\d\d:\d\d\.\d+) -?> ")
"""What the serial monitors of Arduino and PlatformIO put before each line."""
ENCLOSED = re.compile(r'("[^"]*+"|\[(?:[^\[\]]++|\[[^\[\]]*+\])*+\]|\([^()]{24,}+\))')
NUMBER = re.compile(
    r"[(\[ ]*+[-+−]?(?:(?:\d++[.,]?\d*+|\.\d++)(?:[eE][-+]?\d++)?(?: ?[-+] ?[\d.eE+-]++)?[ij]?|nan)[)\] ]*+", re.I
)
CONTINUATION = re.compile(r"(?: *+\[)*+[-+−\d.,; \teEij()]*+(?:\]|$)")
HEX = re.compile(r"(?:[0-9a-fA-F]{4}){24,}+")
FIRST_ROW = re.compile(rb"(?<!\d)(?:\d++\D{1,16}+){11}\d")
MANY_NUMBERS = re.compile(rf"(?:\D*+\d++){{{MIN_VALUES}}}")
PUNCTUATION = str.maketrans("[](){},;|\t'−", "           -")
NUMPY_SCALAR = re.compile(r"np\.\w+|array|dtype=\w+")
SPACED_SIGN = re.compile(r"(?<=[\d.]) *([-+]) *(?=[\d.]++(?:e[-+]?\d++)?j)")


def table_lines(data: bytes) -> tuple[list[str], int]:
    """Rows that have ended, and the bytes that they take. A list that was broken over lines is joined again."""
    lines, used = whole_lines(data)
    rows: list[str] = []
    pieces: list[str] = []
    depth = 0
    for line in filter(None, lines):
        if "\x1b" in line:
            line = COLOUR.sub("", line)
        if pieces and not CONTINUATION.match(line):
            rows.append("".join(pieces))  # it was cut
            pieces, depth = [], 0
        pieces.append(line)
        if depth or line.find("[") != line.rfind("[") or line.rfind("[") > line.rfind("]"):
            depth += line.count("[") - line.count("]")
        if depth <= 0:
            rows.append("".join(pieces))
            pieces, depth = [], 0
    if pieces and (start := data.rfind(pieces[0].encode(), max(0, used - MAX_ROW), used)) >= 0:
        used = start  # the rest may be still to come
    elif pieces:
        rows.append("".join(pieces))
    return rows, used


def cells_of(line: str, separator: str, keys: Sequence[str] = ()) -> list[str]:
    """Without the empty cells at the end."""
    if len(line) > MAX_ROW:
        return []
    if separator == JSON:
        fields = json_fields(line)
        return [str(fields.get(key, "")) for key in keys or fields]
    if line.startswith('"') and line.endswith('"') and '"' not in line[1:-1].replace('""', ""):
        line = line[1:-1].replace('""', '"')  # a script wrote the whole row as one cell
    if stamp := STAMP.match(line):
        return [stamp[1], *split_row(line[stamp.end() :], separator)]
    return split_row(line, separator)


def split_row(line: str, separator: str) -> list[str]:
    line = line[label.end() :] if (label := LABEL.match(line)) else line
    parts = ENCLOSED.split(line) if '"' in line or "[" in line or "(" in line else [line]
    outside = "\0".join(parts[::2])
    cells = outside.split() if separator == " " else outside.rstrip(separator + " ").split(separator)
    if len(parts) == 1:
        return cells
    enclosed = iter(parts[1::2])
    for place, cell in enumerate(cells):
        if "\0" in cell:
            inner = [next(enclosed).strip('"') for _ in range(cell.count("\0"))]
            listed = max(inner, key=len)
            if len(listed) < 2 * MIN_VALUES:
                cells[place] = cell.replace("\0", listed, 1).replace("\0", "")
            elif not MARK.search(cell.strip(",;")):  # otherwise this is not the row's separator
                cells[place] = listed
    return cells


def json_fields(line: str) -> dict[str, Any]:
    """With the fields of inner objects in their place, unless two would have the same name."""
    with suppress(ValueError, RecursionError):
        if isinstance(fields := json.loads(line.rstrip(", ")), dict):
            inner = (value if isinstance(value, dict) else {key: value} for key, value in fields.items())
            flat = [field for each in inner for field in each.items()]
            return dict(flat) if len(dict(flat)) == len(flat) else fields
    return {}


def is_number(cell: str) -> bool:
    return bool(NUMBER.fullmatch(cell))


def is_list(cell: str) -> bool:
    if len(cell) < 2 * MIN_VALUES - 1 or cell.count("[") != cell.count("]"):
        return False
    words = number_text(cell).split(maxsplit=MIN_VALUES)
    return len(words) >= MIN_VALUES and all(map(is_number, words[:MIN_VALUES]))


def holds_numbers(line: str) -> bool:
    """Enough of them to be a row, whole or not, rather than a title or a message."""
    return bool(MANY_NUMBERS.match(line))


def is_row(cells: Sequence[str]) -> bool:
    if any(map(is_list, cells)):
        return True
    text = "".join(cells)
    return text.count("[") == text.count("]") and sum(map(is_number, cells[:200])) >= MIN_VALUES


def find_separator(lines: Sequence[str]) -> str | None:
    """The one that gives the most rows, then the fewest cells with another separator in them, then the most cells."""

    def merit(separator: str) -> tuple[int, int, int]:
        rows = [cells for line in lines if is_row(cells := cells_of(line, separator))]
        mixed = [cell for row in rows for cell in row[:200] if MARK.search(cell) and not is_list(cell)]
        return len(rows), -sum(separator == " " or not is_number(cell) for cell in mixed), sum(map(len, rows))

    if any(line.startswith("{") and is_row(cells_of(line, JSON)) for line in lines):
        return JSON
    merits = {mark: merit(mark) for mark in SEPARATORS if mark == "," or any(mark in line for line in lines)}
    best = max(merits, key=merits.__getitem__)
    return best if merits[best][0] else None


def number_text(text: str, listed: bool = True) -> str:
    """A list, or cells that were joined by spaces, as numbers between spaces."""
    if HEX.fullmatch(text):
        return " ".join(map(str, np.frombuffer(bytes.fromhex(text), np.int8).tolist()))
    if not listed and not ("i" in text or "j" in text or "[" in text or "]" in text):
        # Parentheses stay, since around one cell they may stand for a minus.
        return text.replace("−", "-").rstrip(" naN")
    if "p" in text or "a" in text:
        text = NUMPY_SCALAR.sub("", text)
    text = text.translate(PUNCTUATION)
    if "i" in text or "j" in text:
        text = SPACED_SIGN.sub(r"\1", text.replace("inf", "nan").replace("i", "j").replace("+-", "-"))
    return text


def number_rows(texts: Sequence[str]) -> list[tuple[Indices, NDArray[Any]]]:
    """The lists of each length, commonest first: their places and their numbers. Damaged ones are left out."""
    everything = "".join(texts)
    if not everything.strip():
        return []
    dtype = np.complex64 if 2 * sum("j" in text for text in texts) > len(texts) else np.float32
    whole = not any(mark in everything for mark in ".eEnNj")  # which is quicker to read
    with suppress(ValueError):
        if len(rows := np.loadtxt(texts, np.int64 if whole else dtype, comments=None, ndmin=2)) == len(texts):
            fits = MIN_VALUES <= rows.shape[1] <= MAX_VALUES
            return [(np.arange(len(texts)), rows.astype(dtype, copy=False))] if fits else []
    found: dict[int, dict[int, NDArray[Any]]] = {}
    for place, text in enumerate(texts):
        with suppress(ValueError):
            if MIN_VALUES <= len(words := text.split()) <= MAX_VALUES:
                row = np.array(words, dtype)
                found.setdefault(len(row), {})[place] = row
    lengths = Counter({length: len(rows) for length, rows in found.items()}).most_common()
    return [(np.array(list(found[length])), np.stack(list(found[length].values()))) for length, _ in lengths]
