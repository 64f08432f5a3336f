import numpy as np
import pytest
from opacus.accountants import PRVAccountant, RDPAccountant
from opacus.accountants.analysis.rdp import compute_rdp
from scipy import stats

from hushwave_client.federation import shard
from hushwave_client.privacy import update
from hushwave_client.privacy.accountant import ORDERS, Budget, round_cost, stage_noise
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_common.chance import Chance
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import RUN_SHARE, Plan, Stage
from hushwave_common.secagg.ring import MAX_SUM, decode, threshold
from tests.privacy.cohort import PlainHome, announce, names, run_round

SIZE, NOISE = 20_000, 3.0
PLAN = Plan((Stage(1, 0, SIZE, "sum"),))
SLACK = 1 - 4 / (2 * SIZE) ** 0.5  # four standard errors of a measured deviation


class Pulling:
    def update(self, model, stage, chosen):
        return np.full(SIZE, len(chosen) / SIZE**0.5, np.float32)


def sent(cohort, eligible=(False,), noise=NOISE, seed=0):
    options = {"eligible": np.array(eligible), "noise": noise, "cohort": cohort, "chance": Chance(bytes([seed]) * 32)}
    return decode(update.protected_update(Pulling(), PLAN, 0, np.zeros(SIZE, np.float32), **options))


def noise_left_for_a_colluder(count):
    homes = {name: PlainHome(name, sent(count, seed=seed), NOISE) for seed, name in enumerate(names(count))}
    lost = names(count)[threshold(count) :]
    opened = run_round(
        homes,
        announce(list(homes)),
        SIZE,
        lambda home, step: None if home in lost and step.HasField("shares") else step,
    )
    assert len(opened.homes) == threshold(count)
    return np.std(opened.total - homes["home-00"].update)


@pytest.mark.parametrize("count", [3, 4, 10, 32])
def test_the_worst_dropout_and_a_colluder_leave_the_assumed_noise(count):
    assert SLACK * NOISE <= noise_left_for_a_colluder(count) <= NOISE / SLACK


@pytest.mark.parametrize("count", [3, 10])
def test_control_noise_split_evenly_falls_short(count, monkeypatch):
    monkeypatch.setattr(update, "threshold", lambda cohort: cohort + 1)
    assert noise_left_for_a_colluder(count) < SLACK * NOISE


def test_real_homes_add_what_their_accountant_assumes(cohort, monkeypatch):
    added = []
    monkeypatch.setattr(shard.Shard, "update", lambda self, model, stage, _: np.zeros(plan.stages[stage].size))
    monkeypatch.setattr(
        shard, "protected_update", lambda *a, **k: added.append(update.protected_update(*a, **k)) or added[-1]
    )
    plan = cohort.family.plan
    opened = cohort.round(
        cohort.announce(number=plan.rounds - 1),
        bend=lambda home, step: None if home == "home-03" and step.HasField("shares") else step,
    )
    left, assumed = opened.total - decode(added[0]), stage_noise(plan, Budget(), RUN_SHARE)[-1]
    assert np.std(left) >= assumed * (1 - 5 / (2 * len(left)) ** 0.5)


@pytest.mark.filterwarnings("ignore:Optimal order", "ignore:divide by zero")
@pytest.mark.parametrize("budget", [Budget(), Budget(1.0, 1e-7), Budget(20.0, 1e-5)], ids=str)
@pytest.mark.parametrize("accountant", [RDPAccountant, PRVAccountant])
def test_opacus_agrees_that_a_lifetime_of_runs_is_within_the_budget(accountant, budget):
    plan, counter = Plan((Stage(2, 0, 9, "sum", noise=2), Stage(100, 9, 9, "adam", 0.2))), accountant()
    runs, noises = round(1 / RUN_SHARE), stage_noise(plan, budget, RUN_SHARE)
    counter.history = [(noise, s.sample_rate, runs * s.rounds) for s, noise in zip(plan.stages, noises, strict=True)]
    assert 0.8 * budget.epsilon < counter.get_epsilon(budget.delta) <= budget.epsilon


@pytest.mark.parametrize("noise", [0.3, 5.0, 400.0])
def test_a_round_without_sampling_costs_what_opacus_says(noise):
    assert round_cost(1.0, noise) == pytest.approx(compute_rdp(q=1.0, noise_multiplier=noise, steps=1, orders=ORDERS))


def test_the_default_recipe_is_accounted_for():
    assert find_recipe(DEFAULT).plan((104,)).private


def test_an_update_is_no_longer_than_the_public_cap():
    assert np.linalg.norm(sent(3, [True] * 10, noise=0)) == pytest.approx(10, rel=1e-3)
    assert np.linalg.norm(sent(3, [True] * 5000, noise=0)) == pytest.approx(MAX_SUM / 3, rel=1e-3)


def test_the_noise_is_gaussian_and_fresh():
    assert stats.kstest(Chance(bytes(32)).normal(100_001), "norm").pvalue > 0.01
    assert not np.array_equal(Chance().normal(4), Chance().normal(4))


@pytest.mark.parametrize("budget", [(0, 1e-5), (-1, 1e-5), (float("nan"), 1e-5), (0.01, 1e-5), (8, 0), (8, 1)])
def test_a_budget_that_no_run_can_keep_is_refused(budget):
    with pytest.raises(HushwaveError, match="No run fits"):
        Budget(*budget)
