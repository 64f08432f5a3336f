"""Runs that an operator plans and judges: waiting for homes, the budget, trials and reviews."""

import json
import threading

import pytest
from redis import Redis

from hushwave_common.errors import HushwaveError
from hushwave_common.membership import save_credentials
from hushwave_common.plan import Plan, Stage
from hushwave_common.review import opinion
from hushwave_common.wire import spec_of
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_server.training.archive import PLAN
from hushwave_server.training.policy import part_of_run
from tests.command import hushwave

pytestmark = pytest.mark.slow


def accounted_spec(size):
    return spec_of("planned", (size,), Plan((Stage(2, 0, size, "mean"),)), 8, 1e-5)


def held(home):
    return next(iter(home.families.values())).model


def give_news(stage, homes):
    for home in homes:
        next(iter(home.families.values())).fresh = True
        stage.crowd.soon(home.send_home_state)


@pytest.fixture(autouse=True)
def unplanned(stage):
    yield
    stage.operator.plan()


def test_a_run_waits_for_the_homes_that_were_planned_also_when_redis_loses_the_plan(stage):
    stage.operator.plan(wait_for=4)
    homes = stage.homes(3, [spec := accounted_spec(92)])
    stage.wait_for(lambda: "3 of the 4 homes that the plan" in stage.family(homes[0]).why, "the reason")
    with Redis.from_url(stage.federation.redis_url) as redis:
        assert redis.delete(PLAN)
    assert stage.operator.training().plan.wait_for == 4
    assert (stage.family(homes[0]).budget_left, homes[0].finished) == (1, [])

    homes += stage.homes(1, [spec])
    stage.wait_for(lambda: all(map(held, homes)), "the model")
    family = stage.family(homes[0])
    assert (family.models[0].homes, family.budget_left) == (4, pytest.approx(0.5))


def test_a_model_is_tried_on_tagged_homes_reviewed_and_promoted_and_the_next_is_discarded(stage, tmp_path):
    save_credentials(tmp_path, stage.operator.credentials)
    env = {"HUSHWAVE_OPERATOR": tmp_path}
    stage.operator.plan(wait_for=5)
    homes = stage.homes(4, [spec := accounted_spec(93)])
    pilots, names = homes[:3], [home.name for home in homes[:3]]
    stage.operator.tag("home", names, "pilot")
    assert names[2] in hushwave("operator", "plan", "--try-on", "Pilot", env=env)
    homes += stage.homes(1, [spec])
    stage.wait_for(lambda: all(map(held, pilots)) and "on trial" in stage.family(homes[0]).why, "the trial")
    first = stage.family(homes[0]).trial
    assert [held(home) for home in homes] == [first] * 3 + [""] * 2

    for home, said in zip(pilots, [(1, 0.9), (1, 0.1), (0, 0)], strict=True):
        home.opinion = opinion(*said)
    stage.wait_for(lambda: sum(first in each.models.values() for each in stage.operator.homes()) == 3, "their word")
    hushwave("operator", "review", first, env=env)
    stage.wait_for(lambda: not stage.family(homes[0]).reviewing, "the review")
    rows = map(json.loads, hushwave("operator", "models", "--json", env=env).splitlines())
    (row,) = (each for each in rows if each["model"] == first and each["state"] == "on trial")
    assert [row["review"][each] for each in ("homes", "adopted", "gain")] == pytest.approx([3, 2, 0.2], abs=0.001)
    assert stage.family(homes[0]).budget_left == pytest.approx(0.45)

    hushwave("operator", "promote", first, env=env)
    stage.wait_for(lambda: {held(home) for home in homes} == {first}, "all to hold it")
    give_news(stage, homes)
    second = stage.wait_for(lambda: stage.family(homes[0]).trial, "the second trial")
    stage.wait_for(lambda: [held(home) for home in homes] == [second] * 3 + [first] * 2, "the pilots to hold it")
    with pytest.raises(HushwaveError, match="not on trial"):
        stage.operator.discard_trial(first)
    stage.operator.discard_trial(second)
    stage.wait_for(lambda: {held(home) for home in homes} == {first}, "the pilots to go back")
    assert first in (kept := [model.id for model in stage.family(homes[0]).models])
    assert second not in kept


@pytest.mark.parametrize(("order", "size", "reviewed"), [("promote", 94, [3]), ("discard", 95, [])])
def test_an_order_during_a_review_loses_neither_its_result_nor_its_cost(stage, order, size, reviewed):
    reviewing, ordered = threading.Event(), threading.Event()

    class Slow(LightHome):
        def _update(self, announcement):
            if announcement.review:
                reviewing.set()
                ordered.wait(60)
            return super()._update(announcement)

    stage.operator.plan(wait_for=4)
    homes = stage.homes(3, [accounted_spec(size)], kind=Slow)
    stage.operator.plan(trial_homes=[home.name for home in homes])
    model = stage.wait_for(lambda: stage.family(homes[0]).trial, "the trial")
    stage.wait_for(lambda: sum(model in each.models.values() for each in stage.operator.homes()) == 3, "their word")
    stage.operator.start_review(model)
    assert reviewing.wait(60)
    {"promote": stage.operator.roll_back, "discard": stage.operator.discard_trial}[order](model)
    ordered.set()
    stage.wait_for(lambda: stage.family(homes[0]).budget_left < 0.5, "the review's cost")
    family = stage.family(homes[0])
    assert [each.review.homes for each in family.models] == reviewed
    assert (family.reviewing, family.budget_left) == ("", pytest.approx(0.45))
    assert all(len(home.finished) == 3 for home in homes), "two rounds, and one review"


def test_a_recipe_without_a_budget_shows_none_and_cannot_be_reviewed(stage):
    homes = stage.homes(3, [counting_spec(1, 91)])
    model = stage.wait_for(lambda: held(homes[0]), "the model")
    assert not stage.family(homes[0]).HasField("budget_left")
    with pytest.raises(HushwaveError, match="no privacy budget"):
        stage.operator.start_review(model)


def test_a_round_with_half_the_noise_counts_four_times_as_much():
    plan = Plan((Stage(1, 0, 4, "sum", noise=2), Stage(2, 0, 4, "sum")))
    assert [part_of_run(plan, number) for number in range(3)] == pytest.approx([1 / 9, 4 / 9, 4 / 9])
