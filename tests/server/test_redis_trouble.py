"""Redis is full, or has lost everything, while a home is away."""

from urllib.request import urlopen

import pytest
from redis import Redis

from hushwave_provider.client import NotAnswered
from tests.federation import staged

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stage(tmp_path_factory):
    with staged(tmp_path_factory.mktemp("federation"), 2) as running:
        yield running


@pytest.fixture
def redis(stage):
    with Redis.from_url(stage.federation.redis_url) as client:
        yield client
        client.config_set("maxmemory", 0)


def page(stage, path):
    with urlopen(f"http://{stage.federation.status_addresses[0]}/{path}") as response:
        return response.read().decode()


def status(provider, home):
    with pytest.raises(NotAnswered) as failure:
        provider.identify(home.name)
    return failure.value.status.name


def test_a_replica_that_says_ready_takes_homes_and_queries_while_redis_is_full(stage, redis):
    provider = stage.provider()
    assert "hushwave_redis_full 0.0" in page(stage, "metrics")
    redis.config_set("maxmemory", 1)
    stage.wait_for(lambda: "hushwave_redis_full 1.0" in page(stage, "metrics"), "the metric")
    assert page(stage, "readyz") == "ready\n"
    homes = stage.homes(2, granting=[provider])
    assert all(provider.identify(home.name).residents for home in homes)
    stage.wait_for(lambda: len(provider.grants()) == 2, "the grants to be listed")


def test_after_a_loss_of_redis_an_offline_home_is_still_offline_and_nothing_withdrawn_returns(stage, redis):
    provider = stage.provider()
    away, withdrawn, revoked = stage.homes(3, granting=[provider], at=stage.federation.addresses[1:])
    stage.wait_for(lambda: len(provider.grants()) == 3, "the grants")
    withdrawn.grants.clear()
    stage.crowd.soon(withdrawn.send_home_state)
    stage.wait_for(lambda: len(provider.grants()) == 2, "the withdrawal")
    stage.disconnect([away, withdrawn, revoked])
    stage.operator.revoke("home", revoked.name)

    def told():
        return provider.grants(), [status(provider, home) for home in (away, withdrawn, revoked)]

    expected = {away.name: None}, ["UNAVAILABLE", "PERMISSION_DENIED", "PERMISSION_DENIED"]
    redis.flushall()
    assert told() == expected
    stage.wait_for(lambda: redis.hexists("hushwave:homes", away.name), "the record to be put back")
    assert not redis.hexists("hushwave:homes", revoked.name)
    assert told() == expected


def test_a_save_that_lands_after_a_revocation_brings_no_grant_back(stage, redis):
    provider = stage.provider()
    (home,) = stage.homes(1, granting=[provider])
    stage.wait_for(lambda: home.name in provider.grants(), "the grant")
    stage.disconnect([home])
    stage.operator.revoke("home", home.name)
    redis.zadd(f"hushwave:granted:{provider.credentials.holder.name}", {home.name: 0})
    assert (provider.grants(), status(provider, home)) == ({}, "PERMISSION_DENIED")
