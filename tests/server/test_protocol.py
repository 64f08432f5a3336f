"""Homes of other releases, and what a stream's two ends agree on."""

import queue
from contextlib import contextmanager
from dataclasses import replace

import grpc
import pytest

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2 import IdentifyRequest
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_common.certificates import Role
from hushwave_common.protocol import PROTOCOL
from tests.command import refusal
from tests.federation import NUMBERS, channel, staged

HEARTBEAT = wire.ConnectRequest(heartbeat=wire.Heartbeat())
UNKNOWN = wire.ConnectRequest.FromString(b"\xfa\x07\x03new")


@contextmanager
def stream(credentials, *messages, **hello):
    unsent = queue.Queue()
    for message in (wire.ConnectRequest(hello=wire.Hello(**hello)), *messages):
        unsent.put(message)
    with channel(credentials) as line:
        yield HomeServiceStub(line).Connect(iter(unsent.get, None), timeout=60)
    unsent.put(None)


def new_home(stage):
    return stage.federation.join(Role.HOME, f"speaker-{next(NUMBERS)}")


@pytest.mark.parametrize(("newest", "agreed"), [(1, 1), (PROTOCOL, PROTOCOL), (PROTOCOL + 5, PROTOCOL)])
def test_the_newest_shared_protocol_is_spoken_and_an_unknown_message_is_passed_over(stage, newest, agreed):
    with stream(new_home(stage), UNKNOWN, HEARTBEAT, protocol=newest, oldest_protocol=1) as replies:
        assert next(replies).welcome.protocol == agreed
        assert next(replies).HasField("heartbeat")


def test_a_home_that_is_too_new_is_told_who_must_upgrade(stage):
    with stream(new_home(stage), protocol=PROTOCOL + 2, oldest_protocol=PROTOCOL + 1) as replies:
        assert (replies.code().name, "Ask the operator" in replies.details()) == ("FAILED_PRECONDITION", True)


def test_a_released_home_is_asked_but_not_trained(stage):
    provider, home = stage.provider(), new_home(stage)
    family = wire.Family(id="of another scheme", willing=True)
    home_state = wire.HomeState(families=[family], providers=[provider.credentials.holder.name])
    with stream(home, wire.ConnectRequest(home_state=home_state), HEARTBEAT, protocol=1, version="0.1.0") as replies:
        assert [next(replies).WhichOneof("message") for _ in range(2)] == ["welcome", "heartbeat"]
        with channel(provider.credentials) as line:
            asking = IdentityServiceStub(line).Identify.future(IdentifyRequest(home=home.holder.name))
            assert next(replies).queries.queries[0].provider == provider.credentials.holder.name
            asking.cancel()
        assert family.id not in [each.id for each in stage.operator.training().families]


@pytest.mark.slow
def test_the_operator_chooses_the_oldest_release_that_is_served(tmp_path):
    with staged(tmp_path, oldest_version="0.9.0") as stage:
        with stream(new_home(stage), protocol=PROTOCOL, version="0.10.0.dev1") as replies:
            assert next(replies).HasField("welcome")
        with stream(new_home(stage), protocol=PROTOCOL, version="0.8.9") as replies:
            assert (replies.code().name, "serves 0.9.0" in replies.details()) == ("FAILED_PRECONDITION", True)
    assert "three numbers" in refusal("coordinator", "--invite-file", __file__, "--oldest-version", "new")


@pytest.mark.parametrize("replica", [0, 1])
def test_a_second_agent_is_refused_and_the_first_keeps_its_stream(stage, replica):
    home = new_home(stage)
    there = replace(home, coordinator=stage.federation.addresses[replica])
    with stream(home, protocol=PROTOCOL, agent=b"first") as first:
        next(first)
        stage.wait_for(lambda: home.holder.name in stage.online(there.coordinator), "the first")
        with stream(there, protocol=PROTOCOL, agent=b"copy") as copy:
            assert (copy.code(), "copy of this folder" in copy.details()) == (grpc.StatusCode.ALREADY_EXISTS, True)
        assert first.is_active()
        assert stage.events("a second agent of a home was refused", home=home.holder.name)

        with stream(there, protocol=PROTOCOL, agent=b"first") as control_same_agent:
            assert next(control_same_agent).HasField("welcome")
            assert first.code() == grpc.StatusCode.ABORTED
