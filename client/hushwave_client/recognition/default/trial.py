"""A rehearsal of later visits: enrolled examples, each judged as if its part of the enrollment had never been made."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.pooling import thinned
from hushwave_client.recognition.default.spread import APART, close_in_time, whitening
from hushwave_client.recognition.recipe import Windows

TRIED = 1024
"""About how many examples are judged."""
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
    hidden: NDArray[np.bool_]
    """The examples that it may not be compared with."""

    @classmethod
    def of(cls, matcher: Matcher, residents: int) -> Self:
        trusted = matcher.trusted
        places = [thinned(np.arange(count), max(32, TRIED // max(4, len(trusted)))) for count in trusted]
        owner = np.repeat(np.arange(len(trusted)), [len(chosen) for chosen in places])
        hidden = np.tile(matcher.refreshed, (len(owner), 1))
        for template, (first, count, chosen) in enumerate(zip(matcher.edges, trusted, places, strict=False)):
            hidden[owner == template, first : first + count] = close_in_time(count)[chosen]
        place = np.concatenate(places)
        fold = np.concatenate([_folds(count)[chosen] for count, chosen in zip(trusted, places, strict=True)])
        return cls(residents, owner, matcher.edges[owner] + place, fold, 2 * place + 1 >= trusted[owner], hidden)

    def own_distances(self, matcher: Matcher, centred: Windows) -> Windows:
        """Each fold under a metric made without it. A metric flatters the very examples that it was made from."""
        spans = list(zip(matcher.edges, matcher.trusted[: self.residents], strict=False))
        residents = [centred[first : first + count] for first, count in spans]
        distances = np.empty((len(self.row), len(matcher.trusted)), np.float32)
        for fold in np.unique(self.fold):
            points = centred @ whitening([rows[_folds(len(rows)) != fold] for rows in residents])
            now = self.fold == fold
            distances[now] = replace(matcher, examples=points).own(points[self.row[now]], self.hidden[now])
        return distances

    def to_owner(self, distances: Windows) -> Windows:
        return distances[np.arange(len(self.owner)), self.owner]


def _folds(count: int) -> NDArray[np.intp]:
    """Stretches of consecutive examples, dealt out in turn."""
    return np.arange(count) * max(FOLDS, count // APART) // count % FOLDS
