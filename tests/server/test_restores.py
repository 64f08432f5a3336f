"""The ledger or Redis is put back to an earlier state, under two running replicas."""

import sqlite3
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from redis import Redis

from hushwave.v1.operator_pb2 import RevokeRequest
from hushwave.v1.operator_pb2_grpc import OperatorServiceStub
from hushwave.v1.registrar_pb2 import Revocation
from hushwave_common import membership
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_lab.loopback.light_home import counting_spec
from hushwave_provider.client import NotAnswered, Provider
from tests.federation import SEALING_KEY, channel, staged, status_of

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("federation"), 2, settle=0.2, rest=0.5) as running:
        yield running


@contextmanager
def forgotten(stage):
    """The ledger is backed up before the block, and restored after it."""
    with (
        closing(sqlite3.connect(stage.federation.secret / "ledger.sqlite")) as ledger,
        closing(sqlite3.connect(":memory:")) as copy,
    ):
        ledger.backup(copy)
        yield
        copy.backup(ledger)


def answered(stage, credentials, home):
    """At each replica."""

    def at(address):
        with Provider(replace(credentials, coordinator=address), SEALING_KEY) as provider:
            try:
                return bool(provider.identify(home.name).residents)
            except NotAnswered as error:
                if "revoked" not in str(error):
                    raise
                return False

    return [at(address) for address in stage.federation.addresses]


def wait_until_refused(stage, credentials, home):
    stage.wait_for(lambda: not any(answered(stage, credentials, home)), "both replicas to refuse")


def test_members_whom_the_ledger_forgot_are_revoked_by_name(stage):
    with forgotten(stage):
        late, bystander = stage.provider(), stage.provider()
        home, late_home = stage.homes(2, granting=[late, bystander])
    name = late.credentials.holder.name
    with pytest.raises(HushwaveError, match="--unlisted"):
        stage.operator.revoke("provider", name)
    stage.operator.revoke("home", name, unlisted=True)
    assert all(answered(stage, late.credentials, home))

    stage.operator.revoke("provider", name, unlisted=True)
    successor = stage.federation.join(Role.PROVIDER, name)
    wait_until_refused(stage, late.credentials, home)
    assert all(answered(stage, successor, home))

    stage.operator.revoke("home", late_home.name, unlisted=True)
    stage.wait_for(lambda: len(late_home.endings) > 1, "the stream to end, and the next to be refused")
    assert list(bystander.grants()) == [home.name]


def test_revoking_a_name_that_joined_again_ends_the_forgotten_key_too(stage):
    with forgotten(stage):
        late = stage.provider()
    (home,), name = stage.homes(1, granting=[late]), late.credentials.holder.name
    again = stage.federation.join(Role.PROVIDER, name)
    assert all(answered(stage, late.credentials, home))
    stage.operator.revoke("provider", name)
    for credentials in (late.credentials, again):
        wait_until_refused(stage, credentials, home)


def test_neither_key_of_a_name_that_changed_hands_since_the_backup_gets_through(stage):
    first = stage.provider()
    (home,), name = stage.homes(1, granting=[first]), first.credentials.holder.name
    with forgotten(stage):
        stage.operator.revoke("provider", name)
        second = stage.federation.join(Role.PROVIDER, name)
    wait_until_refused(stage, membership.renew(first.credentials), home)
    assert all(answered(stage, second, home))
    stage.operator.revoke("provider", name)
    wait_until_refused(stage, second, home)


@pytest.mark.parametrize("until_ms", [0, 2**62])
def test_a_revocation_needs_a_time_that_has_come(stage, until_ms):
    request = RevokeRequest(revocations=[Revocation(role="home", name="elm", until_ms=until_ms)])
    with channel(stage.operator.credentials) as line:
        assert status_of(lambda: OperatorServiceStub(line).Revoke(request)).name == "INVALID_ARGUMENT"


def test_an_emptied_redis_gets_its_grants_and_its_pause_back(stage):
    provider = stage.provider()
    stage.operator.pause()
    homes = stage.homes(4, [counting_spec(2, 77)], granting=[provider])
    stage.wait_for(lambda: len(provider.grants()) == 4, "the grants to be stored")
    terms = len(stage.events("leading"))
    with Redis.from_url(stage.federation.redis_url) as redis:
        redis.flushall()
        stage.wait_for(lambda: redis.exists("hushwave:orders"), "the pause to be put back")
    stage.wait_for(lambda: len(provider.grants()) == 4, "the homes of both replicas to be listed")
    stage.wait_for(lambda: len(stage.events("leading")) > terms, "a new leader")
    assert stage.operator.training().paused
    assert not any(home.round_bytes for home in homes)

    stage.federation.operator_at(stage.federation.addresses[1]).resume()
    stage.wait_for(lambda: homes[0].models, "a model")
    assert not stage.operator.training().paused


def test_a_model_that_redis_has_lost_comes_back_from_the_homes_before_any_run(stage):
    family = [counting_spec(1, 100_000)]
    stage.operator.pause()
    homes = stage.homes(3, family)
    stage.operator.resume()
    model = stage.wait_for(lambda: all(home.models for home in homes) and stage.family(homes[0]).model, "a model")
    for home in homes[1:]:
        home.models = {family: weights + 1 for family, weights in home.models.items()}
    stage.operator.pause()
    for home in homes:
        next(iter(home.families.values())).fresh = True
        stage.crowd.soon(home.send_home_state)

    with Redis.from_url(stage.federation.redis_url) as redis:
        redis.flushall()
    stage.wait_for(lambda: stage.events("model recovered", model=model), "the model, from the home with a true copy")
    assert [each.id for each in stage.family(homes[0]).models] == [model]

    stage.operator.resume()
    (late,) = stage.homes(1, family)
    stage.wait_for(lambda: any(weights[0] == 2 for weights in late.models.values()), "a run that goes on from it")
