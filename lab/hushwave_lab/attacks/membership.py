"""A membership test: which of some made-up recordings took part in a run?

The attacker is the strongest that the guarantee allows for. It sees every round's sum and model, colludes with one
home of three, and knows the candidates, every other recording and the homes' secrets. So it can work out what each
candidate would have added, and solves for the mix of candidates that explains the sums best.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import roc_auc_score

from hushwave_client.recognition.recipe import Enrollment, Learner, Recipe, Take
from hushwave_common.plan import Plan, Vector
from hushwave_lab.evaluation.federation import Round, opened
from hushwave_lab.sets.recordings import Track, quietly

HONEST = 2
"""The first homes of the cohort. The third colludes, so their sum holds just the noise that the accountant assumes."""
STRETCHES = 10
"""Each stage is cut into this many, and the model is taken to stand still within each."""
MISFIT = 0.02
"""The variance allowed in a sum for that."""
ODDNESS = 4
"""Candidates vary this many times more than real windows, because odd recordings are the easiest to find."""


@dataclass(frozen=True)
class Planting:
    homes: Sequence[Enrollment]
    """As they are without any candidate."""
    candidates: Sequence[Sequence[Take]]
    """For each honest home."""
    planted: NDArray[np.bool_]
    """Honest homes by candidates: a random half."""

    @classmethod
    def draw(cls, homes: Sequence[Enrollment], count: int, random: np.random.Generator) -> Self:
        """Each is one window of a person of its own, drawn at random around the real windows' mean."""
        real = np.concatenate([take.windows for home in homes for take in home.takes])
        each = 2 * count // HONEST
        windows = random.normal(real.mean(axis=0), ODDNESS * real.std(axis=0), (HONEST, each, 1, *real.shape[1:]))
        candidates = [
            [Take(f"planted {home} {number}", windows[home, number].astype(np.float32)) for number in range(each)]
            for home in range(HONEST)
        ]
        return cls(homes, candidates, (random.permutation(2 * count) < count).reshape(HONEST, each))

    def cohort(self) -> list[Enrollment]:
        return [*self._with(self.planted), *self.homes[HONEST:]]

    def suspects(self) -> list[Enrollment]:
        """The honest homes with every candidate, after their own takes."""
        return self._with(np.ones_like(self.planted))

    def _with(self, chosen: NDArray[np.bool_]) -> list[Enrollment]:
        return [
            replace(home, takes=[*home.takes, *compress(takes, mine)])
            for home, takes, mine in zip(self.homes[:HONEST], self.candidates, chosen, strict=True)
        ]


def membership_auc(
    recipe: Recipe,
    plan: Plan,
    planting: Planting,
    rounds: Sequence[Round],
    noise: Sequence[float],
    track: Track = quietly,
) -> float:
    """The chance that a planted candidate looks more like a member than one that was left out. Guessing gives 0.5."""
    suspects = planting.suspects()
    learners = [(recipe.learner(home), len(home.takes)) for home in suspects]
    candidate = np.concatenate([np.arange(takes) >= takes - planting.planted.shape[1] for _, takes in learners])
    count = len(candidate)
    expected = np.where(candidate, 0.5, 1)  # of being in the run
    precision, evidence = np.zeros((count, count)), np.zeros(count)
    for stretch in track(_stretches(plan, rounds), "Testing membership"):
        stage = stretch[0].stage
        rate, (overlap, seen) = plan.stages[stage].sample_rate, _likeness(learners, stretch)
        # Generalised least squares: a sum varies by its noise, and by the sampling that the attacker does not see.
        spread = rate * (1 - rate) * overlap * expected + (noise[stage] ** 2 + MISFIT) * np.eye(count)
        weighed = np.linalg.solve(spread, np.c_[rate * overlap, seen - rate * overlap @ expected])
        precision += len(stretch) * rate * weighed[:, :-1]
        evidence += len(stretch) * rate * weighed[:, -1]
    prior = np.eye(planting.planted.size) / 0.5**2
    suspicion = np.linalg.solve(precision[np.ix_(candidate, candidate)] + prior, evidence[candidate])
    return float(roc_auc_score(planting.planted.ravel(), suspicion))


def _likeness(learners: Sequence[tuple[Learner, int]], stretch: Sequence[Round]) -> tuple[NDArray[np.float64], Vector]:
    """The products of each take's term with every other's, and with the mean of the sums that were opened."""
    stage, model = stretch[0].stage, stretch[len(stretch) // 2].before
    mean_sum = np.mean([opened(each.updates[:HONEST]) for each in stretch], axis=0)
    each_term = (learner.update(model, stage, np.array([take])) for learner, takes in learners for take in range(takes))
    terms = np.fromiter(each_term, (np.float32, len(mean_sum)), sum(takes for _, takes in learners))
    return (terms @ terms.T).astype(np.float64), terms @ mean_sum


def _stretches(plan: Plan, rounds: Sequence[Round]) -> list[list[Round]]:
    stages = [[each for each in rounds if each.stage == stage] for stage in range(len(plan.stages))]
    return [
        [stage[place] for place in places]
        for stage in stages
        for places in np.array_split(np.arange(len(stage)), min(STRETCHES, len(stage)))
    ]
