"""A home's part in training the default recipe's shared model."""

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.pooling import POOLS, pooled, thinned
from hushwave_client.recognition.default.shared import (
    CENTRE,
    CROWD,
    GAIN,
    Shared,
    centre_sum,
    code_of,
    crowd_sum,
    forward,
    unit,
)
from hushwave_client.recognition.recipe import Enrollment, Windows
from hushwave_common.plan import Vector

POOLS_PER_TAKE = 4


class EncoderLearner:
    """Pulls each take to its resident's secret code, which stands in for both of RFBP-Net's losses.

    A take's term is the mean of its pools' terms, each of length 1 at most. Nothing in it depends on another take.
    """

    def __init__(self, enrollment: Enrollment) -> None:
        codes = {
            name: code_of(enrollment.secret, enrollment.id_of(name))
            for name in {take.person for take in enrollment.takes}
        }
        pools = [thinned(pooled(take.windows, POOLS[-1]), POOLS_PER_TAKE) for take in enrollment.takes]
        counts = np.array([len(each) for each in pools])
        self._pools = np.concatenate(pools)
        self._take_of = np.arange(len(pools)).repeat(counts)
        self._shares = (1 / counts).astype(np.float32)
        self._codes = np.array([codes[take.person] for take in enrollment.takes])
        self._scaled: tuple[Vector, Windows] | None = None

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        rows = np.isin(self._take_of, chosen, kind="table")
        takes = self._take_of[rows]
        if stage == CENTRE:
            return centre_sum(self._pools[rows], self._shares[takes])
        shared = Shared.of(model, self._pools.shape[1])
        if stage == CROWD:
            return crowd_sum(self._pools[rows] - shared.centre, self._shares[takes])
        inputs = self._inputs(shared)
        return _clipped_pull(shared, inputs if rows.all() else inputs[rows], self._codes[takes], self._shares[takes])

    def _inputs(self, shared: Shared) -> Windows:
        """Kept for as long as the centre stays, which is for the rest of a run."""
        if self._scaled is None or not np.array_equal(self._scaled[0], shared.centre):
            self._scaled = shared.centre, shared.inputs(self._pools)
        return self._scaled[1]


def _clipped_pull(shared: Shared, inputs: Windows, codes: Vector, shares: Vector) -> Vector:
    """One row's gradient for a layer is the outer product of what enters the layer and the pull on what leaves it.

    So its length is the product of two lengths, and no row's gradient is ever formed. The two pulls are written out,
    because loading torch for them would triple the trainer's memory. A test holds them against torch's.
    """
    hidden, outputs = forward(inputs, shared.first, shared.second)
    points = unit(outputs)
    last_pull = 2 * (codes - points * np.vecdot(points, codes)[:, None])  # raises the cosine to the code
    first_pull = last_pull @ (GAIN * shared.second.T)
    first_pull *= hidden > 0
    layers = [(inputs, first_pull), (hidden, last_pull)]
    lengths = np.sqrt(sum(np.vecdot(given, given) * np.vecdot(pull, pull) for given, pull in layers))
    for _, pull in layers:
        pull *= (shares / lengths.clip(min=1))[:, None]
    return np.concatenate([(given.T @ pull).ravel() for given, pull in layers])
