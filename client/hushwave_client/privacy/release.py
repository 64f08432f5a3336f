"""The feature vector that a provider receives. The agent and the lab's audit both call this."""

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.recipe import Gallery, Windows
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Vector


def release(gallery: Gallery, windows: Windows, provider_secret: bytes, chance: Chance) -> Vector:
    """The gallery's features, turned so that one provider's coordinates mean nothing to another.

    Distances are kept, so the turn hides nothing from the provider itself: that is the work of `Gallery.features`.
    """
    features = gallery.features(windows, chance)
    return (_rotation(provider_secret, len(features)) @ features).astype(np.float32)


@lru_cache(maxsize=16)
def _rotation(secret: bytes, size: int) -> NDArray[np.float64]:
    """Uniform over all orthogonal matrices. The signs make the factors unique, whichever LAPACK finds them."""
    turn, triangle = np.linalg.qr(Chance(derive(secret, "rotation")).normal(size * size).reshape(size, size))
    return np.asarray(turn * np.sign(np.diag(triangle)))
