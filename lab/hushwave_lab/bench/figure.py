"""What a benchmark reports."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Figure:
    what: str
    value: float
    least: float = -math.inf
    most: float = math.inf
    detail: str = ""
    """For a ratio, the two measurements behind it."""

    @property
    def met(self) -> bool:
        return self.least <= self.value <= self.most

    def __str__(self) -> str:
        bounds = [
            f"{sign} {bound:.3g}" for sign, bound in (("≥", self.least), ("≤", self.most)) if math.isfinite(bound)
        ]
        goal = f"{' and '.join(bounds)}: {'met' if self.met else 'MISSED'}" if bounds else ""
        return f"{self.what:<76} {self.value:8.2f}  {goal:<15} {self.detail}".rstrip()


def duration(seconds: float) -> str:
    return f"{1000 * seconds:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def speedup(what: str, ours: float, peers: float, least: float) -> Figure:
    """How many times as fast as the peer, from both sides' seconds."""
    return Figure(what, peers / ours, least, detail=f"{duration(ours)} beside {duration(peers)}")


def growth(what: str, usual: float, tenfold: float) -> Figure:
    """From the seconds at the usual size and at ten times that. The goal allows a tenth for noise."""
    return Figure(what, tenfold / usual, most=11, detail=f"{duration(usual)}, then {duration(tenfold)}")


def growths(jobs: Callable[[int], Mapping[str, float]], usual: int, turns: int) -> Iterator[Figure]:
    """`jobs` gives each job's seconds at a size, and `{}` in a job's name stands for the usual size."""
    runs = [(jobs(usual), jobs(10 * usual)) for _ in range(turns)]
    for job in runs[0][0]:
        yield growth(job.format(usual), *(min(each[job] for each in size) for size in zip(*runs, strict=True)))


def memory_growth(what: str, usual: float, tenfold: float) -> Figure:
    """Like `growth`, from megabytes."""
    return replace(growth(what, usual, tenfold), detail=f"{usual:.3g} MB, then {tenfold:.3g} MB")
