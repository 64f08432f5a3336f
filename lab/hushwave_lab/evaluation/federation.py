"""A training run in one process, with the homes' own sampling, clipping, noise and rounding.

Only the masks are left out. They cancel exactly in a cohort's sum, so the sums are those that a coordinator opens.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushwave_client.privacy.accountant import Budget, stage_noise
from hushwave_client.privacy.update import protected_update
from hushwave_client.recognition.recipe import Enrollment, Recipe
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import RUN_SHARE, Plan, Progress, Vector
from hushwave_common.secagg.ring import MAX_COHORT, MIN_COHORT, Words, decode
from hushwave_lab.sets.recordings import Track, quietly


@dataclass(frozen=True)
class Round:
    stage: int
    before: Vector
    updates: list[Words]
    """Each home's, as it is before masking."""
    after: Vector


def shape_of(home: Enrollment) -> tuple[int, ...]:
    return home.takes[0].windows.shape[1:]


def cohorts(homes: int) -> list[range]:
    """As few as can hold everyone, and as equal as can be."""
    count = -(-homes // MAX_COHORT)
    return [range(homes * number // count, homes * (number + 1) // count) for number in range(count)]


def opened(updates: Sequence[Words]) -> Vector:
    return decode(np.sum(updates, axis=0, dtype=np.uint32))


def run(
    recipe: Recipe, plan: Plan, homes: Sequence[Enrollment], noise: Sequence[float], track: Track = quietly
) -> Iterator[Round]:
    """`noise` is that of an opened sum, for each stage."""
    learners = [recipe.learner(home) for home in homes]
    chances = [Chance(derive(home.secret, "seeded run")) for home in homes]
    progress = Progress.starting_from(np.zeros(plan.size, np.float32))
    for number in track(range(plan.rounds), "Federating"):
        stage, before = plan.locate(number)[0], progress.model
        updates = [
            protected_update(
                learners[place],
                plan,
                stage,
                before,
                eligible=np.ones(len(homes[place].takes), np.bool_),
                noise=noise[stage],
                cohort=len(cohort),
                chance=chances[place],
            )
            for cohort in cohorts(len(homes))
            for place in cohort
        ]
        sums = [opened(updates[cohort.start : cohort.stop]) for cohort in cohorts(len(homes))]
        progress = progress.advance(plan, np.sum(sums, axis=0), len(homes))
        yield Round(stage, before, updates, progress.model)


def federated_models(
    recipe: Recipe, homes: Sequence[Enrollment], budget: Budget, track: Track = quietly
) -> list[Vector | None]:
    """The model that each home is offered. Too few homes of one kind get none, and work alone."""
    models: list[Vector | None] = [None] * len(homes)
    for plan, places in _federations(recipe, homes):
        if len(places) >= MIN_COHORT:
            members = [homes[place] for place in places]
            for step in run(recipe, plan, members, stage_noise(plan, budget, RUN_SHARE), track):
                for place in places:
                    models[place] = step.after
    return models


def pooled_models(recipe: Recipe, homes: Sequence[Enrollment], track: Track = quietly) -> list[Vector | None]:
    """The same plan on everyone's takes in one place, with no noise, cap or rounding: what privacy is measured from."""
    models: list[Vector | None] = [None] * len(homes)
    for plan, places in _federations(recipe, homes):
        pool = replace(homes[places[0]], takes=[take for place in places for take in homes[place].takes])
        learner, chance = recipe.learner(pool), Chance(derive(pool.secret, "seeded run"))
        progress = Progress.starting_from(np.zeros(plan.size, np.float32))
        for number in track(range(plan.rounds), "Training on the pool"):
            index = plan.locate(number)[0]
            stage = plan.stages[index]
            chosen = np.flatnonzero(chance.uniform(len(pool.takes)) < stage.sample_rate)
            update = learner.update(progress.model, index, chosen) if len(chosen) else np.zeros(stage.size, np.float32)
            progress = progress.advance(plan, update, 1)
        for place in places:
            models[place] = progress.model
    return models


def _federations(recipe: Recipe, homes: Sequence[Enrollment]) -> list[tuple[Plan, list[int]]]:
    """The homes whose features fit one model, with that model's plan."""
    alike = defaultdict(list)
    for place, home in enumerate(homes):
        alike[shape_of(home)].append(place)
    return [(plan, places) for shape, places in alike.items() if (plan := recipe.plan(shape))]
