"""Small tables as people, Windows and spreadsheets save them: manifests, households, lists of invites."""

import csv
import io
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from pathlib import Path

from hushwave_common.errors import HushwaveError

SEPARATORS = ",;\t|"
MAX_CHARACTERS = 2**26
MAX_TITLE_LINES = 100
FORMULA = re.compile(r"'*\s*(?:[=@]|[+-].*[(|!])", re.DOTALL)
"""A cell that a spreadsheet would run. It is written behind an apostrophe, which reading takes off again."""


class Row(dict[str, str]):
    """Stripped text by lower-case column name."""

    def __init__(self, cells: Mapping[str, str], line: int) -> None:
        super().__init__(cells)
        self.line = line
        """Where the row starts in the file, counted from 1."""


def read_table(path: Path, required: Sequence[str], optional: Sequence[str] = ()) -> list[Row]:
    """The rows under the first line that names every required column. An optional one that is absent reads as ""."""
    lines = io.StringIO(read_text(path)).readlines()
    start, separator, names = find_header(path, lines, required)
    if twice := [name for name in (*required, *optional) if names.count(name) > 1]:
        raise HushwaveError(f"{path}, line {start + 1}: There are two columns called {twice[0]}. Remove or rename one.")
    blank = {name: "" for name in (*optional, *names) if name}
    reader = csv.reader([*lines[start + 1 :], "\n", "\n"], delimiter=separator, skipinitialspace=True)
    rows, line = [], start + 2
    try:
        for record in reader:
            if record and start + reader.line_num > len(lines):  # it has swallowed the empty lines added above
                raise HushwaveError("A cell runs on to the end of the file. Close its quotes.")
            cells = [_as_typed(cell.strip()) for cell in record]
            if holds_data(cells, names):
                check_row(cells, names, [*required, *optional], separator)
                rows.append(Row(blank | {name: cell for name, cell in zip(names, cells, strict=False) if name}, line))
            line = start + 2 + reader.line_num
    except csv.Error as error:
        raise HushwaveError(f"{path}, line {line}: The row cannot be read ({error}). Check its quotes.") from error
    except HushwaveError as error:
        raise HushwaveError(f"{path}, line {line}: {error}") from error
    return rows


def table_text(rows: Iterable[Sequence[object]], separator: str = ",") -> str:
    text = io.StringIO()
    cells = ([f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in row] for row in rows)
    csv.writer(text, delimiter=separator, lineterminator="\n").writerows(cells)
    return text.getvalue()


def _as_typed(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell) else cell


def holds_data(cells: Sequence[str], names: Sequence[str]) -> bool:
    """Not an empty row, a rule, a remark, or the header once more where two tables were joined."""
    if not re.search(r"\w", "".join(cells)) or (len(names) > 1 and cells[0].startswith("#") and not any(cells[1:])):
        return False
    return any(column_name(cell) != name for cell, name in zip_longest(cells, names, fillvalue=""))


def check_row(cells: Sequence[str], names: Sequence[str], wanted: Sequence[str], separator: str) -> None:
    if any("\n" in cell and name in wanted for cell, name in zip(cells, names, strict=False)):
        raise HushwaveError("A cell runs on into the next line. Close its quotes.")
    if any(cells[len(names) :]):
        raise HushwaveError(f"The row has more cells than the header. Put quotes around text that holds {separator!r}.")
    if "\0" in "".join(cells):
        raise HushwaveError("The row holds a NUL character, so the file is damaged. Save it again.")
    marks = [mark for mark in SEPARATORS if cells[0].count(mark) == len(names) - 1]
    if len(cells) == 1 < len(names) and marks:
        raise HushwaveError(f"The row is split by {marks[0]!r} but the header by {separator!r}. Use one throughout.")


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_CHARACTERS + 1)
    except OSError as error:
        raise HushwaveError(f"{path} cannot be read: {error.strerror}. Check the path.") from error
    except UnicodeDecodeError as error:
        raise HushwaveError(f'{path} is not text in UTF-8. Save it as "CSV UTF-8".') from error
    if len(text) > MAX_CHARACTERS:
        raise HushwaveError(
            f"{path} is larger than {MAX_CHARACTERS >> 20} MB. Check that it is the table, or split it."
        )
    return text


def find_header(path: Path, lines: Sequence[str], required: Sequence[str]) -> tuple[int, str, list[str]]:
    """The header's place, its separator and its column names. Titles above it are passed over."""
    closest = list(required)
    for place, line in enumerate(lines[:MAX_TITLE_LINES]):
        readings = {mark: list(map(column_name, split_line(line.rstrip("\n"), mark))) for mark in SEPARATORS}
        for separator, names in sorted(readings.items(), key=lambda reading: -len(reading[1])):
            if not (missing := [name for name in required if name not in names]):
                return place, separator, names
            closest = min(closest, missing, key=len)
    if not "".join(lines).strip():
        raise HushwaveError(f"{path} is empty. It needs a header row with {', '.join(required)}, and rows under it.")
    raise HushwaveError(f"{path} has no column {' or '.join(closest)}. Its header row must name {', '.join(required)}.")


def column_name(cell: str) -> str:
    return re.sub(r"[\s-]+", "_", cell.strip("\ufeff#").strip().lower())


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line. A stray quote cannot swallow the lines after it."""
    if '"' not in line:
        return line.split(separator)
    try:
        return next(csv.reader([line], delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return [line]
