"""Providers' calls, between replicas and within one."""

import asyncio
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from grpc import StatusCode
from redis import Redis

from hushwave.v1 import home_pb2 as wire
from hushwave.v1 import identity_pb2 as api
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_common.certificates import Role
from hushwave_common.pairing import code_of, public_half, sign_offer
from hushwave_common.wire import MAX_BATCH
from hushwave_lab.loopback.light_home import LightHome
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider.client import NotAnswered
from hushwave_server.limits import MAX_OPEN_QUERIES, PAGE
from tests.federation import SEALING_KEY, channel, status_of

TERMS = api.Terms(kinds=[api.KIND_IDENTIFY], days=1, per_day=1, watch_seconds=1)


class Witness(LightHome):
    """Keeps the queries that it sees, and answers as told."""

    def __init__(self, *given):
        super().__init__(*given)
        self.seen, self.denial, self.watching = [], None, 0

    def answer(self, query, sequence=1):
        self.seen.append(query)
        return wire.QueryReply(id=query.id, denial=self.denial) if self.denial else super().answer(query, sequence)

    async def watch(self, query):
        self.watching += 1
        try:
            await super().watch(query)
        finally:
            self.watching -= 1


def refused(call):
    with pytest.raises(NotAnswered) as failure:
        call()
    return failure.value


@pytest.mark.parametrize("replica", [0, 1])
def test_every_kind_of_query_reaches_the_home_and_its_answer_checks_out(stage, replica):
    provider = stage.provider()
    (home,) = stage.homes(1, granting=[provider], kind=Witness, at=[stage.federation.addresses[replica]])
    watch = provider.watch(home.name)
    replies = [provider.identify(home.name), provider.verify(home.name, "p"), provider.features(home.name)]
    assert [reply.residents[0].pseudonym for reply in [*replies, next(watch), next(watch)]] == [home.name] * 5
    kinds = [api.KIND_IDENTIFY, api.KIND_VERIFY, api.KIND_FEATURES, api.KIND_WATCH]
    assert [query.kind for query in home.seen[:4]] == kinds
    watch.close()
    stage.wait_for(lambda: not home.watching, "the home to learn that the provider has gone")


@pytest.mark.parametrize("replica", [0, 1])
def test_queries_that_overlap_travel_together_and_each_gets_its_own_answer(stage, replica):
    class Slow(LightHome):
        largest = 0

        def send_replies(self, replies):
            self.largest = max(self.largest, len(replies))
            asyncio.get_running_loop().call_later(0.05, super().send_replies, replies)

    provider = stage.provider()
    (home,) = stage.homes(1, granting=[provider], kind=Slow, at=[stage.federation.addresses[replica]])
    with ThreadPoolExecutor(MAX_OPEN_QUERIES) as callers:
        replies = list(callers.map(provider.identify, [home.name] * 300))  # the client checks each nonce
    assert {reply.residents[0].pseudonym for reply in replies} == {home.name}
    assert 1 < home.largest <= MAX_BATCH


def test_without_a_grant_online_offline_and_unknown_homes_look_alike(stage):
    granted, stranger = stage.provider(), stage.provider()
    online, offline = stage.homes(2, granting=[granted], kind=Witness)
    watch = granted.watch(offline.name)
    next(watch)
    stage.disconnect([offline])
    errors = [refused(lambda name=name: stranger.identify(name)) for name in (online.name, offline.name, "nowhere")]
    assert {(error.status, str(error)) for error in errors} == {(StatusCode.PERMISSION_DENIED, str(errors[0]))}
    assert (stranger.grants(), online.seen) == ({}, [])

    assert refused(lambda: granted.identify(offline.name)).status == StatusCode.UNAVAILABLE
    assert refused(lambda: list(watch)).status == StatusCode.UNAVAILABLE
    assert {home: grant is not None for home, grant in granted.grants().items()} == {
        online.name: True,
        offline.name: False,
    }


def test_a_grant_counts_from_its_approval_to_its_withdrawal(stage):
    provider, (home,) = stage.provider(), stage.homes(1)
    home.grants[provider.credentials.holder.name] = None
    stage.crowd.soon(home.send_home_state)
    assert provider.identify(home.name).residents
    home.grants.clear()
    stage.crowd.soon(home.send_home_state)
    stage.wait_for(lambda: not provider.grants(), "the withdrawal")
    stage.disconnect([home])
    assert refused(lambda: provider.identify(home.name)).status == StatusCode.PERMISSION_DENIED


