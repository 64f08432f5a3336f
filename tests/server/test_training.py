"""Runs, as led by a real coordinator over light homes. In their models, weight k counts how often round k applied."""

import asyncio
import shutil

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from hushwave.v1.replica_pb2 import FamilyRecord
from hushwave.v1.round_pb2 import REFUSAL_UNAVAILABLE, Announcement, RoundReply
from hushwave_common.plan import Plan, Progress, Stage
from hushwave_common.wire import family_id, spec_of
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_server.coordinator.store import connect
from hushwave_server.training.archive import KEPT_MODELS, LEASE, Archive, Deposed, Overtaken
from hushwave_server.training.orders import make_current
from hushwave_server.training.strategy import cohorts_of
from tests.federation import NUMBERS, staged

pytestmark = pytest.mark.slow


def own_family(rounds=3):
    return [counting_spec(rounds, 100 + next(NUMBERS))]


class Moody(LightHome):
    """`moods` maps a kind of step to what becomes of its reply."""

    def __init__(self, *given):
        super().__init__(*given)
        self.moods, self.steps, self.updates = {}, [], []

    def take_step(self, step):
        self.steps.append(step)
        reply = super().take_step(step)
        self.updates += [reply.update.words] * reply.HasField("update")
        return self.moods.get(step.WhichOneof("step"), lambda same: same)(reply)


def moody(**moods):
    def make(*given):
        home = Moody(*given)
        home.moods = moods
        return home

    return make


def counts(home):
    return [model[model != 0].tolist() for model in home.models.values()]


def trained(stage, homes, expected):
    stage.wait_for(lambda: all(counts(home) == [expected] for home in homes), f"the model {expected}")


def refresh(stage, homes):
    for home in homes:
        for family in home.families.values():
            family.fresh = True
        stage.crowd.soon(home.send_home_state)


def says(stage, home, words):
    stage.wait_for(lambda: words in stage.family(home).why, f"the reason {words!r}")


@given(st.integers(3, 3000), st.integers(3, 32))
def test_cohorts_hold_every_home_once_and_are_balanced(number, largest):
    homes = [f"h{index}" for index in range(number)]
    cohorts = cohorts_of(homes, largest)
    sizes = sorted(map(len, cohorts))
    assert sorted(home for cohort in cohorts for home in cohort) == sorted(homes)
    assert 3 <= sizes[0] <= sizes[-1] <= min(sizes[0] + 1, max(largest, 5))


def test_training_says_why_it_waits_starts_by_itself_and_serves_latecomers(stage):
    family = own_family()
    homes = stage.homes(2, family, kind=Moody)
    says(stage, homes[0], "2 of the 3 homes that a round needs")
    homes += stage.homes(1, family, kind=Moody)
    trained(stage, homes, [1, 1, 1])
    says(stage, homes[0], "0 of the 3 homes that a run needs have new recordings")
    assert {
        Announcement.FromString(step.announcement).share for step in homes[0].steps if step.HasField("announcement")
    } == {0.5}

    def unwilling(*given):
        home = Moody(*given)
        next(iter(home.families.values())).willing = False
        return home

    (late,), (onlooker,) = stage.homes(1, family), stage.homes(1, family, kind=unwilling)
    trained(stage, [late, onlooker], [1, 1, 1])
    refresh(stage, homes)
    trained(stage, [*homes, late, onlooker], [2, 2, 2])
    assert (len(late.finished), onlooker.steps) == (3, [])

    stage.operator.roll_back(stage.family(late).models[0].id)
    trained(stage, [*homes, late, onlooker], [1, 1, 1])

    stage.disconnect(homes[:1])
    stage.connect(homes[:1])
    assert stage.wait_for(lambda: homes[0].welcome, "a welcome").last_update_serial == homes[0].finished[-1]


@pytest.mark.parametrize("step", ["announcement", "keys", "shares", "survivors", "unmask"])
def test_a_round_ends_without_a_home_that_is_lost_and_does_not_wait_for_it(stage, step):
    family = own_family()
    (lost,) = stage.homes(1, family, kind=moody(**{step: lambda _: None}))
    stage.operator.pause()
    homes = stage.homes(3, family)
    stage.operator.resume()
    stage.wait_for(lambda: any(each.HasField(step) for each in lost.steps), "the step")
    stage.disconnect([lost])
    trained(stage, homes, [1, 1, 1])
    assert not stage.events("round failed", family=stage.family(homes[0]).id)
    assert not stage.events("a home missed its deadline", home=lost.name)


