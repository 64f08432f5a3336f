"""The Python clients against a real home's link: following, renewing, codes in bulk, and each documented status."""

import asyncio
import csv
import re
import ssl
import time
from contextlib import aclosing, closing
from dataclasses import replace
from datetime import timedelta
from http.client import HTTPSConnection

import grpc
import pytest
from cryptography import x509
from redis import Redis

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_client.privacy.grants import approve, grants, revoke
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.services.answering import MAX_WATCHES
from hushwave_common import membership
from hushwave_common.certificates import ENDORSEMENT, Role, uri_in
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import public_half
from hushwave_common.protocol import UNANSWERED, reason_of
from hushwave_common.sizes import MAX_MESSAGE_BYTES
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider.client import AsyncProvider, Gap, NotAnswered, Provider, Reply
from hushwave_provider.gateway.serving import Settings, serving
from hushwave_provider.renewing import LOOK_SECONDS, Renewing
from hushwave_server.registrar.authority import COORDINATOR_INVITE_FILE, load_authority
from tests.command import call, hushwave, refusal
from tests.federation import channel, staged
from tests.home.simulated import enrolled_home
from tests.needs import ROOT
from tests.server.flat import Flat

pytestmark = pytest.mark.slow
DOCUMENTED = set(re.findall(r"^\| `([A-Z_]+)` \| `?(\w+)", (ROOT / "docs/api.md").read_text(), re.MULTILINE))


@pytest.fixture(scope="module")
def flat(stage, tmp_path_factory):
    with enrolled_home(tmp_path_factory.mktemp("flat") / "home", "Ada", takes=1) as home:
        (running := Flat(stage, home)).connect()
        running.verdict = Verdict("resident", "Ada")
        yield running
        running.stop()


@pytest.fixture
def provider(flat, stage):
    flat.grant(flat.offer())
    with Provider.from_folder(flat.folder) as client:
        stage.wait_for(client.grants, "the grant")
        yield client


def narrow(flat, provider, **terms):
    approve(flat.home, replace(grants(flat.home)[provider.credentials.holder.name], **terms))


def test_follow_outlasts_a_restart_of_the_home_with_no_query_left(flat, provider):
    narrow(flat, provider, per_day=1)
    assert (provider.grant(flat.name).queries_left, provider.identify(flat.name).queries_left) == (1, 0)
    with pytest.raises(NotAnswered, match="used up"):  # control: a plain Watch costs a query
        next(provider.watch(flat.name))
    with closing(provider.follow(flat.name)) as stream:
        assert next(each for each in stream if isinstance(each, Reply)).residents
        flat.stop()
        assert next(each for each in stream if isinstance(each, Gap)).reason == "offline"
        flat.connect()
        assert next(each for each in stream if isinstance(each, Reply)).residents
        revoke(flat.home, provider.credentials.holder.name)
        with pytest.raises(NotAnswered, match="PERMISSION_DENIED"):
            list(stream)


def test_follow_outlasts_its_replica_and_ends_with_its_client(tmp_path):
    with staged(tmp_path) as stage:
        provider, (replica,) = stage.provider(), stage.federation.replicas
        (home,) = stage.homes(1, granting=[provider])
        stream = provider.follow(home.name)
        assert next(stream).residents
        replica.process.kill()
        assert next(each for each in stream if isinstance(each, Gap)).reason == "unreachable"
        stage.federation.restart(replica)
        assert next(each for each in stream if isinstance(each, Reply)).residents
    with pytest.raises(ValueError, match="closed"):
        list(stream)


def test_the_asyncio_client_watches_and_asks_at_once(stage, flat, provider):
    async def ask():
        async with AsyncProvider.from_folder(flat.folder) as client, aclosing(client.watch(flat.name)) as stream:
            return [await anext(stream), *await asyncio.gather(*(client.identify(flat.name) for _ in range(3)))]

    replies = stage.crowd.start(ask()).result()
    assert sorted(reply.queries_left for reply in replies) == [96, 97, 98, 99]
    assert all(reply.residents for reply in replies)


