"""RFBP-Net's encoder as a torch module, and a home's shard of its training. Only the trainer loads this."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn
from torch.nn.functional import normalize

from hushwave_client.recognition.default.encoder import (
    CENTRE,
    CODE,
    HEAD,
    USUAL_VALUE,
    WHITENING,
    SharedLayers,
    width_of,
)
from hushwave_client.recognition.default.release import code_of
from hushwave_client.recognition.recipe import Enrollment
from hushwave_common.plan import Vector


class Network(nn.Module):
    """A centre, a linear layer and an identity head, each at its starting point."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.centre = nn.Parameter(torch.zeros(width + 1, dtype=torch.float64))
        self.whitening = nn.Parameter(torch.eye(width, dtype=torch.float64))
        self.head = nn.Parameter(torch.zeros(width, CODE, dtype=torch.float64))

    def forward(self, features: Tensor) -> Tensor:
        return (features - self.centre[:-1]) @ self.whitening

    def centre_loss(self, features: Tensor) -> Tensor:
        """The distance from the centre. One more, constant, feature makes the gradient carry its own weight."""
        constant = torch.full((len(features), 1), USUAL_VALUE * features.shape[1] ** 0.5)
        return torch.linalg.vector_norm(torch.cat([features, constant], dim=1) - self.centre, dim=1).sum()  # type: ignore[no-any-return]

    def spread_loss(self, features: Tensor) -> Tensor:
        """The logarithm of an output's length, so that near and far recordings weigh the same."""
        return (self(features).square().sum(dim=1) + 1e-12).log().sum() / 2  # type: ignore[no-any-return]

    def identity_loss(self, features: Tensor, codes: Tensor) -> Tensor:
        """Pulls all of a person's movements and days to one code, and so away from other people's."""
        return (normalize(self(features)) @ self.head - codes).square().sum() / 2


class NetworkLearner:
    """A stage's update is its layer's gradient at that layer's starting point, on top of the layers before it.

    There each loss gives one take a gradient of length 1 at most, which depends on no other take.
    """

    def __init__(self, enrollment: Enrollment) -> None:
        people = {take.person for take in enrollment.takes}
        codes = {person: code_of(enrollment.secret, enrollment.id_of(person)) for person in people}
        self._features = [take.windows.mean(axis=0, dtype=np.float64) for take in enrollment.takes]
        self._codes = np.array([codes[take.person] for take in enrollment.takes], np.float64).reshape(-1, CODE)

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        """Takes of a version with too few features add nothing."""
        width = width_of(model)
        rows = [row for row in chosen if len(self._features[row]) >= width]
        features = torch.tensor(np.array([self._features[row][:width] for row in rows]).reshape(-1, width))
        network = Network(width)
        if stage == CENTRE:
            return _gradient(-network.centre_loss(features), network.centre)
        layers = SharedLayers.of(model, width)
        network.centre.data[:-1] = torch.tensor(layers.centre)
        if stage == WHITENING:
            return _gradient(network.spread_loss(features), network.whitening)
        assert stage == HEAD
        network.whitening.data[:] = torch.tensor(layers.whitening)
        return _gradient(-network.identity_loss(features, torch.tensor(self._codes[rows])), network.head)


def _gradient(loss: Tensor, layer: Tensor) -> Vector:
    return np.asarray(torch.autograd.grad(loss, layer)[0].numpy().ravel(), np.float32)
