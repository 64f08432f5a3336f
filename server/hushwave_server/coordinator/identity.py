"""IdentityService: the providers' API. The home decides and signs; this only relays."""

import asyncio
import time

from grpc import StatusCode
from prometheus_client import Histogram

from hushwave.v1 import identity_pb2 as wire
from hushwave.v1.home_pb2 import Query
from hushwave.v1.identity_pb2_grpc import IdentityServiceServicer
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import NAME, key_of
from hushwave_common.pairing import code_of, open_offer
from hushwave_common.protocol import Reason
from hushwave_common.wire import MAX_NONCE_BYTES
from hushwave_server.calls import Call, Denied
from hushwave_server.cluster.roster import Roster
from hushwave_server.coordinator.gate import Caller, Gate
from hushwave_server.coordinator.records import Records
from hushwave_server.coordinator.relay import OpenQuery, Relay, denied
from hushwave_server.coordinator.store import Store
from hushwave_server.limits import MAX_OFFER_BYTES, MAX_OFFERS, PAGE, Rate

GRANT_TRAVEL_SECONDS = 1.0
"""How long a grant that was just approved is waited for."""
ANSWER_TIME = Histogram("hushwave_answer_seconds", "From relaying a query to its answer.")


class Identity(IdentityServiceServicer):
    def __init__(self, gate: Gate, store: Store, records: Records, roster: Roster, relay: Relay) -> None:
        self._gate, self._store, self._records, self._roster, self._relay = gate, store, records, roster, relay
        self._offers = Rate(per_second=50, burst=1000)
        self._listings = Rate(per_second=1, burst=20)

    async def Pair(self, request: wire.PairRequest, context: Call) -> wire.PairResponse:
        async with self._gate.admitting("Pair", context, Role.PROVIDER) as caller:
            if request.ByteSize() > MAX_OFFER_BYTES:
                raise HushwaveError(f"The offer is over {MAX_OFFER_BYTES} bytes. Shorten it.")
            if not self._offers.allows(caller.name, time.monotonic()):
                raise Denied(StatusCode.RESOURCE_EXHAUSTED, "Too many offers. Slow down.")
            now, code = time.time(), code_of(request.offer)
            maker, offer = open_offer(request.offer, self._gate.credentials.authorities, now)
            if (maker, key_of(request.offer.certificate)) != (caller.name, caller.issue.key):
                raise HushwaveError("The offer carries another provider's certificate. Make one of your own.")
            if await self._store.count_offers(caller.name, now) >= MAX_OFFERS:
                raise Denied(
                    StatusCode.RESOURCE_EXHAUSTED, f"{MAX_OFFERS} of your offers are in date. Let some expire."
                )
            await self._store.leave_offer(caller.name, code, request.offer, now, offer.expires_ms / 1000)
            return wire.PairResponse(code=code)

    async def ListOffers(self, request: wire.ListOffersRequest, context: Call) -> wire.ListOffersResponse:
        async with self._gate.admitting("ListOffers", context, Role.PROVIDER) as caller:
            if not self._listings.allows(caller.name, time.monotonic()):
                raise Denied(StatusCode.RESOURCE_EXHAUSTED, "Offers were listed too often. Slow down.")
            return wire.ListOffersResponse(codes=await self._store.offered(caller.name, time.time()))

    async def ListGrants(self, request: wire.ListGrantsRequest, context: Call) -> wire.ListGrantsResponse:
        async with self._gate.admitting("ListGrants", context, Role.PROVIDER) as caller:
            _check_nonce(request.nonce)
            if request.home:
                homes = [request.home] if await self._has_granted(request.home, caller.name) else []
            else:
                homes = await self._records.granting(caller.name, request.page_token[:64], PAGE + 1)
            token = homes[PAGE - 1] if len(homes) > PAGE else ""
            if request.names_only:
                names = (wire.ListGrantsResponse.Entry(home=home) for home in homes[:PAGE])
                return wire.ListGrantsResponse(homes=names, next_page_token=token)
            entries = await asyncio.gather(*(self._entry(home, caller, request.nonce) for home in homes[:PAGE]))
            return wire.ListGrantsResponse(homes=filter(None, entries), next_page_token=token)

    async def Identify(self, request: wire.IdentifyRequest, context: Call) -> wire.IdentifyResponse:
        query = Query(kind=wire.KIND_IDENTIFY, nonce=request.nonce, session=request.session)
        return wire.IdentifyResponse(answer=await self._ask("Identify", context, request.home, query))

    async def Verify(self, request: wire.VerifyRequest, context: Call) -> wire.VerifyResponse:
        query = Query(kind=wire.KIND_VERIFY, nonce=request.nonce, pseudonym=request.pseudonym, session=request.session)
        return wire.VerifyResponse(answer=await self._ask("Verify", context, request.home, query))

    async def Features(self, request: wire.FeaturesRequest, context: Call) -> wire.FeaturesResponse:
        query = Query(kind=wire.KIND_FEATURES, nonce=request.nonce, session=request.session)
        return wire.FeaturesResponse(answer=await self._ask("Features", context, request.home, query))

    async def Watch(self, request: wire.WatchRequest, context: Call) -> None:  # type: ignore[override]
        async with self._gate.admitting("Watch", context, Role.PROVIDER) as caller:
            query = Query(kind=wire.KIND_WATCH, nonce=request.nonce, session=request.session, wait=request.wait)
            query.provider, query.provider_key = caller.name, caller.issue.key
            await self._check(request.home, query)
            with self._relay.asking(request.home, query) as opened:
                await context.write(wire.WatchResponse(answer=await opened.answer()))
                await caller.unless_ended(_refuse_overrun(opened), _pass_answers(opened, context))

    async def _ask(self, method: str, call: Call, home: str, query: Query) -> wire.Answer:
        async with self._gate.admitting(method, call, Role.PROVIDER) as caller:
            query.provider, query.provider_key = caller.name, caller.issue.key
            await self._check(home, query)
            with self._relay.asking(home, query) as opened:
                asked, answer = time.monotonic(), await opened.answer()
            ANSWER_TIME.observe(time.monotonic() - asked)
            return answer

    async def _check(self, home: str, query: Query) -> None:
        """Without a grant, neither the status nor the time taken depends on whether the home exists or is online."""
        _check_nonce(query.nonce)
        if query.kind == wire.KIND_VERIFY and not 0 < len(query.pseudonym) <= 128:
            raise HushwaveError("Verify needs a resident's pseudonym. Take it from the home's grant.")
        if not await self._has_granted(home, query.provider):
            raise denied(Reason.NOT_GRANTED)

    async def _has_granted(self, home: str, provider: str) -> bool:
        if (seat := self._roster.seats.get(home)) and provider in seat.providers:
            return True
        if not NAME.fullmatch(home):
            raise HushwaveError("That is not a home's name. Take one from the list of homes that have granted to you.")
        for pause in (0.1 * GRANT_TRAVEL_SECONDS, 0.9 * GRANT_TRAVEL_SECONDS):
            if await self._records.has_granted(home, provider):
                return True
            await asyncio.sleep(pause)
        return await self._records.has_granted(home, provider)

    async def _entry(self, home: str, caller: Caller, nonce: bytes) -> wire.ListGrantsResponse.Entry | None:
        query = Query(provider=caller.name, provider_key=caller.issue.key, kind=wire.KIND_LIST_GRANTS, nonce=nonce)
        try:
            with self._relay.asking(home, query) as opened:
                return wire.ListGrantsResponse.Entry(home=home, answer=await opened.answer())
        except Denied as denial:
            entry = wire.ListGrantsResponse.Entry(home=home, reason=denial.reason)
            return None if denial.reason == Reason.NOT_GRANTED else entry


def _check_nonce(nonce: bytes) -> None:
    if len(nonce) > MAX_NONCE_BYTES:
        raise HushwaveError(f"The nonce is over {MAX_NONCE_BYTES} bytes. Send 16 random bytes.")


async def _pass_answers(opened: OpenQuery, call: Call) -> None:
    while True:
        await call.write(wire.WatchResponse(answer=await opened.next_answer()))


async def _refuse_overrun(opened: OpenQuery) -> None:
    await opened.overrun
    raise Denied(StatusCode.RESOURCE_EXHAUSTED, "The answers of this Watch were not read. Open it again.")
