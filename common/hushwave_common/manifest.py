"""A set of labelled recordings: its manifest, and the households that its people are placed in."""

import re
import shlex
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from hushwave_common.errors import HushwaveError
from hushwave_common.tables import find_header, read_table, read_text, table_text

COLUMNS = ("path", "person", "activity", "session", "split")


@dataclass(frozen=True)
class Entry:
    """One row. Only `path` and `split` are sure to be filled on a test row."""

    path: str
    """As the manifest spells it, relative to the manifest."""
    person: str = ""
    activity: str = ""
    session: str = ""
    split: Literal["enroll", "test"] = "enroll"
    options: tuple[tuple[str, str], ...] = ()
    """How to read a file that does not describe itself: names and values, such as ("rate", "100")."""


@dataclass(frozen=True)
class Manifest:
    folder: Path
    entries: tuple[Entry, ...]

    @property
    def enroll(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.split == "enroll"]

    @property
    def test(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.split == "test"]

    @property
    def people(self) -> tuple[str, ...]:
        """Those who have enroll rows, sorted."""
        return tuple(sorted({entry.person for entry in self.enroll}))

    def file(self, entry: Entry) -> Path:
        return self.folder / portable(entry.path)


@dataclass(frozen=True)
class Household:
    draw: str
    """One way of housing the people. Whoever is in no home of a draw is a stranger in it."""
    home: str
    residents: tuple[str, ...]


class Spellings(dict[str, str]):
    """Labels that differ only in letter case, Unicode form or a final full stop are one label."""

    def first(self, label: str) -> str:
        """As it was spelled when it first came up."""
        return self.setdefault(folded(label).rstrip(".") or label, label)


def read_manifest(path: Path | str) -> Manifest:
    """From the file, or from the folder that holds it as manifest.csv."""
    path = Path(path, "manifest.csv") if Path(path).is_dir() else Path(path)
    entries, lines = [], dict[Path, int]()
    people, activities, sessions = Spellings(), Spellings(), Spellings()
    for row in read_table(path, ("path", "person", "split"), ("activity", "session", "options")):
        place, person, split = f"{path}, line {row.line}", row["person"], row["split"].lower()
        if not row["path"]:
            raise HushwaveError(f"{place}: The row has no path. Fill it in, or remove the row.")
        if split not in ("enroll", "test"):
            raise HushwaveError(f"{place}: The split is {row['split']!r}. Write enroll or test.")
        if split == "enroll" and not person:
            raise HushwaveError(f"{place}: An enroll row has no person. Fill it in, or make it a test row.")
        if (earlier := lines.setdefault(portable(row["path"]), row.line)) != row.line:
            raise HushwaveError(f"{place}: {row['path']} is on line {earlier} too. Keep one of the two rows.")
        if (other := people.first(person)) != person:
            raise HushwaveError(f"{place}: {person!r} is also spelled {other!r}. Spell each person one way.")
        activity, session = activities.first(row["activity"]), sessions.first(row["session"])
        options = _options_in(row["options"], place)
        entries.append(Entry(row["path"], person, activity, session, "test" if split == "test" else "enroll", options))
    if not entries:
        raise HushwaveError(f"{path} lists no recordings. Add a row for each, or make it with `hushwave manifest`.")
    return Manifest(path.parent, tuple(entries))


def read_households(path: Path | str, manifest: Manifest, draw: str | None = None) -> list[Household]:
    """All or those of one draw, sorted by draw and home. A file of one draw may leave that column out."""
    people = {folded(person): person for person in manifest.people}
    homes: dict[tuple[str, str], set[str]] = {}
    housed: dict[tuple[str, str], str] = {}
    draw_names, home_names = Spellings(), Spellings()
    rows = read_table(Path(path), ("home", "person"), ("draw",))
    for row in rows:
        place, person = f"{path}, line {row.line}", people.get(folded(row["person"]))
        if bool(row["draw"]) != bool(rows[0]["draw"]):
            raise HushwaveError(f"{place}: Some rows have a draw and some have none. Fill it in on every row.")
        if draw is not None and folded(row["draw"]) != folded(draw):
            continue
        drawn, home = draw_names.first(row["draw"]), home_names.first(row["home"])
        if not home or not row["person"]:
            raise HushwaveError(f"{place}: The row needs a home and a person. Fill them in, or remove the row.")
        if person is None:
            raise HushwaveError(f"{place}: {row['person']!r} has no enroll row in the manifest. Check the spelling.")
        if (other := housed.setdefault((drawn, person), home)) != home:
            raise HushwaveError(f"{place}: {person!r} already lives in {other!r}. Give each person one home in a draw.")
        homes.setdefault((drawn, home), set()).add(person)
    if not rows:
        raise HushwaveError(f"{path} lists no homes. Add a row of draw, home and person for each resident.")
    if not homes:
        raise HushwaveError(f"There is no draw {draw!r}. Give --households a file whose draw column holds it.")
    return [Household(drawn, home, tuple(sorted(residents))) for (drawn, home), residents in sorted(homes.items())]


def manifest_text(entries: Iterable[Entry]) -> str:
    """With the column of options only if a row has some."""
    rows = list(map(_cells, entries))
    columns = [*COLUMNS, "options"] if any(row["options"] for row in rows) else COLUMNS
    return table_text([columns, *([row[name] for name in columns] for row in rows)])


def households_text(households: Iterable[Household]) -> str:
    rows = [(each.draw, each.home, person) for each in households for person in each.residents]
    return table_text([("draw", "home", "person"), *rows])


def append_entry(path: Path, entry: Entry) -> None:
    """Start the manifest, or add to it with its own separator and columns. It need not have `session`."""
    text = read_text(path) if path.exists() else ""
    if text.strip():
        cells = _cells(entry)
        needed = [name for name in cells if cells[name] and name != "session"]
        _, separator, names = find_header(path, text.splitlines(), needed)
        line_end = "" if text.endswith("\n") else "\n"
        addition = line_end + table_text([[cells.get(name, "") for name in names]], separator)
    else:
        addition = manifest_text([entry])
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(addition)


def _cells(entry: Entry) -> dict[str, str]:
    return vars(entry) | {"options": " ".join(f"{name}={shlex.quote(value)}" for name, value in entry.options)}


def _options_in(cell: str, place: str) -> tuple[tuple[str, str], ...]:
    """From "rate=100 axes=packets,tones", or as on the command line."""
    with suppress(ValueError):  # of an open quote
        words = shlex.split(re.sub(r"(?<!\S)--(\w+)(?:=|\s+)", r"\1=", cell)) if cell else []
        options = tuple((name.lower(), value) for name, _, value in (word.partition("=") for word in words))
        if all(name and value for name, value in options) and len(dict(options)) == len(options):
            return options
    raise HushwaveError(f"{place}: The options are {cell!r}. Write each once, like rate=100 axes=packets,tones.")


def folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()


def portable(path: str) -> Path:
    """A manifest may have been written on Windows."""
    return Path(path.replace("\\", "/"))
