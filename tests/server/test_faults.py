"""A fleet trains and is asked without a break, behind a load balancer, while one thing after another goes wrong.

During each fault, a third replica is killed and started again under five homes, and five other homes are restarted.
"""

import signal
import threading
import time
from collections import Counter
from contextlib import ExitStack, suppress

import pytest
from grpc import StatusCode
from redis import OutOfMemoryError, Redis

from hushwave.v1.home_pb2 import GetOfferRequest
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2 import WatchRequest
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave.v1.round_pb2 import Announcement
from hushwave_common.certificates import Role
from hushwave_common.membership import renew
from hushwave_lab.loopback.crowd import Asking, Crowd
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider.client import NotAnswered
from tests.federation import SOAK, Stage, channel, status_of
from tests.needs import program
from tests.server.balancer import Balancer

HOMES = 300 if SOAK else 100
ROUNDS = 3
RECOVERY_SECONDS = 10
RESTARTED, ON_THE_THIRD = slice(10, 15), slice(15, 20)
pytestmark = pytest.mark.slow


class Tireless(LightHome):
    """Always has new recordings, keeps every model that it was sent, and can be made to hold a round up."""

    def __init__(self, *given):
        super().__init__(*given)
        self.always_fresh, self.history = True, []
        self.stall, self.stalled = False, threading.Event()

    def send_home_state(self):
        self.history += self.models.values()
        super().send_home_state()

    def take_step(self, step):
        if step.HasField("announcement"):
            self.number = Announcement.FromString(step.announcement).number
        if self.stall and step.HasField("survivors") and self.number == 1:
            self.stall = False
            return self.stalled.set()
        return super().take_step(step)


class Fleet(Stage):
    def hold_a_round(self):
        """Returns the leader, in the middle of a round that the homes have paid for."""
        home, third = self.all_homes[-1], self.federation.replicas[2]
        while self.wait_for(lambda: self.operator.training().leader, "a leader") == third.name:
            third.process.terminate()
            self.restart(third)
        home.stalled.clear()
        home.stall = True
        assert home.stalled.wait(120)
        leader = self.operator.training().leader
        return next(replica for replica in self.federation.replicas if replica.name == leader)

    def models(self):
        return [model.id for model in self.wait_for(lambda: self.family(self.all_homes[0]), "the status").models]

    def restart(self, replica):
        self.federation.restart(replica)
        address = self.federation.addresses[self.federation.replicas.index(replica)]
        self.wait_for(self.federation.operator_at(address).training, "the replica")

    def restart_others(self):
        third = self.federation.replicas[2]
        third.process.kill()
        self.federation.restart(third)
        self.crowd.remove(self.all_homes[RESTARTED])
        self.crowd.add(self.all_homes[RESTARTED], [self.federation.address])

    def others_are_back(self):
        def answers(home):
            with suppress(NotAnswered):
                return self.asker.identify(home.name).residents[0].pseudonym == home.name

        self.wait_for(self.federation.operator_at(self.federation.addresses[2]).training, "the third replica")
        others = self.all_homes[RESTARTED] + self.all_homes[ON_THE_THIRD]
        self.wait_for(lambda: all(map(answers, others)), "the restarted homes")

    def steady(self, homes):
        """The names of those that are not restarted."""
        return [home.name for home in homes[: RESTARTED.start] + homes[ON_THE_THIRD.stop :]]

    def recovers(self, fault, since=None):
        """Without help, from `since` on."""
        since, before = since or time.monotonic(), self.known_models
        self.wait_for(lambda: len(self.asking.since(since + RECOVERY_SECONDS)) >= 100, "queries")
        late = Counter(each.outcome for each in self.asking.since(since + RECOVERY_SECONDS))
        failures = [each.start - since for each in self.asking.since(since) if each.outcome != "answered"]
        print(f"\n{fault}: the last query to fail began after {max(failures, default=0):.1f} s; later ones: {late}")
        assert late["answered"] >= 0.99 * late.total()

        self.others_are_back()
        seen = set(self.models())
        self.known_models = self.wait_for(lambda: set(now := self.models()) - seen and now, "a new model", 300)
        kept = [model for model in before if model in self.known_models]
        assert kept == before[len(before) - len(kept) :]
        assert kept == before or len(self.known_models) == 20
        self.nothing_went_wrong()

    def nothing_went_wrong(self):
        assert "wrong" not in {each.outcome for each in self.asking.since(0)}
        for home in self.all_homes:
            counts = [set(model[:ROUNDS].tolist()) for model in list(home.history)]
            assert all(len(each) == 1 for each in counts), "a round was applied twice, or not at all"
            assert (runs := [min(each) for each in counts]) == sorted(runs), "a model was lost"
        applied = Counter((each["run"], each["round"]) for each in self.events("round applied"))
        assert max(applied.values()) == 1
        with channel(self.revoked) as line:
            offer = GetOfferRequest(code="A" * 16)
            assert status_of(lambda: HomeServiceStub(line).GetOffer(offer)) == StatusCode.UNAUTHENTICATED
        assert renew(self.all_homes[0].credentials).holder.name == self.all_homes[0].name
        assert not [line for replica in self.federation.replicas for line in replica.log.open() if "raceback" in line]


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    program("redis-server")
    (public,), balancer = free_addresses(1), Balancer()
    options = {"cohort_size": 10, "settle": 0, "rest": 1, "round_deadline": 30, "drain_delay": 1, "refresh": 3600}
    federation = Federation(tmp_path_factory.mktemp("faults"), 3, durable=True, public=public, **options)
    with federation, Crowd() as network, Crowd() as crowd, ExitStack() as stack:
        network.start(
            balancer.serve(public, dict(zip(federation.addresses[:2], federation.status_addresses[:2], strict=True)))
        )
        fleet = Fleet(federation, crowd, stack)
        fleet.balancer, fleet.asker = balancer, fleet.provider()
        fleet.wait_for(fleet.operator.training, "the load balancer")
        fleet.revoked = federation.join(Role.HOME, "revoked")
        fleet.operator.revoke("home", "revoked")
        fleet.all_homes = fleet.homes(HOMES, [counting_spec(ROUNDS, 2000)], [fleet.asker], Tireless, [public])
        crowd.remove(fleet.all_homes[ON_THE_THIRD])
        crowd.add(fleet.all_homes[ON_THE_THIRD], federation.addresses[2:])
        fleet.known_models = fleet.wait_for(fleet.models, "the first model", 300)
        with Asking(fleet.asker, fleet.steady(fleet.all_homes)) as fleet.asking:
            yield fleet


