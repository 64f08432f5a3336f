"""The vector that a provider may be given: a resident's code, a clipped residual and noise."""

import numpy as np

from hushwave_client.recognition.default.encoder import CODE, unit
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Vector

CLIP = 0.01
"""The longest residual. Codes have length 1."""
NOISE = 0.1
"""For each number. Two visits by one resident differ by at most 2 × CLIP / NOISE standard deviations."""


def code_of(secret: bytes, person: str) -> Vector:
    """A random direction that stands for a resident. Any two are nearly at right angles."""
    return unit(Chance(derive(secret, "code", person)).normal(CODE)).astype(np.float32)


def release(code: Vector, residual: Vector, chance: Chance) -> Vector:
    """The residual is folded to the code's size."""
    folded = np.bincount(np.arange(len(residual)) % len(code), residual, len(code))
    clipped = folded / max(1.0, float(np.linalg.norm(folded)) / CLIP)
    return (code + clipped + NOISE * chance.normal(len(code))).astype(np.float32)
