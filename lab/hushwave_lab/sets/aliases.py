"""Other names under which a person appears in the names of files."""

from collections.abc import Sequence
from pathlib import Path

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import folded
from hushwave_common.tables import read_table


def read_aliases(given: Sequence[str] = (), table: Path | None = None) -> dict[str, str]:
    """The person for each folded alias, from texts such as "p01=Ada" and from a table of alias and person."""
    rows = [(f"--alias {text}", *map(str.strip, text.partition("=")[::2])) for text in given]
    if table:
        listed = read_table(table, ("alias", "person"))
        if not listed:
            raise HushwaveError(f"{table} lists no aliases. Add a row of alias and person for each.")
        rows += [(f"{table}, line {row.line}", row["alias"], row["person"]) for row in listed]
    people: dict[str, str] = {}
    for place, alias, person in rows:
        if not alias or not person:
            raise HushwaveError(f"{place}: It needs an alias and a person, such as p01=Ada. Give both.")
        if (other := people.setdefault(folded(alias), person)) != person:
            raise HushwaveError(f"{place}: {alias!r} already stands for {other!r}. Give each alias one person.")
    for place, alias, person in rows:
        if (final := people.get(folded(person), person)) != person:
            raise HushwaveError(f"{place}: {person!r} is itself an alias. Let {alias!r} stand for {final!r}.")
    return people
