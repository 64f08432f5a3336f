"""The shared network, and how a flat model maps onto it."""

from functools import cache
from typing import Any

import numpy as np

from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Plan, Stage, Vector

HIDDEN, CODE = 64, 16


def plan(width: int) -> Plan:
    return Plan((Stage(30, 0, (width + CODE) * HIDDEN, "adam", sample_rate=0.5, learning_rate=0.02),))


@cache
def _start(width: int) -> Vector:
    return (Chance(derive(b"public", "encoder")).normal((width + CODE) * HIDDEN) / HIDDEN**0.5).astype(np.float32)


def layers(model: Vector, width: int) -> tuple[Vector, Vector]:
    weights = _start(width) + model
    return weights[: width * HIDDEN].reshape(width, HIDDEN), weights[width * HIDDEN :].reshape(HIDDEN, CODE)


def forward(first: Any, second: Any, inputs: Any) -> tuple[Any, Any, Any]:
    """Runs on numpy arrays and torch tensors alike."""
    before = inputs @ first
    hidden = before * (before > 0)
    return before, hidden, hidden @ second
