"""All that `evaluate` has to say of one recipe, as values."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from hushwave_common.manifest import Entry
from hushwave_lab.evaluation.caveats import Counts, counts_of, notes_of, warnings_of
from hushwave_lab.evaluation.figures import mean_figures
from hushwave_lab.evaluation.intervals import Estimate, estimates
from hushwave_lab.evaluation.judging import Outcome
from hushwave_lab.evaluation.trials import Trials, trials_of
from hushwave_lab.sets.patterns import natural

LABELS = ("person", "activity", "session")
BY_LABEL = ("rank1", "missed", "wrong_name", "strangers_named")
BINS = 10


@dataclass(frozen=True)
class Group:
    """The test recordings of one person, activity or session."""

    recordings: int
    figures: dict[str, float]


@dataclass(frozen=True)
class Bin:
    """The trials whose probability lies in one range. If it is calibrated, `probability` is close to `rank1`."""

    low: float
    high: float
    trials: int
    probability: float
    rank1: float


@dataclass(frozen=True)
class Summary:
    counts: Counts
    figures: dict[str, Estimate]
    by: dict[str, dict[str, Group]]
    """For each of LABELS, each of its values."""
    reliability: list[Bin]
    warnings: list[str]
    notes: list[str]


def summarise(outcomes: Sequence[Outcome], *, meant_to_share: bool = False, tests: Sequence[Entry] = ()) -> Summary:
    """It says so if homes were meant to share a model and could not, or if any of `tests` got no verdict."""
    homes, counts = trials_of(outcomes), counts_of(outcomes, tests)
    groups = {label: _groups(homes, label) for label in LABELS}
    notes = notes_of(outcomes, counts, meant_to_share=meant_to_share)
    return Summary(counts, estimates(homes), groups, reliability(homes), warnings_of(counts), notes)


def reliability(homes: Sequence[Trials]) -> list[Bin]:
    """Over all homes' trials together."""
    if not homes:
        return []
    claimed, right = np.hstack([np.array([home.probability, home.right])[:, home.calibrated] for home in homes])
    claimed = np.nan_to_num(claimed)
    place = np.minimum(claimed * BINS, BINS - 1).astype(int)
    bins = {number: place == number for number in np.unique(place).tolist()}
    return [
        Bin(number / BINS, (number + 1) / BINS, int(its.sum()), float(claimed[its].mean()), float(right[its].mean()))
        for number, its in bins.items()
    ]


def _groups(homes: Sequence[Trials], label: str) -> dict[str, Group]:
    groups = {}
    for value in sorted({value for home in homes for value in getattr(home, label).tolist()} - {""}, key=natural):
        chosen = [np.flatnonzero(getattr(home, label) == value) for home in homes]
        paths = {path for home, rows in zip(homes, chosen, strict=True) for path in home.path[rows].tolist()}
        figures = mean_figures(homes, chosen)
        groups[value] = Group(len(paths), {name: figures[name] for name in BY_LABEL if name in figures})
    return groups