def test_the_gateway_serves_https(stage, flat, provider):
    invite, (address,) = (stage.federation.secret / COORDINATOR_INVITE_FILE).read_text(), free_addresses(1)
    server, pem = membership.join(invite, Role.COORDINATOR), flat.folder / "server.pem"
    pem.write_bytes(server.certificate + server.key)
    context = ssl.create_default_context(cadata=server.authorities.decode())

    def status():
        with closing(HTTPSConnection(address, context=context)) as connection:
            connection.request("GET", "/v1/homes")
            return connection.getresponse().status

    async def ask():
        async with serving(Settings(flat.folder, address, tls_certificate=pem)):
            return await asyncio.to_thread(status)

    assert stage.crowd.start(ask()).result() == 401


def test_the_list_of_grants_warns_of_one_that_ends_soon(flat, provider):
    for hours, warned in ((17, False), (19, True)):
        narrow(flat, provider, starts=time.time() - 3600 * hours)
        assert ("ends on" in call(["provider", "grants", "--provider", flat.folder], None).stderr) == warned


def test_a_free_watch_tells_nothing_before_its_interval(flat, provider):
    narrow(flat, provider, watch_seconds=86400, allows=["watch", "identify", "plain"])
    with channel(provider.credentials) as line:
        stub = IdentityServiceStub(line)
        free, paid = (next(stub.Watch(api.WatchRequest(home=flat.name, wait=wait))).answer for wait in (True, False))
    assert api.Statement.FromString(free.statement).WhichOneof("content") == "waiting"
    assert (b"hall" in free.SerializeToString(), b"hall" in paid.SerializeToString()) == (False, True)


def test_answers_are_of_one_size_whoever_is_there_and_in_a_session_only_on_request(flat, provider):
    def said(kind, session):
        flat.verdict = Verdict(kind, "Ada" if kind == "resident" else None)
        return stub.Identify(api.IdentifyRequest(home=flat.name, session=session)).answer.statement

    with channel(provider.credentials) as line:
        stub = IdentityServiceStub(line)
        for session, content in ((True, "in_session"), (False, "sealed")):
            statements = [said(kind, session) for kind in ("nobody", "no_signal", "resident")]
            forms = {
                (len(each), api.Statement.FromString(each).WhichOneof("content"), b"hall" in each)
                for each in statements
            }
            assert forms == {(len(statements[0]), content, False)}


def test_each_status_is_documented_with_its_reason(flat, provider):
    def outcome(attempt):
        with pytest.raises(grpc.RpcError) as failure:
            attempt()
        return failure.value.code().name, reason_of(failure.value) or "none"

    with channel(provider.credentials) as line:
        stub, watch = IdentityServiceStub(line), api.WatchRequest(home=flat.name, wait=True)
        raw = line.unary_unary("/hushwave.v1.IdentityService/Identify")
        for stream in (streams := [stub.Watch(watch) for _ in range(MAX_WATCHES)]):
            next(stream)
        outcomes = [
            outcome(lambda: next(stub.Watch(watch))),
            outcome(lambda: raw(b"\xff\xff")),
            outcome(lambda: next(line.unary_stream("/hushwave.v1.IdentityService/Watch")(b"\x0a\x01\xff"))),
            outcome(lambda: raw(bytes(MAX_MESSAGE_BYTES + 1))),
            outcome(lambda: line.unary_unary("/hushwave.v1.IdentityService/Later")(b"")),
            outcome(lambda: raw(b"")),
            outcome(lambda: stub.Features(api.FeaturesRequest(home=flat.name))),
        ]
        assert all(stream.is_active() for stream in streams)
    assert outcomes == [
        ("RESOURCE_EXHAUSTED", "watch_limit"),
        ("UNKNOWN", "none"),
        ("UNKNOWN", "none"),
        ("RESOURCE_EXHAUSTED", "none"),
        ("UNIMPLEMENTED", "none"),
        ("INVALID_ARGUMENT", "refused"),
        ("PERMISSION_DENIED", "not_granted"),
    ]
    assert {*outcomes, *((status.name, reason) for reason, (status, _) in UNANSWERED.items())} <= DOCUMENTED