def test_a_refusing_home_is_left_out_and_a_malformed_update_is_not_counted(stage):
    def cut_short(reply):
        reply.update.words = reply.update.words[:-4]
        return reply

    family = own_family()
    stage.operator.pause()
    refusing = moody(announcement=lambda reply: RoundReply(serial=reply.serial, refusal=REFUSAL_UNAVAILABLE))
    (refuser,), _ = stage.homes(1, family, kind=refusing), stage.homes(1, family, kind=moody(shares=cut_short))
    homes = stage.homes(5, family)
    stage.operator.resume()
    trained(stage, homes, [1, 1, 1])
    assert len(refuser.steps) == 1
    assert [each["homes"] for each in stage.events("round applied", family=stage.family(refuser).id)] == [5, 5, 5]


def test_the_home_that_sends_unreadable_shares_is_the_one_left_out(stage):
    def garble(reply):
        reply.shares.shares.update(dict.fromkeys(reply.shares.shares, bytes(82)))
        return reply

    family = own_family()
    stage.operator.pause()
    (bad,), homes = stage.homes(1, family, kind=moody(keys=garble)), stage.homes(3, family)
    stage.operator.resume()
    trained(stage, homes, [1, 1, 1])
    assert ([len(home.finished) for home in homes], len(bad.updates)) == ([3, 3, 3], 1)
    assert stage.events("a home sent unreadable shares", home=bad.name)


def test_a_run_waits_until_half_of_the_homes_have_news(stage):
    stage.operator.pause()
    homes = stage.homes(8, own_family(1))
    stage.operator.resume()
    trained(stage, homes, [1])
    refresh(stage, homes[:3])
    says(stage, homes[0], "3 of the 4 homes that a run needs")
    stage.disconnect(homes[4:])
    says(stage, homes[0], "3 of the 4 homes that a run needs")
    refresh(stage, homes[3:4])
    trained(stage, homes[:4], [2])


def test_a_run_waits_out_the_loss_of_most_of_its_homes(stage):
    family = own_family(1)
    stage.operator.pause()
    homes, away = stage.homes(3, family, kind=Moody), stage.homes(5, family, kind=moody(announcement=lambda _: None))
    stage.operator.resume()
    stage.wait_for(lambda: all(home.steps for home in away), "the run to begin")
    stage.disconnect(away)
    says(stage, homes[0], "Only 3 of the 8 homes")
    assert not any(home.updates for home in homes)
    away[0].moods.clear()
    stage.connect(away[:1])
    trained(stage, homes, [1])


def test_homes_with_other_learning_rates_share_a_family_and_the_commonest_rate_is_used(stage):
    def spec(rate, size=50):
        return spec_of("rated", (1,), Plan((Stage(1, 0, size, "adam", learning_rate=rate),), private=False), 0, 0)

    assert family_id(spec(0.5)) == family_id(spec(10)) != family_id(spec(0.5, 51))
    homes = [*stage.homes(1, [spec(10)]), *stage.homes(2, [spec(0.5)])]
    trained(stage, homes, [pytest.approx(0.5)])


def scramble(reply):
    reply.update.words = np.random.default_rng(1).bytes(len(reply.update.words))
    return reply


def test_a_home_that_spoils_every_sum_wastes_one_run_and_then_the_operator_decides(stage):
    family = own_family(2)
    homes = [*stage.homes(2, family, kind=Moody), *stage.homes(1, family, kind=moody(shares=scramble))]
    says(stage, homes[0], "cost as much as a run")
    assert len(homes[0].updates) == 2
    homes[-1].moods = {}
    stage.operator.pause()
    stage.operator.resume()
    trained(stage, homes, [1, 1])


