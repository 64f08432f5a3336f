"""Which of a home's takes stand for each resident."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.pooling import POOLS, fills, pooled, thinned
from hushwave_client.recognition.recipe import Enrollment, Windows

MOST_ENROLLED, MOST_LEARNED = 512, 128
"""Examples kept of a resident's enrolled takes, and of their confirmed and their refreshed ones."""
FEWEST_EXAMPLES = 6
"""A pool size that leaves the usual resident fewer examples is not used."""


class Examples(NamedTuple):
    """Pooled windows by the origin of their takes, each in the order of recording."""

    enrolled: Windows
    confirmed: Windows
    refreshed: Windows

    @property
    def trusted(self) -> Windows:
        """Only these shape the metric and the thresholds."""
        return np.concatenate([self.enrolled, self.confirmed])


@dataclass(frozen=True)
class Template:
    """The takes of a resident or of the empty room."""

    enrolled: Sequence[Windows]
    confirmed: Sequence[Windows] = ()
    refreshed: Sequence[Windows] = ()

    @property
    def lengths(self) -> NDArray[np.intp]:
        """Of the trusted takes, in windows."""
        return np.array([len(take) for take in (*self.enrolled, *self.confirmed)])

    def examples(self, pool: int) -> Examples:
        def kept(takes: Sequence[Windows], most: int) -> Windows:
            return thinned(np.concatenate([self.enrolled[0][:0], *(pooled(take, pool) for take in takes)]), most)

        return Examples(
            kept(self.enrolled, MOST_ENROLLED), kept(self.confirmed, MOST_LEARNED), kept(self.refreshed, MOST_LEARNED)
        )


def resident_templates(enrollment: Enrollment) -> dict[str, Template]:
    """By name. Someone whose enrolled takes are gone stands on the best takes that are left."""
    takes: dict[str, dict[str, list[Windows]]] = defaultdict(lambda: defaultdict(list))
    occupied = [take.windows for take in enrollment.takes]
    if enrollment.empty is not None:
        occupied = _occupied(occupied, enrollment.empty)
    for take, windows in zip(enrollment.takes, occupied, strict=True):
        takes[take.person][take.origin].append(windows)
    templates = {}
    for name, origins in sorted(takes.items()):
        best = next(origin for origin in ("enrolled", "confirmed", "refreshed") if origin in origins)
        templates[name] = Template(origins.pop(best), origins["confirmed"], origins["refreshed"])
    return templates


def pool_sizes(residents: Sequence[Template]) -> list[int]:
    """Those that the takes can fill often enough."""
    lengths = [resident.lengths for resident in residents]
    usual = float(np.median(np.concatenate(lengths)))

    def examples(pool: int) -> float:
        return float(np.median([np.round(takes / pool).clip(1).sum() for takes in lengths]))

    return [POOLS[0], *(pool for pool in POOLS[1:] if fills(usual, pool) and examples(pool) >= FEWEST_EXAMPLES)]


def _occupied(takes: Sequence[Windows], empty: Windows) -> list[Windows]:
    """Without the moments before someone reached the spot or after they left it."""
    room = empty.mean(axis=0)
    still_empty = 1.5 * np.median(np.linalg.norm(empty - room, axis=1))
    there = (np.linalg.norm(take - room, axis=1) > still_empty for take in takes)
    return [take[moments] if moments.any() else take for take, moments in zip(takes, there, strict=True)]
