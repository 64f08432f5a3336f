"""How teaching a home grows with the visits that it has labelled."""

import time
from collections.abc import Iterator
from functools import partial
from itertools import count
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_client.recognition.fusion import FIRST
from hushwave_client.services.describing import describe_files
from hushwave_client.services.learning import APART_SECONDS
from hushwave_client.services.visits import keep_visit, label_visit
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import room_key
from hushwave_client.storage.recent import RecentVisit
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_client.storage.visits import labelled_visits
from hushwave_lab.bench.command import seconds_of
from hushwave_lab.bench.figure import Figure, growths
from hushwave_lab.loopback.agents import recording, simulated_home

RESIDENTS = ("Ada", "Ben", "Cleo")
SECONDS = 4.0
"""Of each visit."""
_takes = count(1)


def measure(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        yield from growths(partial(_commands, Path(name)), 3 if quick else 50, turns=1 if quick else 3)


def _commands(folder: Path, size: int) -> dict[str, float]:
    path = folder / str(size)

    def timed(expected: str, *words: str) -> float:
        return seconds_of(expected, *words, "--home", path)

    with Home(path) if path.exists() else simulated_home(path, RESIDENTS) as home:
        for number in range(len(labelled_visits(home.store, DEFAULT_ROOM)), size):
            who, began = RESIDENTS[number % len(RESIDENTS)], time.time() - (size - number) * APART_SECONDS
            label_visit(home, DEFAULT_ROOM, _visit(home, who, began), who)
        latest = _visit(home, "Ada", time.time())
    seconds = {
        "visits": timed(latest, "visits"),
        "scorecard": timed(f"of {size} named", "scorecard"),
        "label": timed("Ada (confirmed", "label", latest, "Ada"),
        "label --remove": timed("removed", "label", latest, "--remove"),
        "rename": timed("Bea", "rename", "Ben", "Bea"),
    }
    timed("Ben", "rename", "Bea", "Ben")
    return {f"{job}, ten times {{}} labelled visits": each for job, each in seconds.items()}


def _visit(home: Home, who: str, began: float) -> str:
    take = next(_takes)
    file = recording(home.folder.with_name("files"), who, take=take, seconds=SECONDS)
    [described] = describe_files(home, DEFAULT_ROOM, [file]).recordings
    visit = RecentVisit(f"{take:016x}", room_key(home.store, DEFAULT_ROOM), began, SECONDS, whole=True)
    keep_visit(home, DEFAULT_ROOM, visit, {FIRST: described.windows}, None)
    return visit.id
