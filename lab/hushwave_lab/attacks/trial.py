"""Both attacks on a run of the smallest cohort, with protection off and on."""

from dataclasses import dataclass, replace

import numpy as np

from hushwave_client.privacy.accountant import Budget, stage_noise
from hushwave_client.recognition.recipe import Enrollment, Recipe
from hushwave_common.chance import derive
from hushwave_common.plan import RUN_SHARE, Plan
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.attacks.membership import Planting, membership_auc
from hushwave_lab.attacks.reconstruction import Reconstruction, reconstruct
from hushwave_lab.evaluation.federation import run, shape_of
from hushwave_lab.findings import Finding
from hushwave_lab.recipes.seeding import seeded
from hushwave_lab.sets.recordings import Recordings, Track, quietly

TAKES_EACH = 50
FEWEST_TAKES = 12
MAX_WEIGHTS = 250_000
"""The attacks hold an update for each of up to two thousand recordings in memory."""


@dataclass(frozen=True)
class Attacked:
    membership_auc: float
    reconstruction: Reconstruction


def attack(
    recipe: Recipe, plan: Plan, source: Enrollment, budget: Budget | None, planted: int, track: Track = quietly
) -> Attacked:
    """Three homes are filled from the takes of `source`. Without a budget they add no noise: the control."""
    random = np.random.default_rng(list(source.secret))
    takes = [source.takes[place] for place in random.permutation(len(source.takes))[: MIN_COHORT * TAKES_EACH]]
    homes = [
        replace(source, takes=takes[number::MIN_COHORT], secret=derive(source.secret, str(number)))
        for number in range(MIN_COHORT)
    ]
    planting = Planting.draw(homes, planted, random)
    noise = stage_noise(plan, budget, RUN_SHARE) if budget else (0.0,) * len(plan.stages)
    rounds = list(run(recipe, plan, planting.cohort(), noise, track))
    models = [next(each.before for each in rounds if each.stage == stage) for stage in range(len(plan.stages))]
    auc = membership_auc(recipe, plan, planting, rounds, noise, track)
    return Attacked(auc, reconstruct(recipe, plan, source, models, noise))


def attack_finding(
    recordings: Recordings, budget: Budget | None = None, *, planted: int = 500, seed: int = 0
) -> Finding:
    """The budget is a home's unless one is given."""
    title, recipe, budget = "What the coordinator can find out", recordings.recipe, budget or Budget()
    source = recordings.enrollment(recordings.manifest.people, seeded(seed, "attacks"))
    plan = recipe.plan(shape_of(source))
    if plan is None:
        return Finding(title, note="Not attacked: this recipe shares no model.")
    if not plan.private:
        return Finding(title, note="Not attacked: this recipe's updates have no clipping or noise to put to the test.")
    if len(source.takes) < FEWEST_TAKES:
        return Finding(title, note=f"Not attacked: that takes at least {FEWEST_TAKES} enroll recordings.")
    if max(stage.size for stage in plan.stages) > MAX_WEIGHTS:
        return Finding(title, note=f"Not attacked: an update has more than {MAX_WEIGHTS} weights.")

    off, on = (attack(recipe, plan, source, each, planted, recordings.track) for each in (None, budget))
    bare, noised = off.reconstruction, on.reconstruction
    rows = [
        (f"membership AUC, {planted} planted", off.membership_auc, on.membership_auc, 0.5),
        ("reconstruction, variance recovered", bare.recovered, noised.recovered, 0.0),
        (f"reconstruction, matched among {noised.victims}", bare.matched, noised.matched, 1 / noised.victims),
    ]
    note = f"One run spends {RUN_SHARE:.0%} of a lifetime budget of ε = {budget.epsilon:g}. One home of three colludes."
    return Finding(title, ("attack", "protection off", "protected", "chance"), rows, note)
