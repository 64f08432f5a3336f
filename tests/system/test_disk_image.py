"""A home that is put back with its whole disk, stamp and all."""

import shutil
from unittest.mock import patch

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from redis import Redis

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.replica_pb2 import HomeRecord
from hushwave_client.federation.joining import join
from hushwave_client.storage.folder import Home
from hushwave_client.storage.restore_guard import RestoreGuard
from hushwave_common.certificates import Role
from hushwave_lab.loopback.agents import simulated_home
from hushwave_lab.loopback.federation import Federation
from hushwave_provider.client import NotAnswered, Provider
from hushwave_server.coordinator.store import HOMES
from tests.command import hushwave

WITHDRAWALS = {
    "revoked": ["revoke", "revoked"],
    "narrowed": ["revoke", "narrowed", "--resident", "Ben"],
    "forgotten": ["forget", "Ben"],
    "paused": ["privacy", "--pause"],
}


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    with Federation(tmp_path_factory.mktemp("federation")) as running:
        yield running


def ask_after_a_restore(federation, name, withdrawal, *, heard):
    """The home and the provider both have this name. Unless the withdrawal is `heard`, no agent runs meanwhile."""
    folder, image = federation.folder / name, federation.folder / f"{name}-image"
    with simulated_home(folder, ["Ada", "Ben"]) as home:
        join(home, federation.invite(Role.HOME, name))

    def record():
        with Redis.from_url(federation.redis_url) as redis:
            return HomeRecord.FromString(redis.hget(HOMES, name) or b"")

    with Provider(federation.join(Role.PROVIDER, name), X25519PrivateKey.generate()) as provider:
        code = provider.pair(api.Terms(kinds=[api.KIND_IDENTIFY], per_day=10, watch_seconds=1, days=1))
        hushwave("grant", code, "--yes", "--resident=Ada", "--resident=Ben", "--home", folder)
        shutil.copytree(folder, image)
        hushwave(*withdrawal, "--home", folder)
        if heard:
            agent = federation.spawn(name, "agent", "--home", folder)
            federation.wait_for(lambda: record().withdrawals, "the coordinator to hear of it")
            agent.process.terminate()
            agent.process.wait()

        with Home(image) as home, patch.object(RestoreGuard, "_fits", return_value=True):
            home.guard.renew()
        agent = federation.spawn(image.name, "agent", "--home", image)
        federation.wait_for(lambda: "Connected" in agent.log.read_text(), "the restored home")
        federation.wait_for(lambda: bool(record().providers) != heard, "its state")
        return provider.identify(name)


@pytest.mark.parametrize("name", WITHDRAWALS)
def test_what_was_withdrawn_since_the_image_does_not_come_back(federation, name):
    with pytest.raises(NotAnswered, match="PERMISSION_DENIED"):
        ask_after_a_restore(federation, name, WITHDRAWALS[name], heard=True)


def test_control_it_does_if_the_coordinator_never_heard_of_it(federation):
    assert ask_after_a_restore(federation, "unheard", ["revoke", "unheard"], heard=False).home == "unheard"
