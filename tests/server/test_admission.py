"""Whom the coordinator lets in, and what it refuses from them."""

import queue
import signal
import time
from dataclasses import replace
from datetime import timedelta

import grpc
import pytest
from grpc import StatusCode
from grpc_health.v1 import health_pb2, health_pb2_grpc
from hypothesis import given
from hypothesis import strategies as st
from redis import Redis

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2 import KIND_IDENTIFY, IdentifyRequest, ListGrantsRequest, Terms
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave.v1.operator_pb2 import SetTrainingRequest
from hushwave.v1.operator_pb2_grpc import OperatorServiceStub
from hushwave.v1.round_pb2 import MaskedUpdate, RoundReply
from hushwave_common import membership
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.protocol import PROTOCOL
from hushwave_common.wire import MAX_BATCH, MAX_MESSAGE_BYTES, MAX_WEIGHTS, declare
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_provider.client import NotAnswered
from hushwave_server.cluster.bus import BEAT_SECONDS
from hushwave_server.limits import Rate
from hushwave_server.registrar.authority import Authority
from tests.federation import NUMBERS, channel, staged, status_of

HELLO = wire.ConnectRequest(hello=wire.Hello(protocol=PROTOCOL))


def home_state(*specs, family=None, providers=()):
    families = [declare(each) for each in specs]
    for each in families:
        each.id = family or each.id
    return wire.ConnectRequest(home_state=wire.HomeState(families=families, providers=providers))


def ending(credentials, *messages):
    """How the coordinator ends a stream that is sent these and then held open."""
    unsent = queue.Queue()
    for message in messages:
        unsent.put(message)
    with channel(credentials) as line, pytest.raises(grpc.RpcError) as failure:
        list(HomeServiceStub(line).Connect(iter(unsent.get, None), timeout=60))
    unsent.put(None)
    return failure.value


def test_no_certificate_and_another_cas_fail_the_handshake(stage):
    own, now = stage.provider().credentials, time.time()
    foreign = Authority.new("a:1", "a:1", now).certify(
        Role.PROVIDER, own.holder.name, own.private_key.public_key(), now, timedelta(1)
    )

    def ask(tls):
        with grpc.secure_channel(own.coordinator, tls, membership.CHANNEL_OPTIONS) as line:
            return IdentityServiceStub(line).ListGrants(ListGrantsRequest(), timeout=30)

    assert status_of(lambda: ask(grpc.ssl_channel_credentials(own.authorities))) == StatusCode.UNAVAILABLE
    assert status_of(lambda: ask(membership.tls(replace(own, certificate=foreign)))) == StatusCode.UNAVAILABLE
    assert not ask(membership.tls(own)).homes


@pytest.mark.parametrize("role", [Role.HOME, Role.PROVIDER, Role.OPERATOR])
def test_each_service_is_for_one_role(stage, role):
    with channel(stage.federation.join(role, "one-role")) as line:
        calls = {
            Role.HOME: lambda: next(HomeServiceStub(line).Connect(iter([HELLO]))),
            Role.PROVIDER: lambda: IdentityServiceStub(line).ListGrants(ListGrantsRequest()),
            Role.OPERATOR: lambda: OperatorServiceStub(line).SetTraining(SetTrainingRequest(paused=False)),
        }
        calls.pop(role)()
        assert [status_of(call) for call in calls.values()] == [StatusCode.PERMISSION_DENIED] * 2
        check, serving = health_pb2_grpc.HealthStub(line).Check, health_pb2.HealthCheckResponse.SERVING
        assert stage.wait_for(lambda: check(health_pb2.HealthCheckRequest()).status == serving, "a healthy report")


def test_revoking_ends_open_streams_at_any_replica_and_frees_the_name(stage):
    elsewhere = stage.federation.addresses[1]
    provider = stage.provider(elsewhere)
    home, other = stage.homes(2, granting=[provider], at=[elsewhere])
    stage.operator.revoke("home", home.name)
    stage.wait_for(lambda: len(home.endings) > 1, "the stream to end, and the next to be refused")
    assert set(home.endings) == {StatusCode.UNAUTHENTICATED}
    assert list(provider.grants()) == [other.name]
    with pytest.raises(HushwaveError, match="revoked"):
        membership.renew(home.credentials)

    stage.connect([LightHome(stage.federation.join(Role.HOME, home.name), [], {})])
    assert ending(home.credentials, HELLO).code() == StatusCode.UNAUTHENTICATED

    watch = provider.watch(other.name)
    next(watch)
    stage.operator.revoke("provider", provider.credentials.holder.name)
    for call in (lambda: list(watch), lambda: provider.identify(other.name)):
        with pytest.raises(NotAnswered, match="UNAUTHENTICATED"):
            call()


def test_a_revocation_that_redis_has_lost_comes_back_from_the_registrar(tmp_path):
    with staged(tmp_path, refresh=0.3) as stage, Redis.from_url(stage.federation.redis_url) as redis:
        credentials = stage.federation.join(Role.HOME, "stolen")
        stage.operator.revoke("home", "stolen")
        redis.flushall()
        stage.wait_for(lambda: redis.zcard("hushwave:revocations"), "the revocation to be put back")
        assert ending(credentials, HELLO).code() == StatusCode.UNAUTHENTICATED


