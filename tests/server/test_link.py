"""A real home's link, with its rooms played by the test, between a real coordinator and a real provider."""

import logging
import os
import time
from types import SimpleNamespace

import pytest
from redis import Redis

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.home_pb2 import Health
from hushwave.v1.replica_pb2 import HomeRecord
from hushwave_client.agent.doctor.findings import check_clock
from hushwave_client.federation import uplink
from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import grants
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.privacy.receipts import Receipts
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.services import answering
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import public_half
from hushwave_common.protocol import PROTOCOL
from hushwave_provider.client import Provider
from hushwave_server.coordinator.store import HOMES, RECEIPTS, UPDATES
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home
from tests.server.flat import Flat
from tests.server.test_protocol import stream

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def flat(stage, tmp_path_factory):
    with enrolled_home(tmp_path_factory.mktemp("flat") / "home", "Ada", takes=1) as home:
        (running := Flat(stage, home)).connect()
        yield running
        running.stop()


def test_a_code_is_typed_whole_and_used_once_and_its_secret_half_stays_at_home(flat, stage):
    code = flat.offer(plain=True)
    for slip in (public_half(code), code[:-1] + ("A" if code[-1] != "A" else "B")):
        with pytest.raises(HushwaveError, match="second half"):
            flat.grant(slip)

    with Redis.from_url(stage.federation.redis_url) as redis, redis.monitor() as monitor:
        flat.grant(code)
        stage.wait_for(lambda: not redis.exists(f"hushwave:offer:{public_half(code)}"), "the offer to go")
        with Provider.from_folder(flat.folder) as provider:
            assert provider.grants()[flat.name].code == code
        redis.echo("seen")
        seen = ""
        while '"ECHO" "seen"' not in seen:
            seen += monitor.connection.read_response(disable_decoding=True).decode()
    assert (public_half(code) in seen, code[20:] in seen) == (True, False)
    assert "used" in refusal("grant", code, "--yes", "--resident=Ada", "--home", flat.home.folder)


@pytest.mark.parametrize("occupancy", [False, True])
def test_verify_tells_a_dead_radio_from_absence_and_nothing_else_apart(flat, occupancy):
    ada, told = flat.grant(flat.offer(occupancy=occupancy)), {}
    with Provider.from_folder(flat.folder) as provider:
        for kind in ("resident", "unknown", "nobody", "no_signal"):
            flat.verdict = Verdict(kind, "Ada")
            told[kind] = provider.verify(flat.name, ada).findings
    assert (told["resident"].verified, told["resident"].no_signal) == (True, False)
    assert told["unknown"] == told["nobody"] == api.Findings()
    assert (told["no_signal"].verified, told["no_signal"].no_signal) == (False, True)
    assert [each.presence for each in told["no_signal"].sightings] == [api.PRESENCE_NO_SIGNAL] * occupancy
    assert hushwave("query", flat.name, "--verify", ada, "--provider", flat.folder) == "no signal\n"


def test_a_home_whose_clock_is_wrong_or_jumps_is_answered_and_doctor_tells(flat, monkeypatch):
    flat.grant(flat.offer())
    off = SimpleNamespace(seconds=90, monotonic=time.monotonic, time=lambda: time.time() + off.seconds)
    assert abs(uplink.reach(flat.home)) < 1
    for module in (answering, uplink):
        monkeypatch.setattr(module, "time", off)
    assert 60 < uplink.reach(flat.home) <= 91
    with Provider.from_folder(flat.folder) as provider:
        assert provider.identify(flat.name).time > time.time() + 60
        next(watch := provider.watch(flat.name))
        off.seconds = -90
        assert next(reply for reply in watch if reply.time < time.time() - 60)
        watch.close()
    assert "behind the coordinator's" in check_clock(time.time(), {}, uplink.reach(flat.home)).message


def test_health_is_told_only_by_the_households_choice_and_is_in_its_audit_log(flat, stage):
    def told():
        return next(each.health for each in stage.operator.homes() if each.name == flat.name)

    def logged(kind):
        return sum(entry.messages for entry in audit.entries(flat.home) if entry.kind == kind)

    beats, flat.monitors = logged("heartbeat"), {"hall": SimpleNamespace(receivers=[SimpleNamespace(live=True)])}
    stage.wait_for(lambda: logged("heartbeat") > beats + 1, "a few seconds")
    assert (told(), logged("health")) == (Health(), 0)
    flat.home.change_setting("privacy", "share_health", to=True)
    stage.wait_for(lambda: told() == Health(shared=True), "its health")
    flat.home.change_setting("privacy", "share_health", to=False)
    stage.wait_for(lambda: told() == Health(), "it to be taken back")
    assert logged("health") == 2


def test_a_second_agent_is_told_once_and_takes_over_when_the_first_ends(flat, stage, caplog):
    flat.stop()
    with stream(flat.home.credentials(), protocol=PROTOCOL, agent=os.urandom(16)) as other:
        next(other)
        flat.start()
        stage.wait_for(lambda: len(stage.events("a second agent of a home was refused", home=flat.name)) > 2, "tries")
        assert other.is_active()
    (warning,) = [each for each in caplog.records if each.levelno == logging.WARNING]
    assert "copy of this folder" in warning.getMessage()
    stage.wait_for(lambda: flat.link.startswith("Connected"), "the link")


def test_numbers_that_the_coordinator_invents_cost_nothing(flat, stage):
    flat.grant(flat.offer())
    given, credentials = grants(flat.home), flat.home.credentials()
    key, receipts = credentials.holder.identity, Receipts.of(flat.home, credentials)

    def welcomed_with(receipt):
        flat.stop()
        with Redis.from_url(stage.federation.redis_url) as redis:
            record = HomeRecord(key=key, withdrawals=99, withdrawals_receipt=receipt, saved_ms=2**62)
            redis.hset(UPDATES, key, 7)
            redis.hset(RECEIPTS, key, receipt)
            redis.hset(HOMES, flat.name, record.SerializeToString())
        flat.connect()
        return read_ledger(flat.home).restored, grants(flat.home)

    for forged in (b"", receipts.make("update", 6), receipts.make("withdrawals", 7)):
        assert welcomed_with(forged) == (False, given)
    assert welcomed_with(receipts.make("update", 7)) == (True, {})  # control: the home's own receipt


def test_a_revoked_home_is_told_what_to_do(flat, stage):
    stage.operator.revoke("home", flat.name)
    with pytest.raises(HushwaveError, match="hushwave leave"):
        uplink.reach(flat.home)
