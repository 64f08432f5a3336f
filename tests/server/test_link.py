"""A real home's link, with its rooms played by the test, between a real coordinator and a real provider."""

import asyncio
import logging
import os
import time
from types import SimpleNamespace

import pytest
from redis import Redis

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.home_pb2 import ConnectRequest, Health, Heartbeat
from hushwave.v1.replica_pb2 import HomeRecord
from hushwave_client.agent.doctor.findings import check_clock
from hushwave_client.federation import health, uplink
from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import grants
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.privacy.receipts import Receipts
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.services import answering
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import public_half
from hushwave_common.protocol import PROTOCOL
from hushwave_provider.client import NotAnswered, Provider
from hushwave_server.coordinator.store import HOMES, RECEIPTS, UPDATES
from tests.command import call, hushwave, refusal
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


def test_a_home_with_nobody_enrolled_grants_occupancy_and_is_refused_the_rest_unasked(stage, tmp_path):
    with Home(tmp_path / "home") as home:
        (bare := Flat(stage, home)).connect()
        code, at = bare.offer(occupancy=True, names=True), ("--home", home.folder)
        for less in (["--without=occupancy"], ["--without=identify", "--without=watch"], ["--resident=Ada"]):
            refused = call(["grant", code, *less, *at], None, input="y\n")
            assert (refused.returncode, "Approve?" in refused.stdout, grants(home)) == (1, False, {})
        assert "empty or holds someone.\nApprove?" in hushwave("grant", code, *at, input="y\n")
        assert "about no resident" in hushwave("grants", *at)
        with Provider.from_folder(bare.folder) as provider:
            given = stage.wait_for(provider.grants, "the grant")[bare.name]
            assert (given.residents, given.terms.names) == ([], False)
            assert given.terms.kinds == [api.KIND_IDENTIFY, api.KIND_WATCH]
            for kind, told in (("nobody", api.PRESENCE_NOBODY), ("resident", api.PRESENCE_SOMEONE)):
                bare.verdict = Verdict(kind, "Ada" if kind == "resident" else None)
                (sighting,) = provider.identify(bare.name).findings.sightings
                assert (sighting.presence, sighting.HasField("resident")) == (told, False)
        bare.stop()


def test_forgetting_ends_a_grant_with_its_last_resident_and_leaves_one_that_had_none(stage, tmp_path):
    with enrolled_home(tmp_path / "home", "Ada", takes=1) as home:
        (own := Flat(stage, home)).connect()
        hushwave("grant", own.offer(occupancy=True), "--yes", "--home", home.folder)
        before = grants(home)
        assert [each.residents for each in before.values()] == [[]]
        own.grant(own.offer(occupancy=True))
        hushwave("forget", "Ada", "--home", home.folder)
        assert grants(home) == before
        with Provider.from_folder(own.folder) as provider, pytest.raises(NotAnswered, match="PERMISSION_DENIED"):
            provider.identify(own.name)
        own.stop()


def test_a_home_whose_clock_is_wrong_or_jumps_is_answered_and_doctor_tells(flat, monkeypatch):
    flat.grant(flat.offer())
    off = SimpleNamespace(seconds=90, monotonic=time.monotonic, time=lambda: time.time() + off.seconds)
    assert abs(uplink.probe(flat.home)) < 1
    for module in (answering, uplink):
        monkeypatch.setattr(module, "time", off)
    assert 60 < uplink.probe(flat.home) <= 91
    with Provider.from_folder(flat.folder) as provider:
        assert provider.identify(flat.name).time > time.time() + 60
        next(watch := provider.watch(flat.name))
        off.seconds = -90
        assert next(reply for reply in watch if reply.time < time.time() - 60)
        watch.close()
    assert "behind the coordinator's" in check_clock(time.time(), {}, uplink.probe(flat.home)).message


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


def test_a_dead_radio_is_told_at_once_after_a_reconnect(flat, stage, monkeypatch):
    def told():
        return next(each.health for each in stage.operator.homes() if each.name == flat.name)

    monkeypatch.setattr(health, "DEAD_SECONDS", 3)
    monkeypatch.setattr(flat, "monitors", {"hall": SimpleNamespace(receivers=[SimpleNamespace(live=False)])})
    flat.home.change_setting("privacy", "share_health", to=True)
    stage.wait_for(lambda: told().dead_radios, "the dead radio")
    sent, send = [], uplink.Stream.send
    monkeypatch.setattr(uplink.Stream, "send", lambda self, request: sent.append(request) or send(self, request))
    with stream(flat.home.credentials(), protocol=PROTOCOL) as usurper:
        next(usurper)
        stage.wait_for(lambda: any(each.HasField("hello") for each in sent), "the link to connect again")
    first = stage.wait_for(lambda: [each.health for each in sent if each.HasField("health")], "its health again")[0]
    flat.home.change_setting("privacy", "share_health", to=False)
    assert first == Health(shared=True, dead_radios=1)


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
        uplink.probe(flat.home)

    async def connect_and_keep_writing():
        async with uplink.open_stream(flat.home, flat.home.credentials()) as refused:
            for _ in range(200):
                refused.send(ConnectRequest(heartbeat=Heartbeat()))
            await refused.receive()

    for _ in range(20):  # in most tries, a write meets the stream's end
        with pytest.raises(uplink.Revoked):
            asyncio.run(connect_and_keep_writing())
