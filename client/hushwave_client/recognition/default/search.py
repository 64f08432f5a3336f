"""The nearest examples of all templates at once, laid out so that a verdict takes one product of matrices."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.spread import NEIGHBOURS, TINY, neighbours
from hushwave_client.recognition.recipe import Windows

FAR = 1e30
"""The squared distance of a place that holds no example."""
FEW_POINTS = 4
"""So few are multiplied one by one, which is twice as quick in a large gallery."""


@dataclass(frozen=True)
class Search:
    """Every template has as many places as the largest has examples."""

    columns: Windows
    """For each place, (-2e, 1, e·e) over its looseness. With (p, p·p, 1) that gives the squared distance from p."""
    shares: Windows
    """Templates by their nearest few, in order: how much each logarithm counts."""
    trusted: NDArray[np.bool_]
    """Templates by places: whether it holds an enrolled or confirmed example."""

    @classmethod
    def of(cls, examples: Windows, looseness: Windows, edges: NDArray[np.intp], trusted: NDArray[np.intp]) -> Self:
        places, numbers = max(NEIGHBOURS, np.diff(edges).max()), examples.shape[1] + 2
        columns = np.zeros((numbers, len(trusted), places), np.float32)
        columns[-1] = FAR
        for template, (first, end) in enumerate(pairwise(edges)):
            own = examples[first:end]
            terms = np.vstack([-2 * own.T, np.ones(len(own)), np.vecdot(own, own)])
            columns[:, template, : len(own)] = terms / looseness[first:end]
        counts = np.array([[neighbours(count)] for count in trusted])
        shares = (np.arange(NEIGHBOURS) < counts) / (2 * counts)
        return cls(columns.reshape(numbers, -1), shares.astype(np.float32), np.arange(places) < trusted[:, None])

    def distances(self, points: Windows, *, refreshed: bool) -> Windows:
        """Points by templates: the mean logarithm of the distances to the nearest few examples."""
        rows = np.ones((len(points), len(self.columns)), np.float32)
        rows[:, :-2], rows[:, -2] = points, np.vecdot(points, points)
        products = (rows[:, None] if len(rows) <= FEW_POINTS else rows) @ self.columns
        squares = products.reshape(len(points), *self.trusted.shape)
        if not refreshed:
            squares[:, ~self.trusted] = FAR
        squares.partition(NEIGHBOURS - 1)
        least = np.sort(np.maximum(squares[..., :NEIGHBOURS], TINY))
        return np.asarray(np.vecdot(np.log(least), self.shares))