def test_a_homes_denials_become_statuses(stage):
    provider = stage.provider()
    (home,) = stage.homes(1, granting=[provider], kind=Witness, at=stage.federation.addresses[1:])
    for home.denial, status in {
        wire.DENIAL_NOT_GRANTED: StatusCode.PERMISSION_DENIED,
        wire.DENIAL_RATE: StatusCode.RESOURCE_EXHAUSTED,
        wire.DENIAL_PAUSED: StatusCode.UNAVAILABLE,
    }.items():
        assert refused(lambda: provider.identify(home.name)).status == status
        assert refused(lambda: next(provider.watch(home.name))).status == status


def test_a_mute_home_holds_up_only_its_own_queries_and_only_so_many(stage):
    class Mute(LightHome):
        def answer(self, query, sequence=1):
            return wire.QueryReply(id="another")

    provider = stage.provider()
    (mute,), (other,) = stage.homes(1, granting=[provider], kind=Mute), stage.homes(1, granting=[provider])
    with channel(provider.credentials) as line:
        identify = IdentityServiceStub(line).Identify
        calls = [identify.future(api.IdentifyRequest(home=mute.name)) for _ in range(2 * MAX_OPEN_QUERIES)]
        assert provider.identify(other.name).residents
        assert {call.code() for call in calls} == {StatusCode.DEADLINE_EXCEEDED, StatusCode.RESOURCE_EXHAUSTED}


def test_a_coordinator_that_is_not_there_is_named_with_a_remedy(stage):
    error = refused(lambda: stage.provider(*free_addresses(1)).identify("elm"))
    assert (error.status, "Check the network" in str(error)) == (StatusCode.UNAVAILABLE, True)


def test_malformed_queries_are_refused_and_an_empty_nonce_is_not(stage):
    provider = stage.provider()
    (home,) = stage.homes(1, granting=[provider])
    with channel(provider.credentials) as line:
        stub = IdentityServiceStub(line)
        assert stub.Identify(api.IdentifyRequest(home=home.name)).answer.signature
        for call in (
            lambda: stub.Identify(api.IdentifyRequest()),
            lambda: stub.Identify(api.IdentifyRequest(home="*\n")),
            lambda: stub.Identify(api.IdentifyRequest(home=home.name, nonce=bytes(65))),
            lambda: stub.ListGrants(api.ListGrantsRequest(nonce=bytes(65))),
            lambda: stub.Verify(api.VerifyRequest(home=home.name)),
        ):
            assert status_of(call) == StatusCode.INVALID_ARGUMENT


def test_grants_are_listed_page_by_page(stage):
    provider = stage.provider()
    homes = stage.homes(PAGE + 3, granting=[provider])
    stage.wait_for(lambda: list(provider.grants()) == [home.name for home in homes], "both pages")
    stage.disconnect(homes)


def test_an_offer_waits_under_its_code_for_its_lifetime(stage):
    provider, other = stage.provider(), stage.provider()
    code = public_half(provider.pair(TERMS))
    with channel(stage.federation.join(Role.HOME, "pairing")) as line:
        get = HomeServiceStub(line).GetOffer
        assert code_of(get(wire.GetOfferRequest(code=code.lower())).offer) == code
        assert status_of(lambda: get(wire.GetOfferRequest(code="A" * 16))) == StatusCode.NOT_FOUND
    with Redis.from_url(stage.federation.redis_url) as redis:
        assert 0 < redis.ttl(f"hushwave:offer:{code}") <= 601

    def offer(seconds):
        key = SEALING_KEY.public_key().public_bytes_raw()
        return api.Offer(terms=TERMS, sealing_key=key, expires_ms=int(1000 * (time.time() + seconds)))

    with channel(provider.credentials) as line:
        for signed in (sign_offer(offer(60), other.credentials), sign_offer(offer(-1), provider.credentials)):
            request = api.PairRequest(offer=signed)
            assert status_of(lambda r=request: IdentityServiceStub(line).Pair(r)) == StatusCode.INVALID_ARGUMENT


def test_a_watch_that_is_never_read_is_ended(stage):
    class Talkative(LightHome):
        """Stands for hours of answers, by sending large ones quickly."""

        ended = False

        async def watch(self, query):
            try:
                while True:
                    reply = wire.QueryReply(id=query.id, answer=api.Answer(statement=bytes(200_000)))
                    self.send_replies([reply])
                    await asyncio.sleep(0.03)
            finally:
                self.ended = True

    provider = stage.provider()
    (home,) = stage.homes(1, granting=[provider], kind=Talkative, at=stage.federation.addresses[1:])
    with channel(provider.credentials) as line:
        unread = IdentityServiceStub(line).Watch(api.WatchRequest(home=home.name))
        stage.wait_for(lambda: home.ended, "the coordinator to end the Watch")
        assert provider.identify(home.name).residents
        assert status_of(lambda: list(unread)) == StatusCode.RESOURCE_EXHAUSTED
    assert not home.endings
