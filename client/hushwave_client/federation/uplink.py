"""The only way out of a home. Whatever passes is a closed protobuf message, and is in the audit log first."""

import asyncio
import os
import time
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import asynccontextmanager, closing, contextmanager, suppress
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

import grpc

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2 import Offer
from hushwave_client.federation.ending import Ending
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_common import membership
from hushwave_common.certificates import Credentials, Role, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import key_of
from hushwave_common.pairing import code_of, open_offer, public_half, secret_check
from hushwave_common.protocol import OLDEST_PROTOCOL, PROTOCOL, Reason, reason_of
from hushwave_common.wire import HEARTBEAT_SECONDS, MAX_BATCH, SILENCE_SECONDS, SILENT_BEATS, pace_of

COORDINATOR, REGISTRAR = "the coordinator", "the registrar"
MAX_UNSENT = 4096
CALL_SECONDS = 15
AGENT = os.urandom(16)
"""Tells this process from one that runs on a copy of the folder."""
FINAL = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.FAILED_PRECONDITION)
"""The coordinator will not have this home, so trying again soon is of no use."""
ROUND_KINDS = {
    "keys": "round keys",
    "shares": "sealed key shares",
    "update": "masked update",
    "confirmation": "survivor signature",
    "revealed": "unmasking shares",
    "refusal": "round refusal",
    "model": "copy of the shared model",
}


class LinkLost(HushwaveError):
    def __init__(self, why: str, status: grpc.StatusCode = grpc.StatusCode.UNAVAILABLE, detail: str = "") -> None:
        super().__init__(why, detail=detail)
        self.status = status


class Revoked(LinkLost):
    def __init__(self) -> None:
        super().__init__("The operator has revoked this home.", grpc.StatusCode.UNAUTHENTICATED)
        self.remedy = "Leave the federation, join with a new invite, and pair with your providers again."
        self.terminal = "Run `hushwave leave`, join with a new invite, and pair with your providers again."


class Outgoing(NamedTuple):
    """A reply, with its kind and recipient for the audit log."""

    reply: wire.QueryReply
    kind: str
    to: str


class Stream:
    def __init__(self, home: Home, channel: grpc.aio.Channel) -> None:
        self._home, self._silent_seconds, self._pace = home, 0, HEARTBEAT_SECONDS
        self._unsent: asyncio.Queue[wire.ConnectRequest | None] = asyncio.Queue()
        self._call = HomeServiceStub(channel).Connect(self._outgoing())
        self._ending = Ending(self._call)

    def send(self, request: wire.ConnectRequest) -> None:
        message = str(request.WhichOneof("message")).replace("_", " ")
        kind = ROUND_KINDS.get(request.round.WhichOneof("reply") or "", message)
        self._send(request, [(kind, COORDINATOR, request.ByteSize())])

    def send_replies(self, replies: Sequence[Outgoing]) -> None:
        for start in range(0, len(replies), MAX_BATCH):
            batch, request = replies[start : start + MAX_BATCH], wire.ConnectRequest()
            request.replies.replies.extend(each.reply for each in batch)
            self._send(request, [(each.kind, each.to, each.reply.ByteSize()) for each in batch])

    async def connect(self) -> None:
        """Before anything is sent, so that the audit log counts no attempt that never left."""
        try:
            await self._call.wait_for_connection()
        except grpc.aio.AioRpcError as error:
            raise _lost(error) from None

    async def receive(self) -> wire.ConnectResponse:
        try:
            response = await self._call.read()
        except grpc.aio.AioRpcError as error:
            raise _lost(await self._ending.behind(error)) from None
        if not isinstance(response, wire.ConnectResponse):
            raise LinkLost("The coordinator ended the stream.")
        if len(response.queries.queries) > MAX_BATCH:
            raise LinkLost(f"The coordinator sent more than {MAX_BATCH} queries at once.")
        if response.HasField("heartbeat"):
            self._pace = pace_of(response.heartbeat)
        self._silent_seconds = 0
        return response

    async def keep_alive(self) -> None:
        """Counts its own ticks, so that the coordinator is not blamed for a time in which this process stood still."""
        beat = time.monotonic()
        while self._silent_seconds < SILENT_BEATS * self._pace:
            await asyncio.sleep(1)
            self._silent_seconds += 1
            if time.monotonic() - beat >= self._pace:
                self.send(wire.ConnectRequest(heartbeat=wire.Heartbeat()))
                beat = time.monotonic()
        raise LinkLost("The coordinator has fallen silent.")

    def close(self) -> None:
        """Lets gRPC's task that drains the queue end."""
        self._unsent.put_nowait(None)

    def _send(self, request: wire.ConnectRequest, contents: list[tuple[str, str, int]]) -> None:
        if self._unsent.qsize() >= MAX_UNSENT:
            raise LinkLost("The coordinator does not read what it is sent.")
        audit.note_together(self._home, contents, time.time())
        self._unsent.put_nowait(request)

    async def _outgoing(self) -> AsyncIterator[wire.ConnectRequest]:
        while (request := await self._unsent.get()) is not None:
            yield request


def _lost(error: grpc.aio.AioRpcError) -> LinkLost:
    if reason_of(error) == Reason.REVOKED:
        return Revoked()
    if reason_of(error):  # the coordinator's own refusal, which is a sentence
        return LinkLost(str(error.details()), error.code(), error.code().name)
    return LinkLost("It does not answer.", error.code(), f"{error.code().name}: {error.details()}")


