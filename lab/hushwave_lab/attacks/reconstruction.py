"""Reconstruction: what did the recording behind an update look like?

The attacker has recordings of its own and the home's secret. It works out the update that each of them would give, and
learns the way back from update to features. The victim is the only recording in the sum, and is surely sampled.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushwave_client.privacy.update import protected_update
from hushwave_client.recognition.recipe import Enrollment, Recipe, Take, Windows
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Plan, Vector
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.evaluation.federation import opened

VICTIMS = 100
EXAMPLES = 1000
MISFIT = 1e-3
"""The spread allowed in an update for what a linear way back cannot follow."""


@dataclass(frozen=True)
class Reconstruction:
    recovered: float
    """The share of the features' variance. Guessing their average gives 0, and an exact copy 1."""
    matched: float
    """The share of reconstructions that resemble their own victim more than any other."""
    victims: int


def reconstruct(
    recipe: Recipe, plan: Plan, home: Enrollment, models: Sequence[Vector], noise: Sequence[float]
) -> Reconstruction:
    """From one round of each stage, at that stage's entry in `models`."""
    random, chance = np.random.default_rng(list(home.secret)), Chance(derive(home.secret, "reconstruction"))
    shuffled = [home.takes[place].windows for place in random.permutation(len(home.takes))]
    victims = np.array([windows[0] for windows in shuffled[: min(VICTIMS, len(shuffled) // 3)]])
    examples: Windows = random.permutation(np.concatenate(shuffled[len(victims) :]))[:EXAMPLES]
    victim, attacker = (
        recipe.learner(replace(home, takes=[Take("victim", window[None]) for window in windows]))
        for windows in (victims, examples)
    )
    certain = replace(plan, stages=tuple(replace(stage, sample_rate=1.0) for stage in plan.stages))

    def seen(place: int, stage: int) -> Vector:
        """The sum of two homes, of which the second adds only its share of the noise."""
        shares = [
            protected_update(
                victim,
                certain,
                stage,
                models[stage],
                eligible=eligible,
                noise=noise[stage],
                cohort=MIN_COHORT,
                chance=chance,
            )
            for eligible in (np.arange(len(victims)) == place, np.zeros(len(victims), np.bool_))
        ]
        return opened(shares)

    kernel, likeness = len(examples) * np.eye(len(examples)), np.zeros((len(victims), len(examples)))
    for stage, model in enumerate(models):
        terms = (attacker.update(model, stage, np.array([place])) for place in range(len(examples)))
        updates = np.fromiter(terms, (np.float32, plan.stages[stage].size), len(examples))
        centre, variance = updates.mean(axis=0), noise[stage] ** 2 + MISFIT**2
        updates -= centre
        kernel += updates @ updates.T / variance
        likeness += (np.array([seen(place, stage) for place in range(len(victims))]) - centre) @ updates.T / variance

    mean, spread = examples.mean(axis=0), examples.std(axis=0)
    known, truth = (
        (part - mean).reshape(len(part), -1) / np.where(spread > 0, spread, np.inf).ravel()
        for part in (examples, victims)
    )
    guesses = likeness @ np.linalg.solve(kernel, known)
    closest = (guesses @ truth.T / (np.linalg.norm(truth, axis=1) + 1e-12)).argmax(axis=1)
    recovered = 1 - np.sum((guesses - truth) ** 2) / (np.sum(truth**2) + 1e-12)
    return Reconstruction(float(recovered), float(np.mean(closest == np.arange(len(victims)))), len(victims))
