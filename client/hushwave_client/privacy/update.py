"""A home's update for one round: sampled, capped, noised and rounded. The agent and the lab both call this."""

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.recipe import Learner
from hushwave_common.chance import Chance
from hushwave_common.plan import Plan, Vector
from hushwave_common.secagg.ring import Words, encode, threshold, update_cap


def protected_update(
    learner: Learner,
    plan: Plan,
    stage: int,
    model: Vector,
    *,
    eligible: NDArray[np.bool_],
    noise: float,
    cohort: int,
    chance: Chance,
) -> Words:
    """`noise` is what the accountant assumes of an opened sum; `eligible` marks the takes with budget left.

    The smallest sum that opens has t homes, of which one may collude, so each adds a variance of noise² / (t - 1).
    """
    size = plan.stages[stage].size
    chosen = np.flatnonzero(eligible & (chance.uniform(len(eligible)) < plan.stages[stage].sample_rate))
    protected = chance.normal(size)
    protected *= noise / (threshold(cohort) - 1) ** 0.5
    if len(chosen):
        update = learner.update(model, stage, chosen)
        protected += update / max(1.0, float(np.linalg.norm(update)) / update_cap(cohort))
    return encode(protected)
