"""A household's commands, through the life of a home."""

import shutil
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_lab.bench.command import seconds_of
from hushwave_lab.bench.figure import Figure, growths
from hushwave_lab.loopback.agents import ROOM
from hushwave_lab.simulator.body import ACTIVITIES, WALK, Body
from hushwave_lab.simulator.visits import Visit

SECONDS = 1.0
"""Of each recording."""


def measure(quick: bool) -> Iterator[Figure]:
    usual, turns = (10, 2) if quick else (50, 3)
    with TemporaryDirectory() as name:
        folder = Path(name)
        files = {who: _recordings(folder, who, 5 if who == "Cleo" else 10 * usual) for who in ("Ada", "Ben", "Cleo")}
        yield from growths(partial(_life, folder / "life", files), usual, turns)
        yield from growths(partial(_stream, folder), 10 if quick else 60, turns)


def _life(folder: Path, files: dict[str, list[Path]], size: int) -> dict[str, float]:
    """The seconds of each command in the life of a home whose two first residents have `size` recordings each."""

    def timed(expected: str, *words: str | Path) -> float:
        return seconds_of(expected, *words, "--home", folder / "home")

    ada, ben, saved = files["Ada"][:size], files["Ben"][:size], folder / "home.backup"
    seconds = {
        "enroll ten times {} files": timed(f"{size} new", "enroll", "Ada", *ada),
        "identify ten times {} files, in a home ten times as full": timed(f"{ada[-1]}: Ada", "identify", *ada),
        "enroll ten times {} files, into a home ten times as full": timed(f"{size} new", "enroll", "Ben", *ben),
        "enroll 5 files, beside ten times {} of two residents each": timed("5 new", "enroll", "Cleo", *files["Cleo"]),
        "backup, ten times {} recordings of each": timed("Saved", "backup", saved),
        "forget, ten times {} recordings of each": timed("Forgot Ben", "forget", "Ben"),
        "restore, ten times {} recordings of each": timed("brought back Ben", "restore", saved, "--replace"),
    }
    shutil.rmtree(folder)
    return seconds


def _stream(folder: Path, seconds: int) -> dict[str, float]:
    if not (path := folder / f"stream-{seconds}.csv").exists():
        path.write_bytes(ROOM.printed([Visit(Body.of("Ada"), seconds / 3, 2 * seconds / 3, WALK)], seconds))
    return {
        "presence, ten times {} s of signal": seconds_of('"motion": true', "presence", path, "--json"),
        "inspect, ten times {} s of signal": seconds_of("esp32", "inspect", path),
    }


def _recordings(folder: Path, who: str, count: int) -> list[Path]:
    paths = [folder / f"{who}-{take}.csv" for take in range(count)]
    for take, path in enumerate(paths):
        path.write_bytes(ROOM.capture([Body.of(who)], ACTIVITIES[take % len(ACTIVITIES)], SECONDS, take))
    return paths
