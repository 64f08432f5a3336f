"""How a shared model is trained, in terms that need no knowledge of the network.

A model is a flat vector that starts at zero. A recipe gives it meaning, such as statistics for input scaling followed
by the weights' offsets from a public initialisation. So the coordinator can train it without torch.
"""

from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]

RUN_SHARE = 0.5
"""The part of each recording's lifetime budget that one run spends, unless the operator plans another."""


@dataclass(frozen=True)
class Stage:
    """Rounds that each move `model[start : start + size]` by the sum of the homes' updates."""

    rounds: int
    start: int
    size: int
    rule: Literal["sum", "mean", "adam"]
    """Add the sum, add its mean over homes, or take it as the downhill direction of an Adam step."""
    sample_rate: float = 1.0
    """Each recording's chance of taking part in a round."""
    noise: float = 1.0
    """Noise relative to the plan's other stages. The budget sets the common factor."""
    learning_rate: float = 0.0
    """Adam's first step size, which falls in a straight line towards zero over the stage."""
    weight_decay: float = 0.0

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.size)


@dataclass(frozen=True)
class Plan:
    """One run. A later run goes through the same stages, starting from the published model."""

    stages: tuple[Stage, ...]
    private: bool = True
    """Whether one recording changes an update by a length of at most 1, which the accountant relies on."""

    @property
    def size(self) -> int:
        return max(stage.start + stage.size for stage in self.stages)

    @property
    def rounds(self) -> int:
        return sum(stage.rounds for stage in self.stages)

    def locate(self, number: int) -> tuple[int, int]:
        """The stage that a run's round falls in, and the round's place in that stage. All count from 0."""
        for index, stage in enumerate(self.stages):
            if 0 <= number < stage.rounds:
                return index, number
            number -= stage.rounds
        raise IndexError("the plan has no such round")


@dataclass(frozen=True)
class Progress:
    """A run after some rounds: all that is needed to go on."""

    rounds: int
    model: Vector
    momentum: Vector
    energy: Vector

    @classmethod
    def starting_from(cls, model: Vector) -> Self:
        return cls(0, model, np.zeros_like(model), np.zeros_like(model))

    def advance(self, plan: Plan, total: Vector, homes: int) -> Self:
        """Apply the opened sum of `homes` updates."""
        index, place = plan.locate(self.rounds)
        stage = plan.stages[index]
        after = replace(
            self,
            rounds=self.rounds + 1,
            model=self.model.copy(),
            momentum=self.momentum.copy(),
            energy=self.energy.copy(),
        )
        weights, momentum, energy = (vector[stage.span] for vector in (after.model, after.momentum, after.energy))
        if stage.rule == "adam":
            momentum += 0.1 * (total - momentum)
            energy += 0.001 * (total**2 - energy)
            unbias = (1 - 0.999 ** (place + 1)) ** 0.5 / (1 - 0.9 ** (place + 1))
            step = unbias * momentum / (np.sqrt(energy) + 1e-8)
            rate = stage.learning_rate * (1 - place / stage.rounds) * (_trust(step, place + 1) if plan.private else 1)
            weights *= 1 - rate * stage.weight_decay
            weights += rate * step
        else:
            weights += total / homes if stage.rule == "mean" else total
        return after


def _trust(step: Vector, rounds: int) -> float:
    """From 0.1 to 1, as Adam's step outgrows the one that pure noise would give.

    Adam makes full steps of anything, so a run among homes with no budget left would otherwise undo a good model.
    """
    by_chance = (1 - 0.81**rounds) / (1 - 0.9**rounds) ** 2 / 19
    return float(np.clip(10 * (1 - by_chance / max(float(step @ step) / len(step), by_chance)), 0.1, 1))
