"""What a round costs a recording, and how much noise keeps a run within its share."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.storage.settings import PrivacySettings
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Plan

Cost = NDArray[np.float64]
"""Rényi divergences at each of ORDERS. The costs of rounds add up."""

ORDERS = (2, 3, 4, 5, 6, 8, 10, 12, 16, 24, 32, 48, 64, 128)


@dataclass(frozen=True)
class Budget:
    """For each recording, with all its windows, over its lifetime."""

    epsilon: float = PrivacySettings.epsilon
    delta: float = PrivacySettings.delta

    def __post_init__(self) -> None:
        if not (0 < self.epsilon < np.inf and 0 < self.delta < 1 and self._allowance[1] > 0):
            raise HushwaveError(f"No run fits ε = {self.epsilon}, δ = {self.delta}. Try ε from 0.5 to 20 and δ = 1e-5.")

    @classmethod
    def of(cls, privacy: PrivacySettings) -> Self:
        return cls(privacy.epsilon, privacy.delta)

    def part_spent(self, cost: Cost) -> float:
        """At most 1 while (epsilon, delta) holds."""
        place, allowance = self._allowance
        return float(cost[place] / allowance)

    def epsilon_at(self, part_spent: float) -> float:
        """Above `epsilon` only for what was spent under a larger budget than this one."""
        return self.epsilon + max(0.0, part_spent - 1) * self._allowance[1]

    @cached_property
    def _allowance(self) -> tuple[int, float]:
        """One order, and the divergence that the budget allows at it.

        The order is fixed by the budget alone, because the coordinator chooses rounds as it goes: a bound at an order
        picked afterwards would not hold. The conversion is the one that Opacus uses.
        """
        orders = np.array(ORDERS)
        allowances = self.epsilon + np.log(self.delta * orders) / (orders - 1) - np.log(1 - 1 / orders)
        place = int(np.argmax(allowances / orders))
        return place, float(allowances[place])


@cache
def round_cost(sample_rate: float, noise: float) -> Cost:
    if sample_rate == 1:  # the Gaussian mechanism (Mironov 2017), which spares the default recipe the import of torch
        return np.divide(ORDERS, 2 * noise**2)
    from opacus.accountants.analysis.rdp import compute_rdp

    return np.asarray(compute_rdp(q=sample_rate, noise_multiplier=noise, steps=1, orders=list(ORDERS)))


@cache
def stage_noise(plan: Plan, budget: Budget, share: float) -> tuple[float, ...]:
    """For each stage, the least noise in an opened sum at which a run costs `share` of the budget."""
    if not plan.private:
        return (0.0,) * len(plan.stages)

    def affordable(factor: float) -> bool:
        run = np.sum([stage.rounds * round_cost(stage.sample_rate, factor * stage.noise) for stage in plan.stages], 0)
        return budget.part_spent(run) <= share

    low, high = 0.1, 1000.0
    while high / low > 1.002:
        middle = (low * high) ** 0.5
        low, high = (low, middle) if affordable(middle) else (middle, high)
    return tuple(high * stage.noise for stage in plan.stages)
