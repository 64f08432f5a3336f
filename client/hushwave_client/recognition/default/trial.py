"""A rehearsal of later visits: enrolled examples, each judged as if its part of the enrollment had never been made."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.pooling import thinned
from hushwave_client.recognition.default.spread import APART, close_in_time, nearest, squared_distances, whitening
from hushwave_client.recognition.recipe import Windows

TRIED, FEWEST_TRIED = 1024, 32
"""About how many examples are judged, and the fewest of each template."""
FOLDS = 4


@dataclass(frozen=True)
class Trial:
    """One row for each example that is judged."""

    residents: int
    owner: NDArray[np.intp]
    row: NDArray[np.intp]
    """Its place among the matcher's examples."""
    fold: NDArray[np.intp]
    later: NDArray[np.bool_]
    """Whether it is from the later half of its owner's."""
    crossed: NDArray[np.bool_]
    """Whether it is measured from the other templates too. Of very many residents, only a sample is."""

    @classmethod
    def of(cls, matcher: Matcher, residents: int) -> Self:
        trusted = matcher.trusted
        places = [thinned(np.arange(count), max(FEWEST_TRIED, TRIED // max(4, len(trusted)))) for count in trusted]
        owner = np.repeat(np.arange(len(trusted)), [len(chosen) for chosen in places])
        place = np.concatenate(places)
        fold = np.concatenate([_folds(count)[chosen] for count, chosen in zip(trusted, places, strict=True)])
        later, crossed = 2 * place + 1 >= trusted[owner], np.zeros(len(owner), np.bool_)
        crossed[thinned(np.arange(len(owner)), TRIED)] = True
        return cls(residents, owner, matcher.edges[owner] + place, fold, later, crossed)

    def own_distances(self, matcher: Matcher, centred: Windows) -> Windows:
        """Each fold under a metric made without it. A metric flatters the very examples that it was made from."""
        spans = [slice(first, first + count) for first, count in zip(matcher.edges, matcher.trusted, strict=False)]
        residents = [centred[span] for span in spans[: self.residents]]
        distances = np.full((len(self.row), len(spans)), np.inf, np.float32)
        for fold in np.unique(self.fold):
            points = centred @ whitening([rows[_folds(len(rows)) != fold] for rows in residents])
            for template, span in enumerate(spans):
                now = (self.fold == fold) & (self.crossed | (self.owner == template))
                row, own, count = self.row[now], self.owner[now] == template, span.stop - span.start
                squares = squared_distances(points[row], points[span]) / matcher.looseness[span]
                squares[own] = np.where(close_in_time(row[own] - span.start, count), np.inf, squares[own])
                distances[now, template] = nearest(squares, count)
        return distances

    def to_owner(self, distances: Windows) -> Windows:
        return distances[np.arange(len(self.owner)), self.owner]


def _folds(count: int) -> NDArray[np.intp]:
    """Stretches of consecutive examples, dealt out in turn."""
    return np.arange(count) * max(FOLDS, count // APART) // count % FOLDS