def test_the_leader_is_killed_in_mid_round(fleet):
    leader = fleet.hold_a_round()
    leader.process.kill()
    fleet.restart_others()
    held = fleet.events("run started")[-1]["run"]
    fleet.recovers("leader killed")
    assert [each["round"] for each in fleet.events("round applied", run=held)] == [1, 2, 3]
    fleet.restart(leader)


def test_both_replicas_are_rolled(fleet):
    for replica in fleet.federation.replicas[:2]:
        replica.process.terminate()
        assert replica.process.wait(60) == 0
        stopped = time.monotonic()
        if replica is fleet.federation.replicas[1]:
            fleet.restart_others()
        fleet.restart(replica)
    fleet.recovers("replicas rolled", stopped)


def test_connections_are_dropped_silently(fleet):
    fleet.balancer.forget_connections()
    fleet.restart_others()
    fleet.recovers("connections dropped")


def test_the_leader_is_paused_past_its_lease_and_resumed(fleet):
    leader = fleet.hold_a_round()
    leader.process.send_signal(signal.SIGSTOP)
    try:
        fleet.restart_others()
        fleet.recovers("leader paused")
    finally:
        depositions = len(leader.events("no longer leading"))
        leader.process.send_signal(signal.SIGCONT)
    fleet.recovers("leader resumed")
    assert len(leader.events("no longer leading")) > depositions
    assert fleet.operator.training().leader != leader.name


def test_redis_is_killed(fleet):
    fleet.hold_a_round()
    fleet.known_models = fleet.models()
    fleet.federation.redis.process.kill()
    killed = time.monotonic()
    fleet.restart_others()
    fleet.wait_for(lambda: "UNAVAILABLE" in {each.outcome for each in fleet.asking.since(killed)}, "a refusal")
    fleet.federation.restart(fleet.federation.redis)
    fleet.recovers("Redis killed", killed)


def test_redis_is_filled(fleet):
    with Redis.from_url(fleet.federation.redis_url) as redis:
        limit = redis.info("memory")["used_memory"] + 2**22
        redis.append("ballast", bytes(2**24))
        redis.config_set("maxmemory", limit)
        filled = time.monotonic()
        with pytest.raises(OutOfMemoryError):
            redis.set("more", 1)
        fleet.restart_others()
        fleet.wait_for(lambda: "not full" in fleet.family(fleet.all_homes[0]).why, "the reason")
        fleet.others_are_back()
        assert {each.outcome for each in fleet.asking.since(filled)} == {"answered"}
        redis.delete("ballast")
        fleet.recovers("Redis filled", filled)
        redis.config_set("maxmemory", 0)


def test_one_home_stalls_and_a_watch_is_never_read(fleet):
    with channel(fleet.asker.credentials) as line:
        unread = [IdentityServiceStub(line).Watch(WatchRequest(home=home.name)) for home in fleet.all_homes[:10]]
        fleet.hold_a_round()
        fleet.restart_others()
        fleet.recovers("one home stalled, Watch not read")
        assert all(watch.is_active() for watch in unread)
    assert fleet.events("a home missed its deadline", home=fleet.all_homes[-1].name)


def test_three_homes_in_ten_are_lost(fleet):
    lost, left = fleet.all_homes[-3 * HOMES // 10 :], fleet.all_homes[: -3 * HOMES // 10]
    fleet.asking.homes = fleet.steady(left)
    fleet.hold_a_round()
    fleet.crowd.remove(lost)
    fleet.restart_others()
    fleet.recovers("30% of homes lost")
    assert fleet.events("round applied")[-1]["homes"] == len(left)
    assert {home.name for home in lost} <= {home.name for home in fleet.operator.homes() if not home.online}
