"""A recipe with a large private model and no network to train, so that a round's time is the protocol's."""

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.recipe import DefaultRecipe
from hushwave_client.recognition.recipe import Enrollment, Learner
from hushwave_common.plan import Plan, Stage, Vector

WEIGHTS, ROUNDS = 200_000, 16


class WideRecipe(DefaultRecipe):
    def plan(self, shape: tuple[int, ...]) -> Plan:
        return Plan((Stage(ROUNDS, 0, WEIGHTS, "mean"),))

    def learner(self, enrollment: Enrollment) -> Learner:
        return self

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        return np.full_like(model, len(chosen) / WEIGHTS**0.5)
