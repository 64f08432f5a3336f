"""How long a command keeps someone waiting, beside the import of torch."""

import subprocess
import sys
import sysconfig
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.figure import Figure, duration
from hushwave_lab.bench.timing import least_times
from hushwave_lab.loopback.agents import ROOM, VISITS, simulated_home
from hushwave_lab.simulator.body import Body

SCRIPT = Path(sysconfig.get_path("scripts"), "hushwave")
RESIDENTS = ("Ada", "Ben", "Cleo", "Dev", "Eve")
SMALL, LARGE = (2, 2, 3), (5, 40, 60)
"""Residents, their takes of each activity, and the seconds of signal in the file to identify."""


def measure(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        jobs = {"--help": (_command("Commands:", SCRIPT, "--help"), 0.2)}
        for people, takes, seconds in [SMALL] if quick else [SMALL, LARGE]:
            folder, visit = Path(name, f"home-{people}"), Path(name, f"visit-{people}.csv")
            with simulated_home(folder, RESIDENTS[:people], takes):
                visit.write_bytes(ROOM.capture([Body.of("Ben")], seconds=seconds, take=-1))
            what = f"identify {seconds} s, in a home with {people * takes * VISITS:,} recordings"
            jobs[what] = _command(": Ben", SCRIPT, "identify", visit, "--home", folder), 0.5
        torch = _command("", sys.executable, "-c", "import torch")
        ours = [job for job, _ in jobs.values()]
        peers, *times = least_times(torch, *ours, turns=2 if quick else 7, clock=time.perf_counter)
    for (what, (_, most)), taken in zip(jobs.items(), times, strict=True):
        detail = f"{duration(taken)} beside {duration(peers)}"
        yield Figure(f"{what}: time over torch's import", taken / peers, most=most, detail=detail)


def _command(expected: str, *words: str | Path) -> Callable[[], None]:
    def run() -> None:
        done = subprocess.run(words, capture_output=True, text=True)
        if done.returncode or expected not in done.stdout:
            raise HushwaveError(f"{words[1]} did not do its work: {done.stdout}{done.stderr} Please report this.")

    return run
