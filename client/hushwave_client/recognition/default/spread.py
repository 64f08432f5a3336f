"""How far apart one resident's own examples lie, and the metric in which that matters least."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.recipe import Windows

NEIGHBOURS = 3
APART = 8
"""Examples this close in time are too alike to stand in for a later visit."""
SHRINKAGE, SHN = 0.1, 0.05
AL = 0.6
LOOSENESS = (0.25, 4.0)


def squared_distances(these: Windows, those: Windows) -> Windows:
    squares = these @ those.T
    squares *= -2
    squares += np.einsum("ij,ij->i", those, those)
    squares += np.einsum("ij,ij->i", these, these)[:, None]
    return np.maximum(squares, 1e-10, out=squares)


def close_in_time(count: int) -> NDArray[np.bool_]:
    """For each of a resident's examples, those that it may not be compared with. Itself is one."""
    places = np.arange(count)
    return np.asarray(np.abs(places[:, None] - places) <= min(APART, count // 5))


def nearest(squares: Windows, examples: int) -> Windows:
    """For each row, the mean logarithm of its few smallest distances. Of few examples only the nearest counts."""
    count = min(NEIGHBOURS, max(1, examples // 4))
    return np.asarray(np.log(np.partition(squares, count - 1, axis=1)[:, :count]).mean(axis=1) / 2)


def whitening(residents: Sequence[Windows]) -> Windows:
    """A matrix that shrinks the directions in which a resident differs from themselves, and keeps the others."""
    width = residents[0].shape[1]
    steps = [_steps(examples) for examples in residents if len(examples) > 1]
    if not steps:
        return np.eye(width, dtype=np.float32)
    scatter = sum(step.T @ step for step in steps)
    variances, directions = np.linalg.eigh(np.asarray(scatter, np.float64))
    slight = (SHRINKAGE + SHN * width / sum(map(len, residents))) * variances.mean()
    return np.asarray(directions / np.sqrt(1 + variances.clip(0) / max(slight, 1e-12)), np.float32)


def looseness(residents: Sequence[Windows]) -> list[Windows]:
    """What each example's squared distances are divided by: more for lively movements, less for standing still."""
    if not (spacings := [nearest(_held_out(examples), len(examples)) for examples in residents if len(examples) > 1]):
        return [np.ones(1, np.float32) for _ in residents]
    usual, measured = np.median(np.concatenate(spacings)), iter(spacings)
    relative = [
        np.exp(next(measured) - usual) if len(examples) > 1 else np.ones(1, np.float32) for examples in residents
    ]
    return [spacing.clip(*LOOSENESS) ** (2 * AL) for spacing in relative]


def _held_out(examples: Windows) -> Windows:
    return np.where(close_in_time(len(examples)), np.inf, squared_distances(examples, examples))


def _steps(examples: Windows) -> Windows:
    """From each example to its nearest ones at other times, which mostly show the same movement."""
    count = min(NEIGHBOURS, len(examples) // 2)
    others = np.argpartition(_held_out(examples), count - 1, axis=1)[:, :count]
    return np.asarray(examples[others] - examples[:, None]).reshape(-1, examples.shape[1])
