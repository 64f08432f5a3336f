"""Training set construction: the paper's Algorithm 1."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

DIFFERENT_PEOPLE = -1


@dataclass(frozen=True)
class Pairs:
    members: NDArray[np.intp]
    """Pairs by 2: places among the samples."""
    identity: NDArray[np.intp]
    """The person's number where one person does two activities (similarity label 0), else DIFFERENT_PEOPLE (1)."""


def draw_pairs(person: NDArray[np.str_], activity: NDArray[np.str_], count: int, random: np.random.Generator) -> Pairs:
    """Uniform over the pairs that Algorithm 1 keeps. Where it would keep none, and so never end, there are none.

    A sample without an activity label meets whichever condition on activity its pair has to meet.
    """
    who = np.unique(person, return_inverse=True)[1]
    activities, what = np.unique(activity, return_inverse=True)
    kinds, kind, sizes = np.unique(np.stack([who, what], axis=1), axis=0, return_inverse=True, return_counts=True)
    same_person, same_activity = (column[:, None] == column for column in kinds.T)
    unlabelled = activities[kinds[:, 1]] == ""
    kept = (same_person != same_activity) | unlabelled[:, None] | unlabelled
    weights = (kept * np.outer(sizes, sizes)).ravel()
    if not weights.any():
        return Pairs(np.empty((0, 2), np.intp), np.empty(0, np.intp))

    luck = random.random((count, 3))  # row by row, so that fewer pairs are the first of more
    kind_pair = np.searchsorted(np.cumsum(weights), luck[:, 0] * weights.sum(), "right")
    chosen = np.stack(np.divmod(kind_pair, len(kinds)), axis=1)
    within = (luck[:, 1:] * sizes[chosen]).astype(np.intp)
    members = np.argsort(kind, kind="stable")[(np.cumsum(sizes) - sizes)[chosen] + within]
    first, second = who[members].T
    return Pairs(members, np.where(first == second, first, DIFFERENT_PEOPLE))