def test_without_redis_nobody_is_let_in(tmp_path):
    with staged(tmp_path) as stage:
        provider, newcomer = stage.provider(), stage.federation.join(Role.HOME, "newcomer")
        (home,) = stage.homes(1, granting=[provider])
        provider.identify(home.name)
        stage.federation.redis.process.kill()
        stage.federation.redis.process.wait()
        assert ending(newcomer, HELLO).code() == StatusCode.UNAVAILABLE
        with pytest.raises(NotAnswered, match=r"UNAVAILABLE.*Redis"):
            provider.identify(home.name)

        stage.federation.restart(stage.federation.redis)
        stage.wait_for(lambda: stage.online() and provider.grants(), "the empty Redis to be filled in again")
        assert provider.identify(home.name).residents


def test_a_provider_is_not_let_in_on_old_news_while_redis_hangs(tmp_path):
    with staged(tmp_path) as stage:
        provider = stage.provider()
        (home,) = stage.homes(1, granting=[provider])
        provider.identify(home.name)
        stage.federation.redis.process.send_signal(signal.SIGSTOP)
        time.sleep(2 * BEAT_SECONDS)
        with pytest.raises(NotAnswered, match=r"UNAVAILABLE.*Redis"):
            provider.identify(home.name)


def test_a_home_may_name_its_recipe_by_module_and_object(stage):
    spec = counting_spec(1, 9)
    spec.recipe = "my_lab.recipes:Wavelets"
    (home,) = stage.homes(1, [spec])
    stage.wait_for(lambda: spec.recipe in [each.recipe for each in stage.operator.training().families], "it")
    assert not home.endings


@pytest.mark.parametrize("replica", [0, 1])
def test_a_newer_stream_ends_the_older(stage, replica):
    (home,) = stage.homes(1, at=stage.federation.addresses[:1])
    twin = replace(home.credentials, coordinator=stage.federation.addresses[replica])
    assert ending(twin, HELLO).code() == StatusCode.ABORTED  # as the first comes back in turn
    assert home.endings[0] == StatusCode.ABORTED


def replies(count, size):
    return wire.ConnectRequest(replies=wire.Replies(replies=[wire.QueryReply(id="x" * size)] * count))


def update(size):
    return wire.ConnectRequest(round=RoundReply(update=MaskedUpdate(words=bytes(size))))


@pytest.mark.parametrize(
    ("messages", "status", "cause"),
    [
        ([wire.ConnectRequest(hello=wire.Hello(protocol=0))], "FAILED_PRECONDITION", "Upgrade"),
        ([wire.ConnectRequest(hello=wire.Hello(protocol=1, version="\x1b[2J"))], "INVALID_ARGUMENT", "version"),
        ([home_state()], "INVALID_ARGUMENT", "start with Hello"),
        ([HELLO, HELLO], "INVALID_ARGUMENT", "second Hello"),
        ([HELLO, home_state(counting_spec(1, 9), family="0" * 16)], "INVALID_ARGUMENT", "digest"),
        ([HELLO, home_state(counting_spec(1, MAX_WEIGHTS + 1))], "INVALID_ARGUMENT", "weights"),
        ([HELLO, home_state(*(counting_spec(1, n) for n in range(1, 18)))], "INVALID_ARGUMENT", "16 families"),
        ([HELLO, home_state(providers=["Not a name"])], "INVALID_ARGUMENT", "provider's name"),
        ([HELLO, home_state(providers=["x" * 2**19])], "RESOURCE_EXHAUSTED", "Only an update"),
        ([HELLO, replies(MAX_BATCH + 1, 1)], "RESOURCE_EXHAUSTED", "at most 32 replies"),
        ([HELLO, replies(2, 2**18)], "RESOURCE_EXHAUSTED", "Only an update"),
        ([HELLO, update(MAX_MESSAGE_BYTES)], "RESOURCE_EXHAUSTED", "larger than max"),
        ([HELLO, *[update(1)] * 20_000], "RESOURCE_EXHAUSTED", "too many messages"),
        ([HELLO], "UNAVAILABLE", "fell silent"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_home_is_told_what_was_wrong(stage, messages, status, cause):
    error = ending(stage.federation.join(Role.HOME, f"odd-{next(NUMBERS)}"), *messages)
    assert (error.code().name, cause in error.details()) == (status, True), error.details()


def test_a_provider_that_calls_too_often_slows_down_alone(tmp_path):
    with staged(tmp_path, calls_per_second=1) as stage:
        eager, calm = stage.provider(), stage.provider()
        (home,) = stage.homes(1, granting=[eager, calm])
        with channel(eager.credentials) as line:
            calls = [IdentityServiceStub(line).Identify.future(IdentifyRequest(home=home.name)) for _ in range(60)]
            assert {call.code() for call in calls} == {StatusCode.OK, StatusCode.RESOURCE_EXHAUSTED}
        assert calm.identify(home.name).residents


def test_a_list_of_codes_waits_for_the_rate(tmp_path):
    with staged(tmp_path, calls_per_second=5) as stage:
        terms = Terms(kinds=[KIND_IDENTIFY], days=1, per_day=1, watch_seconds=1)
        codes = stage.provider().pair_each([f"Flat {number}" for number in range(30)], terms)
        assert len({each.code for each in codes}) == 30


@given(st.lists(st.floats(0, 2), max_size=200), st.integers(1, 20), st.integers(1, 20))
def test_a_rate_allows_its_burst_and_never_more_than_its_refill(gaps, per_second, burst):
    rate, now = Rate(per_second, burst), 1e6
    assert [rate.allows("a", now) for _ in range(burst + 1)] == [True] * burst + [False]
    allowed = sum(rate.allows("a", now := now + gap) for gap in gaps)
    assert allowed <= per_second * sum(gaps) + 0.01
    assert rate.allows("b", now)
