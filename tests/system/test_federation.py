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
from hushwave_client.recognition.default.encoder import SharedLayers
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
    """On takes that no home has seen, it has found their centre, and shrinks the directions in which they vary.

    Real agents' noise cannot be seeded. Over 300 draws of it, the miss is 0.27 ± 0.02 and the gain 0.43 ± 0.01. Both
    stay under 0.6 if a home drops out, and are over 1 for noise alone.
    """
    unseen = []
    for house in town.houses:
        for person in house.stage.residents:
            files = [recording(tmp_path, person, doing, 99, room=house.stage.radio.room) for doing in ACTIVITIES]
            unseen += [each.windows.mean(0) for each in describe_files(house.home, ROOM, files).recordings]
    mean = np.mean(unseen, axis=0)

    def miss_and_gain(weights):
        layers, apart = SharedLayers.of(np.frombuffer(weights, "<f4"), len(mean)), unseen - mean
        usual_gain = np.linalg.norm(layers.weights) / len(mean) ** 0.5
        gain = np.linalg.norm(apart @ layers.weights) / np.linalg.norm(apart) / usual_gain
        return np.linalg.norm(layers.centre - mean) / np.linalg.norm(mean), gain

    announced = [Announcement.FromString(m.round.announcement) for m in town.tap.received if m.round.announcement]
    published = next(message.model.weights for message in town.tap.received if message.HasField("model"))
    assert miss_and_gain(announced[0].model) == pytest.approx((1, 1))
    assert max(miss_and_gain(published)) < 0.8, miss_and_gain(published)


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
