"""How far a visit lies from each resident, at one pool size. Every distance is a natural logarithm."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import Encoder
from hushwave_client.recognition.default.pooling import pooled
from hushwave_client.recognition.default.spread import nearest, squared_distances
from hushwave_client.recognition.recipe import Windows

SHARED = 0.15
"""The shared encoder's part in a distance. The rest is the home's own metric."""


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
    encoded: Windows
    """The examples through the shared encoder, if there is one."""
    offset: float
    """Brings the encoder's distances to the scale of the home's own."""
    reach: Windows
    """For each template, the distance within which a visit is taken for it."""

    @property
    def trusted(self) -> NDArray[np.intp]:
        """How many of each template's examples were enrolled or confirmed. They come before its refreshed ones."""
        return np.add.reduceat(~self.refreshed, self.edges[:-1], dtype=np.intp)

    def distances(self, windows: Windows, encoder: Encoder | None, hidden: NDArray[np.bool_] | None = None) -> Windows:
        """From all these windows to each template."""
        pools = pooled(windows, self.pool)
        distances = self.own((pools - self.centre) @ self.whitening, hidden)
        if encoder:
            distances = self.blend(distances, self.shared(encoder.encode(pools), hidden))
        return np.asarray(distances.mean(axis=0))

    def own(self, points: Windows, hidden: NDArray[np.bool_] | None) -> Windows:
        return self._by_template(squared_distances(points, self.examples) / self.looseness, hidden)

    def shared(self, points: Windows, hidden: NDArray[np.bool_] | None) -> Windows:
        return self._by_template(squared_distances(points, self.encoded), hidden)

    def blend(self, own: Windows, shared: Windows) -> Windows:
        return np.asarray((1 - SHARED) * own + SHARED * (shared + self.offset))

    def _by_template(self, squares: Windows, hidden: NDArray[np.bool_] | None) -> Windows:
        if hidden is not None:
            np.copyto(squares, np.inf, where=hidden)
        templates = zip(pairwise(self.edges.tolist()), self.trusted.tolist(), strict=True)
        return np.stack([nearest(squares[:, first:end], count) for (first, end), count in templates], axis=1)
