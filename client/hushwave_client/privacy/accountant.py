"""What a round costs a recording, and how much noise keeps a run within its share. The sums are Opacus's."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hushwave_common.plan import Plan

Cost = NDArray[np.float64]
"""Rényi divergences at each of ORDERS. The costs of rounds add up."""

ORDERS = (1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 10, 12, 16, 24, 32, 48, 64)


@dataclass(frozen=True)
class Budget:
    """For each recording, with all its windows, over its lifetime."""

    epsilon: float = 8.0
    delta: float = 1e-5


@cache
def round_cost(sample_rate: float, noise: float) -> Cost:
    from opacus.accountants.analysis.rdp import compute_rdp  # loads torch

    return np.asarray(compute_rdp(q=sample_rate, noise_multiplier=noise, steps=1, orders=list(ORDERS)))


def epsilon_of(cost: Cost, delta: float) -> float:
    import warnings

    from opacus.accountants.analysis.rdp import get_privacy_spent

    if not cost.any():
        return 0.0
    with warnings.catch_warnings(action="ignore"):  # that other orders might give a lower figure
        return float(get_privacy_spent(orders=list(ORDERS), rdp=cost.tolist(), delta=delta)[0])


@cache
def stage_noise(plan: Plan, budget: Budget, share: float) -> tuple[float, ...]:
    """For each stage, the least noise in an opened sum at which a run costs `share` of the budget."""
    if not plan.private:
        return (0.0,) * len(plan.stages)

    def affordable(factor: float) -> bool:
        run = np.sum([stage.rounds * round_cost(stage.sample_rate, factor * stage.noise) for stage in plan.stages], 0)
        return epsilon_of(run / share, budget.delta) <= budget.epsilon

    low, high = 0.1, 1000.0
    while high / low > 1.002:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if affordable(middle) else (middle, high)
    return tuple(high * stage.noise for stage in plan.stages)
