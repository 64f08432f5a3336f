"""What homes learn together, and how the flat model holds it: a centre, a crowd and an encoder's weights."""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hushwave_client.recognition.recipe import Windows
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Plan, Stage, Vector

CENTRE, CROWD, WEIGHTS = range(3)
"""The stages of a run."""
GROUPS = 16
"""The crowd is the mean description in each of this many public directions from the centre."""
HIDDEN, CODE = 128, 64
GAIN = (2.5 * HIDDEN) ** -0.5
"""Gives the hidden layer a length near 1, so that clipping favours neither layer."""
USUAL_VALUE, USUAL_SPREAD = 0.25, 0.125
"""About how large a description's numbers are, before and after centring."""
FEWEST = 10
"""A sum of less weight than this is mostly noise."""


@cache
def plan(width: int) -> Plan:
    row = width + 1
    return Plan(
        (
            Stage(1, 0, row, "sum"),
            Stage(1, row, GROUPS * row, "sum", noise=0.7),
            Stage(36, (1 + GROUPS) * row, (row + CODE) * HIDDEN, "adam", learning_rate=0.3),
        )
    )


def code_of(secret: bytes, person: str) -> Vector:
    """The point to which a resident's windows are pulled. Any two are nearly at right angles."""
    return unit(Chance(derive(secret, "code", person)).normal(CODE).astype(np.float32))


def forward(inputs: Any, first: Any, second: Any) -> tuple[Any, Any]:
    """The hidden layer and the output, from numpy arrays and torch tensors alike."""
    hidden = (inputs @ (GAIN * first)).clip(min=0)
    return hidden, hidden @ second


@dataclass(frozen=True)
class Shared:
    centre: Vector
    crowd: Windows
    """What people in general look like. Groups with too few recordings are left out."""
    first: Vector
    second: Vector

    @classmethod
    def of(cls, model: Vector, width: int) -> Self:
        """The weights are offsets from a start that everyone can compute."""
        total, groups, offsets = (model[stage.span] for stage in plan(width).stages)
        weight = max(0.0, float(total[-1]))
        centre = total[:-1] * (USUAL_VALUE * width**0.5 * weight / (weight**2 + FEWEST**2))
        groups = groups.reshape(GROUPS, -1)
        groups = groups[groups[:, -1] > 2 * FEWEST]
        crowd = centre + USUAL_SPREAD * width**0.5 * groups[:, :-1] / groups[:, -1:]
        first, second = offsets[: -HIDDEN * CODE], offsets[-HIDDEN * CODE :]
        first, second = first + _public("first", len(first)), second + 0.3 * _public("second", len(second))
        return cls(centre, crowd, first.reshape(-1, HIDDEN), second.reshape(HIDDEN, CODE))

    def inputs(self, windows: Windows) -> Windows:
        """Each is scaled by its own length, so no spread has to be learned."""
        return _extended(2 * unit(windows - self.centre), 1)

    def encode(self, windows: Windows) -> Windows:
        return unit(forward(self.inputs(windows), self.first, self.second)[1])


def centre_sum(windows: Windows, shares: Vector) -> Vector:
    return np.asarray(shares @ _terms(windows, USUAL_VALUE))


def crowd_sum(centred: Windows, shares: Vector) -> Vector:
    directions = unit(_public("crowd", GROUPS * centred.shape[1]).reshape(GROUPS, -1))
    member = (centred @ directions.T).argmax(axis=1) == np.arange(GROUPS)[:, None]
    return np.asarray((member * shares) @ _terms(centred, USUAL_SPREAD)).ravel()


def unit(vectors: Vector) -> Vector:
    return np.asarray(vectors / np.maximum(np.sqrt(np.vecdot(vectors, vectors)), 1e-12)[..., None])


def _terms(windows: Windows, usual: float) -> Windows:
    """Each of length 1. In their sum, the last number is the weight by which to divide the others."""
    return unit(_extended(windows, usual * windows.shape[1] ** 0.5))


def _extended(windows: Windows, value: float) -> Windows:
    return np.concatenate([windows, np.full((len(windows), 1), value, np.float32)], axis=1)


@cache
def _public(purpose: str, count: int) -> Vector:
    return Chance(derive(b"public", purpose)).normal(count).astype(np.float32)
