"""How far an embedding lies from each template."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import Encoder, Matrix, unit

SHARPNESS = 10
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

    def distances(self, embeddings: Matrix, without: NDArray[np.bool_] | None = None) -> Matrix:
        """Rows by templates: the logarithm of the distance to an inverse-distance-weighted mean of the exemplars.

        That mean is the nearest exemplar for a movement that was enrolled, and nears the mean of all for a new one.
        A row may be the mean of several embeddings. Its squared length is then their mean cosine with each other.
        """
        agreement, embeddings = np.vecdot(embeddings, embeddings)[:, None], unit(embeddings)
        squares = np.maximum(2 - 2 * embeddings @ self.exemplars.T, TINY)
        if without is not None:
            squares = np.where(without, FAR, squares)
        nearest = np.minimum.reduceat(squares, self.edges[:-1], axis=1)
        weights = (nearest.repeat(np.diff(self.edges), axis=1) / squares) ** (SHARPNESS * agreement**2 / 2)
        weights *= squares < FAR  # at a power near 0, distance alone leaves nothing out
        means = np.array([weights[:, first:end] @ self.exemplars[first:end] for first, end in pairwise(self.edges)])
        apart = unit(means) - embeddings
        distances = np.log(np.vecdot(apart, apart).T * self.encoder.radius**2 + TINY) / 2
        return np.where(nearest < FAR, distances, np.inf)
