"""A home's part in training the default recipe's shared model."""

import numpy as np
import torch
from numpy.typing import NDArray

from hushwave_client.recognition.default.pooling import POOLS, pooled, thinned
from hushwave_client.recognition.default.shared import CENTRE, CROWD, Shared, centre_sum, code_of, crowd_sum, forward
from hushwave_client.recognition.recipe import Enrollment, Windows
from hushwave_common.plan import Vector

POOLS_PER_TAKE = 4


class EncoderLearner:
    """Pulls each take to its resident's secret code, which stands in for both of RFBP-Net's losses.

    A take's term is the mean of its pools' terms, each of length 1 at most. Nothing in it depends on another take.
    """

    def __init__(self, enrollment: Enrollment) -> None:
        codes = {name: code_of(enrollment.secret, name) for name in {take.person for take in enrollment.takes}}
        self._codes = np.array([codes[take.person] for take in enrollment.takes])
        self._pools = [thinned(pooled(take.windows, POOLS[-1]), POOLS_PER_TAKE) for take in enrollment.takes]

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        pools = [self._pools[place] for place in chosen]
        counts = np.array([len(take) for take in pools])
        windows, shares = np.concatenate(pools), np.repeat(1 / counts, counts).astype(np.float32)
        if stage == CENTRE:
            return centre_sum(windows, shares)
        shared = Shared.of(model, windows.shape[1])
        if stage == CROWD:
            return crowd_sum(windows - shared.centre, shares)
        return _clipped_pull(shared, windows, self._codes[chosen].repeat(counts, axis=0), shares)


def _clipped_pull(shared: Shared, windows: Windows, codes: Vector, shares: Vector) -> Vector:
    """One row's gradient for a layer is the outer product of what enters the layer and the pull on what leaves it.

    So its length is the product of two lengths, and no row's gradient is ever formed.
    """
    inputs = torch.from_numpy(shared.inputs(windows)).requires_grad_()
    drive, hidden, outputs = forward(inputs, torch.from_numpy(shared.first), torch.from_numpy(shared.second))
    points, goals = torch.nn.functional.normalize(outputs.detach()), torch.from_numpy(codes)
    turn = 2 * (goals - points * (points * goals).sum(dim=1, keepdim=True))  # raises the cosine to the code
    layers = [(inputs.detach(), torch.autograd.grad(outputs, drive, turn)[0]), (hidden.detach(), turn)]
    lengths = torch.hypot(*(given.norm(dim=1) * pull.norm(dim=1) for given, pull in layers))
    weights = (torch.from_numpy(shares) / lengths.clamp(min=1))[:, None]
    return torch.cat([((given * weights).T @ pull).ravel() for given, pull in layers]).numpy()