def test_a_sum_that_no_honest_homes_could_make_is_not_applied_and_retries_slow_down(stage):
    family = own_family()
    homes = [*stage.homes(2, family), *stage.homes(1, family, kind=moody(shares=scramble))]
    says(stage, homes[0], "within 8 s")
    status = stage.family(homes[0])
    assert (status.round, status.model, "longer than honest homes" in status.why) == (0, "", True)
    homes[-1].moods = {}
    trained(stage, homes, [1, 1, 1])


def test_a_model_that_is_not_finite_is_never_published(stage):
    runaway = Stage(40, 0, 50, "adam", learning_rate=10, weight_decay=100)
    homes = stage.homes(3, [spec_of("runaway", (1,), Plan((runaway,), private=False), 0, 0)])
    stage.wait_for(lambda: stage.events("run abandoned, as its model is not finite"), "the run to be abandoned")
    assert not stage.family(homes[0]).models
    stage.disconnect(homes)


def test_a_home_with_two_families_is_in_one_round_at_a_time(stage):
    homes = stage.homes(3, [*own_family(), *own_family()], kind=Moody)
    stage.wait_for(lambda: all(counts(home) == [[1, 1, 1]] * 2 for home in homes), "both models")
    serials = [step.serial for step in homes[0].steps]
    assert serials == sorted(serials)
    assert len(serials) == 2 * 3 * 5


def test_a_stalled_home_costs_one_deadline_and_below_the_quorum_nobody_pays(tmp_path):
    with staged(tmp_path, paused=True, round_deadline=5, quorum=0.9, rest=3600) as stage:
        family = own_family()
        homes, (stalled,) = stage.homes(4, family, kind=Moody), stage.homes(1, family, kind=moody(keys=lambda _: None))
        stage.operator.resume()
        trained(stage, homes, [1, 1, 1])
        assert len(stalled.steps) == 2
        assert ["no quorum" in each["why"] for each in stage.events("round failed")] == [True]
        assert [len(home.updates) for home in homes] == [3] * 4


def test_no_update_is_stored_or_logged(stage):
    homes = stage.homes(3, own_family(), kind=Moody)
    trained(stage, homes, [1, 1, 1])
    with Redis.from_url(stage.federation.redis_url) as redis:
        values = [redis.get(key) or b"" for key in redis.scan_iter(_type="string")]
        values += [value for key in redis.scan_iter(_type="hash") for value in redis.hvals(key)]
    kept = b"".join([*values, *(replica.log.read_bytes() for replica in stage.federation.replicas)])
    assert not any(update[:16] in kept for home in homes for update in home.updates)
    assert next(iter(homes[0].models.values())).tobytes() in kept


def test_all_of_it_works_without_redis_server(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "which", lambda _: None)
    with staged(tmp_path, 2) as stage:
        assert "hushwave_lab.loopback.python_redis" in stage.federation.redis.command
        provider = stage.provider()
        homes = stage.homes(3, [counting_spec(2, 400_000)], granting=[provider])
        trained(stage, homes, [1, 1])
        assert all(provider.identify(home).residents for home in provider.grants())
        assert len(provider.grants()) == 3


async def test_the_archive_refuses_a_deposed_or_overtaken_leader(stage):
    def progress(value):
        return Progress.starting_from(np.full(4, value, np.float32))

    async with connect(f"{stage.federation.redis_url}/1", None) as redis:
        archive, record = Archive(redis), FamilyRecord(run="r")
        assert [await archive.take_lease(lease) for lease in ("old", "new")] == [True, False]
        for value in range(KEPT_MODELS + 2):
            await archive.publish("old", "f", record, progress(value), 3)
        assert len(record.models) == await redis.hlen("hushwave:models:f") == KEPT_MODELS

        await archive.carry_out(make_current, record.models[0].id)
        with pytest.raises(Overtaken):
            await archive.save("old", "f", record, progress(1))
        record, _ = await archive.checkpoint("f")
        first = await archive.next_serial("old", "f", record)

        await redis.delete(LEASE, "hushwave:serial")
        await archive.take_lease("new")
        await asyncio.sleep(0.002)
        assert await archive.next_serial("new", "f", record) > first
        for write in (archive.keep_lease("old"), archive.publish("old", "f", record, progress(-1), 3)):
            with pytest.raises(Deposed):
                await write
        record, checkpoint = await archive.checkpoint("f")
        assert (record.model, checkpoint) == (record.models[0].id, None)