def aged(stage, folder, days):
    """Puts a 30-day certificate of that age in the folder."""
    own = membership.load_credentials(folder)
    endorsement = uri_in(x509.load_pem_x509_certificate(own.certificate).extensions, ENDORSEMENT)
    facts = Role.PROVIDER, own.holder.name, own.holder.key, time.time() - days * 86400, timedelta(30), endorsement
    membership.save_credentials(
        folder, old := replace(own, certificate=load_authority(stage.federation.secret).certify(*facts))
    )
    return old


@pytest.mark.parametrize(("days", "renewed"), [(1, False), (15, True), (40, True)])
def test_a_certificate_is_renewed_when_it_is_due_or_has_expired(stage, flat, provider, days, renewed):
    old = aged(stage, flat.folder, days)
    with Provider.from_folder(flat.folder) as client:
        assert client.identify(flat.name).residents
        stage.wait_for(lambda: (membership.load_credentials(flat.folder) != old) == renewed, "the renewal")
        assert client.identify(flat.name).residents
    assert (client.credentials != old, client.credentials) == (renewed, membership.load_credentials(flat.folder))


def test_a_certificate_that_another_program_renewed_is_picked_up(stage, flat, provider):
    renewing, now = Renewing(provider.credentials, flat.folder), time.time()
    membership.save_credentials(flat.folder, new := membership.renew(provider.credentials))
    renewing.look(now + LOOK_SECONDS)
    stage.wait_for(lambda: renewing.credentials == new, "the new certificate")


def test_codes_for_letters_differ_can_be_made_twice_and_outlast_redis_and_a_renewal(stage, flat, provider, tmp_path):
    def table(*words):
        return {row["label"]: row for row in csv.DictReader(hushwave("provider", *words, env=env).splitlines())}

    env, flats = {"HUSHWAVE_PROVIDER": flat.folder}, tmp_path / "flats.csv"
    flats.write_bytes("\ufeffLabel;Floor\r\nFlat 1;1\r\n=Müller, 2;1\r\n\r\nFlat 3;2\r\n".encode())
    letters = table("pair", "--labels", flats)
    assert list(letters) == ["Flat 1", "'=Müller, 2", "Flat 3"]
    assert len({row["code"] for row in letters.values()}) == 3
    assert table("pair", "--labels", flats) == letters
    flat.grant(taken := letters["Flat 1"]["code"])

    membership.save_credentials(flat.folder, membership.renew(provider.credentials))
    with Redis.from_url(stage.federation.redis_url) as redis:
        offers = [f"hushwave:offer:{public_half(row['code'])}" for row in letters.values()]
        assert not any(b"Flat" in (redis.get(key) or b"") for key in offers)
        stage.wait_for(lambda: not redis.exists(offers[0]), "the offer to be taken")
        redis.delete(f"hushwave:offered:{provider.credentials.holder.name}", *offers)
    with pytest.raises(HushwaveError, match="No offer waits"):
        flat.grant(letters["Flat 3"]["code"])
    assert table("codes")["Flat 1"]["home"] == flat.name
    with pytest.raises(HushwaveError, match="No offer waits"):
        flat.grant(taken)
    flat.grant(letters["Flat 3"]["code"])
    assert provider.label_of(provider.grant(flat.name).findings.grant) == "Flat 3"
    assert flat.name not in provider.labels()

    flats.write_text("label\nMrs Smith\nFlat 4\nMrs  Smith\n")
    assert "'Mrs Smith' is given 2 times" in refusal("provider", "pair", "--labels", flats, env=env)
    flats.write_text("name\nFlat 1\n")
    assert "no column label" in refusal("provider", "pair", "--labels", flats, env=env)
