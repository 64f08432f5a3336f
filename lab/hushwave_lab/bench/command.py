"""What one `hushwave` command costs, with Python's start or without it."""

import subprocess
import sys
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from click.testing import CliRunner

from hushwave_common.cli import hushwave
from hushwave_common.errors import HushwaveError
from hushwave_lab.loopback.processes import HUSHWAVE

LAUNCHER = """
import resource, subprocess, sys
status = subprocess.call(sys.argv[1:])
usage = resource.getrusage(resource.RUSAGE_CHILDREN)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
sys.exit(status)
"""
"""Linux starts a child's peak memory from its parent's, so the command gets a small parent."""


@dataclass(frozen=True)
class Cost:
    seconds: float
    """Of processor time."""
    megabytes: float
    """Resident, at the peak."""
    output: str


def cost_of(*words: str | Path) -> Cost:
    command = [*HUSHWAVE, *map(str, words)]
    done = subprocess.run([sys.executable, "-c", LAUNCHER, *command], capture_output=True, text=True)
    if done.returncode:
        raise HushwaveError(f"`hushwave {words[0]}` failed. {done.stderr.strip()}")
    output, _, usage = done.stdout.rstrip().rpartition("\n")
    seconds, kibibytes = usage.split()
    return Cost(float(seconds), int(kibibytes) * 1024 / 1e6, output)


def seconds_of(expected: str, *words: str | Path, clock: Callable[[], float] = time.process_time) -> float:
    """In this process, because the start of Python and its imports would hide how a command grows."""
    start = clock()
    done = CliRunner().invoke(hushwave, [*map(str, words)], catch_exceptions=False)
    if done.exit_code or expected not in done.output:
        raise HushwaveError(f"`hushwave {words[0]}` did not do its work: {done.output} Please report this.")
    return clock() - start