@asynccontextmanager
async def open_stream(home: Home, credentials: Credentials, agent: bytes = AGENT) -> AsyncIterator[Stream]:
    """With no `agent`, it takes the place of any other stream of this home."""
    hello = wire.Hello(protocol=PROTOCOL, oldest_protocol=OLDEST_PROTOCOL, version=version("hushwave"), agent=agent)
    async with grpc.aio.secure_channel(
        credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS
    ) as channel:
        with closing(Stream(home, channel)) as stream:
            await stream.connect()
            stream.send(wire.ConnectRequest(hello=hello))
            yield stream


async def say_goodbye(home: Home, credentials: Credentials) -> None:
    """Tell the coordinator, if it can be reached, that no grant is left, so that providers are not told to retry."""
    with suppress(LinkLost, TimeoutError):
        async with asyncio.timeout(SILENCE_SECONDS), open_stream(home, credentials, agent=b"") as stream:
            stream.send(wire.ConnectRequest(home_state=wire.HomeState(leaving=True)))
            stream.send(wire.ConnectRequest(heartbeat=wire.Heartbeat()))
            while not (await stream.receive()).HasField("heartbeat"):
                pass


def give_up_name(home: Home, credentials: Credentials) -> None:
    """Tell the registrar, if it can be reached. If not, the operator frees the name by revoking it."""
    with suppress(HushwaveError):
        note = partial(audit.note, home, "notice of leaving", REGISTRAR, len(credentials.der), time.time())
        membership.leave(credentials, note)


def fetch_offer(home: Home, code: str) -> tuple[str, bytes, Offer]:
    """The certified name and key of the provider that made this code, and what it asks. The secret half stays here."""
    credentials, request = _credentials(home), wire.GetOfferRequest(code=public_half(code))
    logged = _logged(home, "pairing code", request.ByteSize())
    with _coordinator(credentials) as coordinator:
        signed = coordinator.GetOffer(request, timeout=CALL_SECONDS, credentials=logged).offer
    if code_of(signed) != request.code:
        raise Untrusted("The coordinator sent another offer than the code stands for. Tell the provider.")
    if signed.secret_check != secret_check(code):
        raise HushwaveError("The second half of the code is missing or wrong. Check the typing of all eight groups.")
    name, offer = open_offer(signed, credentials.authorities, time.time())
    return name, key_of(signed.certificate), offer


def probe(home: Home) -> float:
    """Seconds by which this clock is ahead of the coordinator's, at least. Raises unless that accepts this home."""
    credentials, logged, before = _credentials(home), _logged(home, "connection check", 0), time.time()
    with _coordinator(credentials) as coordinator:
        theirs = coordinator.Check(wire.CheckRequest(), timeout=CALL_SECONDS, credentials=logged).time_ms / 1000
    return min(max(theirs, before), time.time()) - theirs


def _logged(home: Home, kind: str, size: int) -> grpc.CallCredentials:
    """gRPC asks for a call's credentials once it is connected and before it sends, which is the moment to log."""

    class Logging(grpc.AuthMetadataPlugin):
        def __call__(self, _context: grpc.AuthMetadataContext, go_on: grpc.AuthMetadataPluginCallback) -> None:
            audit.note(home, kind, COORDINATOR, size, time.time())
            go_on((), None)

    return grpc.metadata_call_credentials(Logging())


def _credentials(home: Home) -> Credentials:
    if (credentials := home.credentials()) is None:
        raise HushwaveError(
            "This home is in no federation, so no provider can reach it.",
            "Join one first.",
            terminal="Run `hushwave join` first.",
        )
    return credentials


@contextmanager
def _coordinator(credentials: Credentials) -> Iterator[HomeServiceStub]:
    with grpc.secure_channel(credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS) as line:
        try:
            yield HomeServiceStub(line)
        except grpc.RpcError as error:
            raise _explain(error, credentials.coordinator) from None


def _explain(error: grpc.RpcError, address: str) -> HushwaveError:
    if error.code() == grpc.StatusCode.NOT_FOUND:
        return HushwaveError(
            "No offer waits under that code: it is mistyped, out of date or used. "
            "Check the typing, or ask the provider for a new code."
        )
    if error.code() == grpc.StatusCode.UNIMPLEMENTED:
        return HushwaveError(
            f"The coordinator at {address} is of an older release than this home.", "Ask the operator to upgrade it."
        )
    if reason_of(error) == Reason.REVOKED:
        return Revoked()
    return HushwaveError(
        f"The coordinator at {address} did not answer.",
        "Check the network, or ask the operator.",
        detail=f"{error.code().name}: {error.details()}",
    )


def request_certificate(home: Home, invite: str) -> Credentials:
    note = partial(audit.note, home, "certificate request", REGISTRAR, len(invite), time.time())
    return membership.join(invite, Role.HOME, home.secret("joining"), note)


def renew_if_due(home: Home, credentials: Credentials) -> None:
    if membership.renewal_due(credentials, time.time()):
        note = partial(audit.note, home, "certificate renewal", REGISTRAR, len(credentials.der), time.time())
        renewed = membership.renew(credentials, note)
        with home.store.transaction():
            if home.credentials() == credentials:  # the household may have left meanwhile
                home.keep_credentials(renewed)
