"""How far an embedding lies from each template."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import Encoder, Matrix, unit

SHARPNESS, LEAST_SHARPNESS = 10, 4
"""An exemplar's weight falls with this power of its distance. It is less for a visit that spans many movements."""
TINY, FAR = 1e-14, 1e30
"""The least squared distance, so that each has a logarithm, and that of an exemplar which is left out."""


@dataclass(frozen=True)
class Scorer:
    encoder: Encoder
    exemplars: Matrix
    """Embedded, one template after another."""
    edges: NDArray[np.intp]
    """Where each template's exemplars begin, and where the last one's end."""

    @classmethod
    def of(cls, encoder: Encoder, templates: Sequence[Matrix]) -> Self:
        return cls(encoder, encoder.embed(np.concatenate(templates)), np.cumsum([0, *map(len, templates)]))

    def distances(self, features: Matrix, without: NDArray[np.bool_] | None = None, span: float = 1) -> Matrix:
        """Rows by templates: the logarithm of the distance to an inverse-distance-weighted mean of the exemplars.

        That mean is the nearest exemplar for a movement that was enrolled, and nears the mean of all for a new one.
        `span` is how many times as long as a usual exemplar the rows were recorded.
        """
        embeddings = self.encoder.embed(features)
        squares = np.maximum(2 - 2 * embeddings @ self.exemplars.T, TINY)
        if without is not None:
            squares = np.where(without, FAR, squares)
        nearest = np.minimum.reduceat(squares, self.edges[:-1], axis=1)
        sharpness = max(LEAST_SHARPNESS, SHARPNESS / max(1, span))
        weights = (nearest.repeat(np.diff(self.edges), axis=1) / squares) ** (sharpness / 2)
        means = np.array([weights[:, first:end] @ self.exemplars[first:end] for first, end in pairwise(self.edges)])
        apart = unit(means) - embeddings
        distances = np.log(np.vecdot(apart, apart).T * self.encoder.radius**2 + TINY) / 2
        return np.where(nearest < FAR, distances, np.inf)
