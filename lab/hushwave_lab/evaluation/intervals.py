"""How sure a figure is: what it rests on, and its 95% confidence interval.

One person's recordings are alike, and several homes judge the same recording, so trials are not independent. An
interval therefore spans two: a bootstrap over people, and Wilson's interval for the number of distinct recordings. The
first alone would have no width where nobody was misjudged, and the second is too narrow where people differ.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np

from hushwave_lab.evaluation.figures import SHARES, chance_levels, mean_figures, populations
from hushwave_lab.evaluation.trials import Trials

TAILS = (0.025, 0.975)
RESAMPLES = 200


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float | None
    high: float | None
    """None, as is `low`, for a calibration figure that rests on one person."""
    chance: float | None
    recordings: int
    """Distinct ones, however many homes judged them."""
    people: int


def estimates(homes: Sequence[Trials]) -> dict[str, Estimate]:
    if not homes:
        return {}
    resampled, chance, found = _bootstrap(homes), chance_levels(homes), {}
    for name, value in mean_figures(homes).items():
        kinds = _recordings(name, homes)
        everyone = {path: person for kind in kinds for path, person in kind.items()}
        people = len(set(everyone.values()))
        ends = [*wilson(value, min(map(len, kinds)))] if name in SHARES else []
        if people > 1 and resampled[name]:
            ends += np.quantile(resampled[name], TAILS).tolist()
        low, high = (min(value, *ends), max(value, *ends)) if ends else (None, None)
        found[name] = Estimate(value, low, high, chance.get(name), len(everyone), people)
    return found


def wilson(share: float, count: int) -> tuple[float, float]:
    spread = NormalDist().inv_cdf(TAILS[1]) ** 2 / count
    centre, half = share + spread / 2, (spread * share * (1 - share) + spread**2 / 4) ** 0.5
    return max(0.0, (centre - half) / (1 + spread)), min(1.0, (centre + half) / (1 + spread))


def _recordings(name: str, homes: Sequence[Trials]) -> list[dict[str, str]]:
    """For each kind of trial that the figure needs, the person of each recording."""
    kinds: dict[int, dict[str, str]] = defaultdict(dict)
    for home in homes:
        if all(mask.any() for mask in populations(name, home)):
            for kind, mask in enumerate(populations(name, home)):
                kinds[kind].update(zip(home.path[mask].tolist(), home.person[mask].tolist(), strict=True))
    return list(kinds.values())


def _bootstrap(homes: Sequence[Trials]) -> dict[str, list[float]]:
    """People are drawn with replacement, each with all their trials in every home."""
    people = np.unique(np.concatenate([home.person for home in homes]))
    owners = [np.searchsorted(people, home.person) for home in homes]
    values = defaultdict(list)
    for times in np.random.default_rng(0).multinomial(len(people), np.ones(len(people)) / len(people), RESAMPLES):
        for name, value in mean_figures(homes, [np.arange(len(own)).repeat(times[own]) for own in owners]).items():
            values[name].append(value)
    return values
