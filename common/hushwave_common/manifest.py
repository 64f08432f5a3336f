"""A set of labelled recordings: its manifest, and the households that its people are placed in."""

import unicodedata
from collections.abc import Iterable
from dataclasses import astuple, dataclass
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
        return self.folder / entry.path.replace("\\", "/")


@dataclass(frozen=True)
class Household:
    draw: str
    """One way of housing the people. Whoever is in no home of a draw is a stranger in it."""
    home: str
    residents: tuple[str, ...]


def read_manifest(path: Path | str) -> Manifest:
    """From the file, or from the folder that holds it as manifest.csv."""
    path = Path(path, "manifest.csv") if Path(path).is_dir() else Path(path)
    entries, lines, spellings, activities = [], dict[Path, int](), dict[str, str](), dict[str, str]()
    for row in read_table(path, ("path", "person", "split"), ("activity", "session")):
        place, person, split = f"{path}, line {row.line}", row["person"], row["split"].lower()
        if not row["path"]:
            raise HushwaveError(f"{place}: The row has no path. Fill it in, or remove the row.")
        if split not in ("enroll", "test"):
            raise HushwaveError(f"{place}: The split is {row['split']!r}. Write enroll or test.")
        if split == "enroll" and not person:
            raise HushwaveError(f"{place}: An enroll row has no person. Fill it in, or make it a test row.")
        if (earlier := lines.setdefault(Path(row["path"]), row.line)) != row.line:
            raise HushwaveError(f"{place}: {row['path']} is on line {earlier} too. Keep one of the two rows.")
        if (other := spellings.setdefault(_folded(person), person)) != person:
            raise HushwaveError(f"{place}: {person!r} is also spelled {other!r}. Spell each person one way.")
        activity = activities.setdefault(_folded(row["activity"]), row["activity"])
        entries.append(Entry(row["path"], person, activity, row["session"], "test" if split == "test" else "enroll"))
    if not entries:
        raise HushwaveError(f"{path} lists no recordings. Add a row for each, or make it with `hushwave manifest`.")
    return Manifest(path.parent, tuple(entries))


def read_households(path: Path | str, manifest: Manifest, draw: str | None = None) -> list[Household]:
    """All or those of one draw, sorted by draw and home. A file of one draw may leave that column out."""
    people = {_folded(person): person for person in manifest.people}
    homes: dict[tuple[str, str], list[str]] = {}
    housed: dict[tuple[str, str], str] = {}
    rows = [row for row in read_table(Path(path), ("home", "person"), ("draw",)) if draw in (None, row["draw"])]
    if draw is not None and not rows:
        raise HushwaveError(f"There is no draw {draw!r}. Give --households a file whose draw column holds it.")
    for row in rows:
        place, person = f"{path}, line {row.line}", people.get(_folded(row["person"]))
        if not row["home"]:
            raise HushwaveError(f"{place}: The row has no home. Fill it in, or remove the row to make a stranger.")
        if bool(row["draw"]) != bool(rows[0]["draw"]):
            raise HushwaveError(f"{place}: Some rows have a draw and some have none. Fill it in on every row.")
        if person is None:
            raise HushwaveError(f"{place}: {row['person']!r} has no enroll row in the manifest. Check the spelling.")
        if (other := housed.setdefault((row["draw"], person), row["home"])) != row["home"]:
            raise HushwaveError(f"{place}: {person!r} already lives in {other!r}. Give each person one home in a draw.")
        homes.setdefault((row["draw"], row["home"]), []).append(person)
    if not homes:
        raise HushwaveError(f"{path} lists no homes. Add a row of draw, home and person for each resident.")
    return [Household(drawn, home, tuple(sorted(set(residents)))) for (drawn, home), residents in sorted(homes.items())]


def manifest_text(entries: Iterable[Entry]) -> str:
    return table_text([COLUMNS, *map(astuple, entries)])


def append_entry(path: Path, entry: Entry) -> None:
    """Start the manifest, or add to it with its own separator and columns. It need not have `session`."""
    text = read_text(path) if path.exists() else ""
    if text.strip():
        cells = dict(zip(COLUMNS, astuple(entry), strict=True))
        needed = [name for name in COLUMNS if cells[name] and name != "session"]
        _, separator, names = find_header(path, text.splitlines(), needed)
        addition = ("" if text[-1] in "\r\n" else "\n") + table_text(
            [[cells.get(name, "") for name in names]], separator
        )
    else:
        addition = manifest_text([entry])
    with path.open("a", encoding="utf-8", newline="") as file:
        file.write(addition)


def _folded(name: str) -> str:
    return unicodedata.normalize("NFKC", name).casefold()
