"""Real agents, gRPC, TLS and Redis."""

import itertools
import os
import signal
from dataclasses import replace

import grpc
import numpy as np
import pytest

from hushwave.v1 import home_pb2, identity_pb2
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave.v1.round_pb2 import Announcement
from hushwave_client.privacy import audit
from hushwave_client.recognition.default.encoder import SharedLayers, unit
from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_files
from hushwave_client.services.overview import spending
from hushwave_client.storage.rooms import rooms
from hushwave_common.certificates import Role
from hushwave_common.membership import CHANNEL_OPTIONS, tls
from hushwave_lab.demo.stages import ROOM
from hushwave_lab.simulator.body import ACTIVITIES
from tests.home.simulated import recording
from tests.privacy.cohort import credentials as foreign_credentials


def test_the_model_improves_over_rounds(town, tmp_path):
    """On takes that no home has seen, one person's windows end up closer together than two people's."""
    unseen = []
    for house in town.houses:
        for person in house.stage.residents:
            files = [recording(tmp_path, person, doing, 99, room=house.stage.radio.room) for doing in ACTIVITIES]
            unseen.append(np.concatenate([r.windows for r in describe_files(house.home, ROOM, files).recordings]))

    def separation(weights):
        layers = SharedLayers.of(np.frombuffer(weights, "<f4"), unseen[0].shape[1])
        centres = [unit((windows - layers.centre) @ layers.weights).mean(0) for windows in unseen]
        return np.mean([a @ a for a in centres]) - np.mean(
            [a @ b for a, b in zip(centres[::2], centres[1::2], strict=True)]
        )

    announced = [Announcement.FromString(m.round.announcement) for m in town.tap.received if m.round.announcement]
    models = {each.number: each.model for each in reversed(announced)}
    published = next(message.model.weights for message in town.tap.received if message.HasField("model"))
    first, last = separation(models[0]), separation(published)
    assert last > first + 0.1, (first, last)


def test_every_home_paid_its_share_and_rebuilt_its_gallery(town):
    for house in town.houses:
        assert all(0.45 < resident.most <= 1 for resident in spending(house.home))
    assert any(rooms(house.home)[ROOM].adopted for house in town.houses)


def test_the_audit_log_counts_every_byte_of_the_rounds(town):
    logged = sum(entry.size for entry in audit.entries(town.home) if entry.kind == "masked update")
    assert logged == sum(request.ByteSize() for request in town.tap.requests() if request.round.HasField("update")) > 0


def status_of(town, security, call):
    with grpc.secure_channel(town.federation.address, security, CHANNEL_OPTIONS) as channel:
        with pytest.raises(grpc.RpcError) as refusal:
            call(channel)
        return refusal.value.code().name


def as_provider(channel):
    return IdentityServiceStub(channel).Identify(identity_pb2.IdentifyRequest(home="NOT A NAME"), timeout=30)


def as_home(channel):
    return HomeServiceStub(channel).GetOffer(home_pb2.GetOfferRequest(code="AAAA-AAAA-AAAA-AAAA"), timeout=30)


@pytest.mark.parametrize(
    ("role", "other", "call", "admitted"),
    [(Role.PROVIDER, Role.HOME, as_provider, "INVALID_ARGUMENT"), (Role.HOME, Role.PROVIDER, as_home, "NOT_FOUND")],
)
def test_who_is_refused(town, role, other, call, admitted):
    ours, wrong_role = (town.federation.join(each, f"{each}-as-{role}") for each in (role, other))
    foreign = replace(foreign_credentials("intruder", role, "another"), authorities=ours.authorities)
    assert status_of(town, tls(ours), call) == admitted
    assert status_of(town, grpc.ssl_channel_credentials(ours.authorities), call) == "UNAVAILABLE"
    assert status_of(town, tls(foreign), call) == "UNAVAILABLE"
    assert status_of(town, tls(wrong_role), call) == "PERMISSION_DENIED"


def test_a_run_ends_without_a_killed_home_which_later_gets_the_model(town, tmp_path):
    federation, operator, updates = town.federation, town.federation.operator, itertools.count(1)
    victim = federation.child(town.houses[-1].name)

    def kill_in_mid_round(request):
        if request.round.HasField("shares") and next(updates) == 1:
            os.killpg(victim.process.pid, signal.SIGKILL)
        return request

    operator.pause()
    town.tap.bend_request = kill_in_mid_round
    for house in town.houses:
        person = house.stage.residents[0]
        as_many = range(50, 50 + len(rooms(house.home)[ROOM].recordings))
        new = [recording(tmp_path, person, take=take, room=house.stage.radio.room) for take in as_many]
        enrolling.enroll(house.home, person, describe_files(house.home, ROOM, new))
    operator.resume()
    [_, second] = federation.wait_for(lambda: (m := operator.training().families[0].models)[1:] and m, "a run", 400)
    town.tap.bend_request = lambda request: request
    assert (victim.process.poll(), second.homes) == (-signal.SIGKILL, 3)

    federation.restart(victim)
    federation.wait_for(lambda: all(second.id in home.models.values() for home in operator.homes()), "the model")
