"""How far a visit lies from each resident, at one pool size. Every distance is a natural logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.lean import FEWEST_WINDOWS, lean
from hushwave_client.recognition.default.pooling import pooled
from hushwave_client.recognition.default.search import Search
from hushwave_client.recognition.default.shared import Shared
from hushwave_client.recognition.default.spread import squared_distances, to_blend
from hushwave_client.recognition.recipe import Windows

ENCODER = 0.08
"""What the shared encoder adds to a distance when it sets a visit at right angles to a template."""
CROWD = 0.2
"""How much it counts that a visit is near the crowd: being like a resident says less if it is like everyone."""


def _unset() -> Windows:
    return np.empty(0, np.float32)


@dataclass(frozen=True)
class Matcher:
    """Examples are grouped by template: the residents in order, then the empty room if it is known."""

    pool: int
    centre: Windows
    whitening: Windows
    examples: Windows
    """Centred and whitened."""
    looseness: Windows
    refreshed: NDArray[np.bool_]
    edges: NDArray[np.intp]
    """Where each template's examples begin, and where the last one's end."""
    directions: Windows = field(default_factory=_unset)
    """Where the shared encoder puts each template. Empty without one."""
    crowd: Windows = field(default_factory=_unset)
    """The shared model's, centred and whitened."""
    from_crowd_usually: float = 0.0
    usual: Windows = field(default_factory=_unset)
    """For each template, its usual distance from itself, over the size of the metric so that pools can be compared."""
    measured: Windows = field(default_factory=_unset)
    """For each template, the reach that the trial bears out."""
    housemates: Windows = field(default_factory=_unset)
    """For each template, the distance at which the other templates begin."""
    assumed: Windows = field(default_factory=_unset)
    """For each template, the least reach: any later visit differs by a little drift."""
    core: Windows = field(default_factory=_unset)
    """For each template, the distance within which a visit may refresh it."""

    @cached_property
    def trusted(self) -> NDArray[np.intp]:
        """How many of each template's examples were enrolled or confirmed. They come before its refreshed ones."""
        return np.add.reduceat(~self.refreshed, self.edges[:-1], dtype=np.intp)

    @cached_property
    def search(self) -> Search:
        return Search.of(self.examples, self.looseness, self.edges, self.trusted)

    def reach(self, lean: float = 0) -> Windows:
        """For each template, the distance within which a visit with this lean is taken for it."""
        return np.asarray(np.maximum(np.minimum(self.measured - lean, self.housemates), self.assumed))

    def span(self, template: int) -> slice:
        return slice(self.edges[template], self.edges[template + 1])

    def whitened(self, pools: Windows) -> Windows:
        return np.asarray((pools - self.centre) @ self.whitening)

    def distances(self, windows: Windows, shared: Shared | None, *, refreshed: bool) -> Windows:
        """From all these windows to each template, with or without its refreshed examples."""
        pools = pooled(windows, self.pool)
        points = self.whitened(pools)
        distances = self.search.distances(points, refreshed=refreshed)
        if shared:
            distances += self.doubt(points, shared.encode(pools))
        return np.asarray(distances.sum(axis=0) / len(pools))

    def doubt(self, points: Windows, encoded: Windows) -> Windows:
        """Points by templates: what the shared model adds to a distance. It is bounded, whatever the model."""
        crowded = (self.from_crowd_usually - self.from_crowd(points)).clip(-1, 1)
        return np.asarray(ENCODER * (1 - encoded @ self.directions.T) + CROWD * crowded[:, None])

    def from_crowd(self, points: Windows) -> Windows:
        if not len(self.crowd):
            return np.zeros(len(points), np.float32)
        return np.asarray(np.log(squared_distances(points, self.crowd).min(axis=1)) / 2)

    def lean(self, windows: Windows, template: int) -> float:
        if len(windows) < FEWEST_WINDOWS:
            return 0
        span = self.span(template)
        return lean(self.whitened(windows), self.examples[span], self.looseness[span])

    def closest(self, windows: Windows, among: Sequence[int]) -> int:
        """The template that best explains the windows as a blend of its own examples."""
        points = self.whitened(pooled(windows, self.pool))
        return min(among, key=lambda template: float(to_blend(points, self.examples[self.span(template)]).mean()))
