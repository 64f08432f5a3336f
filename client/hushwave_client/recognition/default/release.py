"""The vector that a provider may be given: a template, a clipped residual and noise."""

import numpy as np

from hushwave_common.chance import Chance
from hushwave_common.plan import Vector

CLIP = 0.01
"""The longest residual. Templates have length 1."""
NOISE = 0.1
"""For each number. Two visits by one resident differ by at most 2 × CLIP / NOISE standard deviations."""


def release(template: Vector, residual: Vector, chance: Chance) -> Vector:
    """The residual is folded to the template's size."""
    folded = np.bincount(np.arange(len(residual)) % len(template), residual, len(template))
    clipped = folded / max(1.0, float(np.linalg.norm(folded)) / CLIP)
    return (template + clipped + NOISE * chance.normal(len(template))).astype(np.float32)
