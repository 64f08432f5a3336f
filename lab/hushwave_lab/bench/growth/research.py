"""How the time and memory of `evaluate` and `audit` grow with the number of recordings."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.command import Cost, cost_of
from hushwave_lab.bench.figure import Figure, growth, memory_growth
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.sets import ACTIVITIES, PEOPLE, write_set

SECONDS = 1.0
"""Of each recording."""


def one_home(folder: Path) -> Cost:
    return _showing("rank1", cost_of("evaluate", folder))


def households(folder: Path) -> Cost:
    return _showing("3 were offered one", cost_of("evaluate", folder, "--households", folder / "households.csv"))


def audit(folder: Path) -> Cost:
    """Without the attacks and RFBP-Net, whose work is bounded and would hide the growth of the rest."""
    return _showing("released features", cost_of("audit", folder, "--no-attacks", "--rfbp-epochs", "0"))


def measure(quick: bool) -> Iterator[Figure]:
    takes = 3 if quick else 6
    jobs = {"evaluate, one home": one_home, "evaluate, three homes federated": households}
    if not quick:
        jobs["audit"] = audit
    with TemporaryDirectory() as name:
        sets = [write_set(Path(name, str(each)), Room(7).capture, each, SECONDS) for each in (takes, 10 * takes)]
        for job, run in jobs.items():
            usual, tenfold = map(run, sets)
            what = f"{job}, ten times {takes * len(PEOPLE) * len(ACTIVITIES)} recordings"
            yield growth(f"{what}: time", usual.seconds, tenfold.seconds)
            yield memory_growth(f"{what}: peak memory", usual.megabytes, tenfold.megabytes)


def _showing(words: str, cost: Cost) -> Cost:
    if words not in cost.output:
        raise HushwaveError(f"A command did not do its work: {words!r} is not in {cost.output!r}. Please report this.")
    return cost
