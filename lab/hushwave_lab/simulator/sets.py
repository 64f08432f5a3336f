"""A simulated set of labelled recordings: three homes of two, and a stranger."""

from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path

from hushwave_common.manifest import Entry, manifest_text
from hushwave_common.tables import table_text
from hushwave_lab.simulator.body import Body

HOMES = {"north": ("Ada", "Ben"), "east": ("Cleo", "Dev"), "west": ("Eve", "Finn")}
PEOPLE = (*(name for residents in HOMES.values() for name in residents), "Gus")
ACTIVITIES = ("stand", "wave", "squat")

Record = Callable[[Sequence[Body], str, float, int], bytes]
"""A room's `capture` or `tag_reads`."""


def write_set(folder: Path, record: Record, takes: int = 6, seconds: float = 3.0) -> Path:
    """With manifest.csv and households.csv. The last third of each person's takes of an activity are tests."""
    entries = []
    for person, (number, activity), take in product(PEOPLE, enumerate(ACTIVITIES), range(takes)):
        early = 3 * take < 2 * takes
        entry = Entry(f"{person}/{activity}_{take}.csv", person, activity, "1", "enroll" if early else "test")
        (folder / person).mkdir(parents=True, exist_ok=True)
        (folder / entry.path).write_bytes(record([Body.of(person)], activity, seconds, 10 * number + take))
        entries.append(entry)
    housing = [("0", home, person) for home, residents in HOMES.items() for person in residents]
    (folder / "manifest.csv").write_text(manifest_text(entries))
    (folder / "households.csv").write_text(table_text([("draw", "home", "person"), *housing]))
    return folder
