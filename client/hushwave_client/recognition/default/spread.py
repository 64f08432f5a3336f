"""How far apart one resident's own examples lie, and the metric in which that matters least."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.recipe import Windows

NEIGHBOURS = 3
"""A distance is a mean over this many nearest examples."""
BLENDED, STIFFNESS = 32, 0.15
"""How many examples make a blend, and how much it is kept from straying beyond them."""
APART = 8
"""Examples this close in time are too alike to stand in for a later visit."""
SLIGHT, SLIGHT_PER_NUMBER = 0.1, 0.05
"""Directions that vary by less than this share of the mean variance are kept. It rises as examples get scarce."""
SPACING_LIMITS, SPACING_POWER = (0.25, 4.0), 0.6
"""How far an example's reach follows the spacing of the examples around it."""
TINY = 1e-10
"""No squared distance is less, so that each has a logarithm."""


def squared_distances(these: Windows, those: Windows) -> Windows:
    squares = these @ those.T
    squares *= -2
    squares += np.vecdot(those, those)
    squares += np.vecdot(these, these)[:, None]
    np.maximum(squares, TINY, out=squares)
    return squares


def close_in_time(places: NDArray[np.intp], count: int) -> NDArray[np.bool_]:
    """For some of a resident's `count` examples, those that each may not be compared with. Itself is one."""
    apart, others = min(APART, count // 5), np.arange(count)
    return np.asarray((others >= places[:, None] - apart) & (others <= places[:, None] + apart))


def neighbours(examples: int) -> int:
    """Of few examples only the nearest counts."""
    return min(NEIGHBOURS, max(1, examples // 4))


def nearest(squares: Windows, examples: int) -> Windows:
    """For each row, the mean logarithm of its few smallest distances."""
    count = neighbours(examples)
    return np.asarray(np.log(np.partition(squares, count - 1, axis=1)[:, :count]).mean(axis=1) / 2)


def to_blend(points: Windows, examples: Windows) -> Windows:
    """The logarithm of each point's distance to the best weighted mean of its nearest examples.

    With the offsets' Gram matrix G, the least wᵀGw for weights that add up to 1 is 1 / sum(G⁻¹).
    """
    count = min(BLENDED, len(examples))
    near = np.argpartition(squared_distances(points, examples), count - 1, axis=1)[:, :count]
    offsets = (examples[near] - points[:, None]).astype(np.float64)
    gram = offsets @ offsets.transpose(0, 2, 1)
    diagonal = np.einsum("pii->pi", gram)  # a view
    diagonal += STIFFNESS * diagonal + 1e-12
    return np.asarray(-np.log(np.linalg.solve(gram, np.ones(count)).sum(axis=1)) / 2, np.float32)


def whitening(residents: Sequence[Windows]) -> Windows:
    """A matrix that shrinks the directions in which a resident differs from themselves, and keeps the others."""
    width = residents[0].shape[1]
    steps = [_steps(examples) for examples in residents if len(examples) > 1]
    if not steps:
        return np.eye(width, dtype=np.float32)
    scatter = sum(step.T @ step for step in steps)
    variances, directions = np.linalg.eigh(np.asarray(scatter, np.float64))
    slight = (SLIGHT + SLIGHT_PER_NUMBER * width / sum(map(len, residents))) * variances.mean()
    return np.asarray(directions / np.sqrt(1 + variances.clip(0) / max(slight, 1e-12)), np.float32)


def looseness(residents: Sequence[Windows]) -> list[Windows]:
    """What each example's squared distances are divided by: more for lively movements, less for standing still."""
    spacings = [nearest(_held_out(examples), len(examples)) for examples in residents]
    known = np.concatenate(spacings)
    usual = np.median(known[np.isfinite(known)]) if np.isfinite(known).any() else 0
    relative = (np.exp(np.nan_to_num(spacing - usual, posinf=0)) for spacing in spacings)  # a lone example has none
    return [spacing.clip(*SPACING_LIMITS) ** (2 * SPACING_POWER) for spacing in relative]


def _held_out(examples: Windows) -> Windows:
    squares = squared_distances(examples, examples)
    np.copyto(squares, np.inf, where=close_in_time(np.arange(len(examples)), len(examples)))
    return squares


def _steps(examples: Windows) -> Windows:
    """From each example to its nearest ones at other times, which mostly show the same movement."""
    count = min(NEIGHBOURS, len(examples) // 2)
    others = np.argpartition(_held_out(examples), count - 1, axis=1)[:, :count]
    return np.asarray(examples[others] - examples[:, None]).reshape(-1, examples.shape[1])
