"""RFBP-Net's encoder in the linear case, as verdicts use it: without torch.

    embedding(x) = unit([(x − centre) · weights, offset])

The shared model holds the summed gradients of network.py's three losses. For a linear network they determine the
weights in closed form, so a run takes one round for each.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from math import isqrt
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hushwave_common.plan import Plan, Stage, Vector

Matrix = NDArray[np.floating[Any]]

CENTRE, WHITENING, HEAD = range(3)
"""The stages of a run."""
CODE = 64
"""The outputs of the identity head, and the length of a released feature."""
USUAL_VALUE = 0.25
"""About how large a feature is."""
RIDGE = 0.03
"""Directions that vary by less than this share of the mean variance are stretched no further."""
HOME_RIDGE = 3.0
"""The same for a home's layer on top of precise shared ones, which so corrects only what varies most in this room."""
OFFSET = 0.02
"""Well within this of the centre, embeddings differ as features do. Well beyond it, only their direction counts."""
LARGEST = 1e9
"""No training gives a model such numbers, and they could overflow."""


def plan(width: int) -> Plan:
    return Plan(
        (
            Stage(1, 0, width + 1, "sum", noise=3.0),
            Stage(1, width + 1, width**2, "sum"),
            Stage(1, width + 1 + width**2, width * CODE, "sum", noise=2.0),
        )
    )


def width_of(model: Vector) -> int:
    """The number of features whose plan has the model's size, or else the next fewer."""
    return (isqrt((CODE + 1) ** 2 + 4 * (len(model) - 1)) - CODE - 1) // 2


def usable(model: Vector) -> bool:
    return len(model) > 1 and len(model) == plan(width_of(model)).size and bool((np.abs(model) < LARGEST).all())


@dataclass(frozen=True)
class SharedLayers:
    """What homes learn together."""

    centre: Matrix
    """The features of people in general."""
    whitening: Matrix
    """Shrinks the directions in which recordings differ most, which are those of movements and days."""
    head: Matrix
    """From whitened features to residents' codes. It brings back the directions in which people differ."""
    precision: float
    """The signal of the recordings behind it over the noise that protects them, counted up to 1."""

    @classmethod
    def of(cls, model: Vector, width: int) -> Self:
        """For the first `width` features, so that a model also serves takes of an older version."""
        full = width_of(model)
        total, scatter, head = (model[stage.span].astype(np.float64) for stage in plan(full).stages)
        centre = total[:-1] * USUAL_VALUE * full**0.5 / max(1.0, total[-1])
        scatter, head = scatter.reshape(full, full), head.reshape(full, CODE)
        noise = float(np.linalg.norm(scatter - scatter.T, 2)) / 2  # the true sum is symmetric
        scatter = (scatter + scatter.T) / 2
        whole, part = (whitening(scatter[:size, :size], RIDGE, noise / 2) for size in (full, width))
        head = part @ np.linalg.solve(whole, head)[:width]
        head /= max(float(np.linalg.norm(head, 2)), 1e-12)
        return cls(centre[:width], part, head, float(np.clip(np.trace(scatter) / full / max(noise, 1e-12), 0, 1)))

    @property
    def precise(self) -> bool:
        return self.precision == 1

    @cached_property
    def weights(self) -> Matrix:
        """Square, with the same distances as the whitened features and the head's output side by side."""
        return np.asarray(self.whitening @ np.linalg.cholesky(np.eye(len(self.head)) + self.head @ self.head.T))


@dataclass(frozen=True)
class Encoder:
    centre: Matrix
    weights: Matrix
    radius: Matrix
    """The usual length before normalising. It keeps distances in the features' units, whatever the centre."""

    @classmethod
    def fit(cls, residents: Sequence[Matrix], shared: SharedLayers | None) -> Self:
        """From each resident's windows: a last layer that shrinks the directions in which they differ from themselves.

        It minimises the pull of RFBP-Net's contrastive loss among all linear layers of the same determinant.
        """
        width = residents[0].shape[1]
        seen = [windows for windows in residents if len(windows)] or [np.zeros((1, width))]
        everyone = np.concatenate(seen, dtype=np.float64)
        centre, weights = (shared.centre, shared.weights) if shared else (everyone.mean(axis=0), np.eye(width))
        within = sum((apart := windows - windows.mean(axis=0)).T @ apart for windows in seen)
        ridge = max(RIDGE, HOME_RIDGE * shared.precision**2) if shared else RIDGE  # noise does none of the home's work
        weights = weights @ whitening(weights.T @ within @ weights, ridge)
        weights *= width**0.5 / np.linalg.norm(weights)
        return cls(centre, weights, np.asarray(np.sqrt(np.mean(((everyone - centre) @ weights) ** 2) + OFFSET**2)))

    def embed(self, features: Matrix) -> Matrix:
        """Of length 1. Columns that a newer version of the features has appended are left out."""
        width = len(self.centre)
        outputs = np.full((len(features), width + 1), OFFSET * width**0.5)
        outputs[:, :-1] = (features[:, :width] - self.centre) @ self.weights
        return unit(outputs)


def whitening(scatter: Matrix, ridge: float, noise: float = 0) -> Matrix:
    """The inverse square root, up to a factor. Variances below the noise cannot be told apart, and count as equal."""
    variances, directions = np.linalg.eigh(scatter)
    variances = variances.clip(min=noise)
    variances += ridge * variances.mean() + 1e-30
    return np.asarray(directions * np.sqrt(variances.min() / variances) @ directions.T)


def unit(vectors: Matrix) -> Matrix:
    return np.asarray(vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None])
