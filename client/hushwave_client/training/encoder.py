"""A home's part in training the shared encoder."""

import numpy as np
import torch
from numpy.typing import NDArray

from hushwave_client.recognition.default import encoder
from hushwave_client.recognition.recipe import Enrollment
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Vector


class EncoderLearner:
    def __init__(self, enrollment: Enrollment) -> None:
        takes = enrollment.takes
        self._inputs = torch.tensor(np.array([take.windows.mean(0) for take in takes]))
        codes = [Chance(derive(enrollment.secret, "code", take.person)).normal(encoder.CODE) for take in takes]
        self._codes = torch.tensor(np.array(codes, np.float32))

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        inputs = self._inputs[chosen]
        first, second = (torch.tensor(layer, requires_grad=True) for layer in encoder.layers(model, inputs.shape[1]))
        before, hidden, points = encoder.forward(first, second, inputs)
        gain = torch.cosine_similarity(points, self._codes[chosen]).sum()
        pairs = list(zip((inputs, hidden.detach()), torch.autograd.grad(gain, (before, points)), strict=True))
        lengths = torch.stack([given.norm(dim=1) * pull.norm(dim=1) for given, pull in pairs]).norm(dim=0)
        return torch.cat([(given.T @ (pull / lengths.clamp(min=1)[:, None])).ravel() for given, pull in pairs]).numpy()
