"""How far a visit lies from each resident, at one pool size. Every distance is a natural logarithm."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.pooling import pooled
from hushwave_client.recognition.default.shared import Shared
from hushwave_client.recognition.default.spread import nearest, squared_distances, to_blend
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
    from_crowd_usually: float = 0.0
    reach: Windows = field(default_factory=_unset)
    """For each template, the distance within which a visit is taken for it."""
    core: Windows = field(default_factory=_unset)
    """For each template, the distance within which a visit may refresh it."""

    @cached_property
    def trusted(self) -> NDArray[np.intp]:
        """How many of each template's examples were enrolled or confirmed. They come before its refreshed ones."""
        return np.add.reduceat(~self.refreshed, self.edges[:-1], dtype=np.intp)

    def span(self, template: int) -> slice:
        return slice(self.edges[template], self.edges[template + 1])

    def whitened(self, pools: Windows) -> Windows:
        return np.asarray((pools - self.centre) @ self.whitening)

    def distances(self, windows: Windows, shared: Shared | None, hidden: NDArray[np.bool_] | None = None) -> Windows:
        """From all these windows to each template, without the hidden examples."""
        pools = pooled(windows, self.pool)
        distances = self.own(self.whitened(pools), hidden)
        if shared:
            distances += self.doubt(pools, shared)
        return np.asarray(distances.mean(axis=0))

    def own(self, points: Windows, hidden: NDArray[np.bool_] | None) -> Windows:
        """Points by templates, under the home's own metric."""
        squares = squared_distances(points, self.examples) / self.looseness
        if hidden is not None:
            np.copyto(squares, np.inf, where=hidden)
        counts = enumerate(self.trusted.tolist())
        return np.stack([nearest(squares[:, self.span(template)], count) for template, count in counts], axis=1)

    def doubt(self, pools: Windows, shared: Shared) -> Windows:
        """Pools by templates: what the shared model adds to a distance. It is bounded, whatever the model."""
        crowded = np.clip(self.from_crowd_usually - self.from_crowd(pools, shared), -1, 1)
        return np.asarray(ENCODER * (1 - shared.encode(pools) @ self.directions.T) + CROWD * crowded[:, None])

    def from_crowd(self, pools: Windows, shared: Shared) -> Windows:
        if not len(shared.crowd):
            return np.zeros(len(pools), np.float32)
        squares = squared_distances(self.whitened(pools), self.whitened(shared.crowd))
        return np.asarray(np.log(squares.min(axis=1)) / 2)

    def closest(self, windows: Windows, among: Sequence[int]) -> int:
        """The template that best explains the windows as a blend of its own examples."""
        points = self.whitened(pooled(windows, self.pool))
        return min(among, key=lambda template: float(to_blend(points, self.examples[self.span(template)]).mean()))
