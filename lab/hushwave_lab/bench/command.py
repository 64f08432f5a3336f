"""What one `hushwave` command costs, from its start to its end."""

import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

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
