"""A small simulated set: three homes of two, and a stranger."""

import shutil

import pytest

from hushwave_common.manifest import Entry, manifest_text
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.room import Room

HOMES = {"north": ("Ada", "Ben"), "east": ("Cleo", "Dev"), "west": ("Eve", "Finn")}
PEOPLE = (*(name for residents in HOMES.values() for name in residents), "Gus")


def record_set(folder, record):
    entries = []
    for person in PEOPLE:
        (folder / person).mkdir()
        for number, activity in enumerate(("stand", "wave", "squat")):
            for take in range(6):
                entry = Entry(
                    f"{person}/{activity}_{take}.csv", person, activity, "1", "enroll" if take < 4 else "test"
                )
                (folder / entry.path).write_bytes(record([Body.of(person)], activity, 3.0, 10 * number + take))
                entries.append(entry)
    (folder / "manifest.csv").write_text(manifest_text(entries))
    rows = [f"0,{home},{person}\n" for home, residents in HOMES.items() for person in residents]
    (folder / "households.csv").write_text("".join(["draw,home,person\n", *rows]))
    return folder


@pytest.fixture(scope="session")
def wifi_set(tmp_path_factory):
    return record_set(tmp_path_factory.mktemp("wifi"), Room(1).capture)


@pytest.fixture(scope="session")
def rfid_set(tmp_path_factory):
    return record_set(tmp_path_factory.mktemp("rfid"), Room(1).tag_reads)


@pytest.fixture
def own_set(wifi_set, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(wifi_set, tmp_path / "set")
