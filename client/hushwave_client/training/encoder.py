"""A home's part in training the default recipe's encoder."""

import numpy as np
import torch
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import CENTRING, Encoder, centring_terms, code_of, forward, unit
from hushwave_client.recognition.default.pooling import POOLS, pooled, thinned
from hushwave_client.recognition.recipe import Enrollment
from hushwave_common.plan import Vector

POOLS_PER_TAKE = 4


class EncoderLearner:
    """Pulls each take to its resident's secret code, which stands in for both of RFBP-Net's losses.

    A take's term is the mean of its pools' terms, each clipped to length 1. Nothing in it depends on another take.
    """

    def __init__(self, enrollment: Enrollment) -> None:
        codes = {name: code_of(enrollment.secret, name) for name in {take.person for take in enrollment.takes}}
        self._codes = np.array([codes[take.person] for take in enrollment.takes])
        self._pools = [thinned(pooled(take.windows, POOLS[-1]), POOLS_PER_TAKE) for take in enrollment.takes]

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        pools = [self._pools[place] for place in chosen]
        counts = np.array([len(take) for take in pools])
        windows, shares = np.concatenate(pools), np.repeat(1 / counts, counts).astype(np.float32)
        if stage == CENTRING:
            return np.asarray(shares @ centring_terms(windows))
        return _clipped_pull(
            Encoder.of(model, windows.shape[1]), windows, self._codes[chosen].repeat(counts, 0), shares
        )


def _clipped_pull(encoder: Encoder, windows: Vector, codes: Vector, shares: Vector) -> Vector:
    """One row's gradient for a layer is the outer product of what enters the layer and the pull on what leaves it.

    So its length is the product of two lengths, and no row's gradient is ever formed.
    """
    inputs = torch.from_numpy(encoder.inputs(windows)).requires_grad_()
    drive, hidden, outputs = forward(inputs, torch.from_numpy(encoder.first), torch.from_numpy(encoder.second))
    points = unit(outputs.detach().numpy())
    turn = 2 * (codes - points * (points * codes).sum(axis=1, keepdims=True))  # raises the cosine to the code
    last = torch.from_numpy(turn)
    layers = [(inputs.detach(), torch.autograd.grad(outputs, drive, last)[0]), (hidden.detach(), last)]
    lengths = torch.hypot(*(given.norm(dim=1) * pull.norm(dim=1) for given, pull in layers))
    weights = (torch.from_numpy(shares) / lengths.clamp(min=1))[:, None]
    return torch.cat([((given * weights).T @ pull).ravel() for given, pull in layers]).numpy()
