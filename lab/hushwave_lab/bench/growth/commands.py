"""A household's commands, through the life of a home."""

import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from click.testing import CliRunner

from hushwave_common.cli import hushwave
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.figure import Figure, growth
from hushwave_lab.loopback.agents import ROOM
from hushwave_lab.simulator.body import ACTIVITIES, Body

SECONDS = 1.0
"""Of each recording."""


def measure(quick: bool) -> Iterator[Figure]:
    """They run in this process, because the start of Python and its imports would hide their growth."""
    usual, turns = (10, 2) if quick else (50, 3)
    with TemporaryDirectory() as name:
        folder, sizes = Path(name), (usual, 10 * usual)
        files = {who: _recordings(folder, who, 5 if who == "Cleo" else max(sizes)) for who in ("Ada", "Ben", "Cleo")}
        runs = [[_life(folder / "life", files, size) for size in sizes] for _ in range(turns)]
    for job in runs[0][0]:
        least = [min(run[place][job] for run in runs) for place in range(len(sizes))]
        yield growth(job.format(files=usual, recordings=2 * usual), *least)


def _life(folder: Path, files: dict[str, list[Path]], size: int) -> dict[str, float]:
    """The seconds of each command in the life of a home whose two first residents have `size` recordings each."""

    def timed(expected: str, *words: str | Path) -> float:
        start = time.process_time()
        done = CliRunner().invoke(hushwave, [*map(str, words), "--home", str(folder / "home")], catch_exceptions=False)
        if expected not in done.output:
            raise HushwaveError(f"`hushwave {words[0]}` did not do its work: {done.output} Please report this.")
        return time.process_time() - start

    ada, ben, saved = files["Ada"][:size], files["Ben"][:size], folder / "home.backup"
    seconds = {
        "enroll ten times {files} files": timed(f"{size} new", "enroll", "Ada", *ada),
        "identify ten times {files} files, in a home ten times as full": timed(f"{ada[-1]}: Ada", "identify", *ada),
        "enroll ten times {files} files, into a home ten times as full": timed(f"{size} new", "enroll", "Ben", *ben),
        "enroll 5 files, into ten times {recordings} recordings": timed("5 new", "enroll", "Cleo", *files["Cleo"]),
        "backup, ten times {recordings} recordings": timed("Saved", "backup", saved),
        "forget, ten times {recordings} recordings": timed("Forgot Ben", "forget", "Ben"),
        "restore, ten times {recordings} recordings": timed("brought back Ben", "restore", saved, "--replace"),
    }
    shutil.rmtree(folder)
    return seconds


def _recordings(folder: Path, who: str, count: int) -> list[Path]:
    paths = [folder / f"{who}-{take}.csv" for take in range(count)]
    for take, path in enumerate(paths):
        path.write_bytes(ROOM.capture([Body.of(who)], ACTIVITIES[take % len(ACTIVITIES)], SECONDS, take))
    return paths
