"""The network that homes train together, and how a flat model maps onto it.

A model is a sum of descriptions, from which the centre of the inputs follows, and then the offsets of both layers'
weights from a start that everyone can compute.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, Self

import numpy as np

from hushwave_client.recognition.recipe import Windows
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Plan, Stage, Vector

HIDDEN, CODE = 192, 32
CENTRING = 0
"""The stage that sums descriptions. The other one trains the weights."""
USUAL_VALUE = 0.25
"""About how large a description's numbers are."""
DOUBT = 10
"""A sum of fewer recordings than this is mostly noise, and moves the centre little."""
STEPS = dict(rounds=48, sample_rate=0.5, learning_rate=0.2)


def plan(width: int) -> Plan:
    weights = (width + 1 + CODE) * HIDDEN
    return Plan(
        (
            Stage(1, 0, width + 1, "sum", noise=1.0),
            Stage(start=width + 1, size=weights, rule="adam", **STEPS),
        )
    )


def code_of(secret: bytes, person: str) -> Vector:
    """The point to which a resident's windows are pulled. Any two are nearly at right angles."""
    return unit(Chance(derive(secret, "code", person)).normal(CODE).astype(np.float32))


def centring_terms(windows: Windows) -> Windows:
    """Each of length 1. The last number of their sum is the total weight of the others."""
    return unit(_extended(windows, USUAL_VALUE * windows.shape[1] ** 0.5))


def forward(inputs: Any, first: Any, second: Any) -> tuple[Any, Any, Any]:
    """The first layer's output, the second's input and its output, from numpy arrays and torch tensors alike."""
    drive = inputs @ first
    hidden = drive * (drive > 0) / (2.5 * HIDDEN) ** 0.5
    return drive, hidden, hidden @ second


@dataclass(frozen=True)
class Encoder:
    centre: Vector
    first: Vector
    second: Vector

    @classmethod
    def of(cls, model: Vector, width: int) -> Self:
        total, weight, weights = model[:width], max(0.0, float(model[width])), _start(width) + model[width + 1 :]
        centre = total * (USUAL_VALUE * width**0.5 * weight / (weight**2 + DOUBT**2))
        first, second = weights[: -HIDDEN * CODE], weights[-HIDDEN * CODE :]
        return cls(centre, first.reshape(-1, HIDDEN), second.reshape(HIDDEN, CODE))

    def inputs(self, windows: Windows) -> Windows:
        """Each is scaled by its own length, so no spread has to be learned."""
        return _extended(2 * unit(windows - self.centre), 1)

    def encode(self, windows: Windows) -> Windows:
        return unit(forward(self.inputs(windows), self.first, self.second)[2])


def unit(vectors: Vector) -> Vector:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-12))


def _extended(windows: Windows, value: float) -> Windows:
    return np.hstack([windows, np.full((len(windows), 1), value, np.float32)])


@cache
def _start(width: int) -> Vector:
    weights = Chance(derive(b"public", "encoder")).normal((width + 1 + CODE) * HIDDEN).astype(np.float32)
    weights[-HIDDEN * CODE :] *= 0.3
    return weights
