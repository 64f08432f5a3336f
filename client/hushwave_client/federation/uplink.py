"""The only way out of a home. Whatever passes is a closed protobuf message, and is in the audit log first."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, closing, suppress
from importlib.metadata import version
from typing import NamedTuple

import grpc

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.identity_pb2 import Offer, SignedOffer
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_common import membership
from hushwave_common.certificates import Credentials, Role, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import key_of
from hushwave_common.pairing import code_of, open_offer
from hushwave_common.wire import HEARTBEAT_SECONDS, MAX_BATCH, PROTOCOL, SILENCE_SECONDS

COORDINATOR, REGISTRAR = "the coordinator", "the registrar"
MAX_UNSENT = 4096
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
    def __init__(self, why: str, *, refused: bool = False) -> None:
        super().__init__(why)
        self.refused = refused
        """The coordinator will not have this home, so trying again soon is of no use."""


class Outgoing(NamedTuple):
    """A reply, with its kind and recipient for the audit log."""

    reply: wire.QueryReply
    kind: str
    to: str


class Stream:
    def __init__(self, home: Home, channel: grpc.aio.Channel) -> None:
        self._home, self._silent_seconds = home, 0
        self._unsent: asyncio.Queue[wire.ConnectRequest | None] = asyncio.Queue()
        self._call = HomeServiceStub(channel).Connect(self._outgoing())

    def send(self, request: wire.ConnectRequest) -> None:
        kind = ROUND_KINDS.get(request.round.WhichOneof("reply") or "") or str(request.WhichOneof("message"))
        self._send(request, [(kind, COORDINATOR, request.ByteSize())])

    def send_replies(self, replies: Sequence[Outgoing]) -> None:
        for start in range(0, len(replies), MAX_BATCH):
            batch, request = replies[start : start + MAX_BATCH], wire.ConnectRequest()
            request.replies.replies.extend(each.reply for each in batch)
            self._send(request, [(each.kind, each.to, each.reply.ByteSize()) for each in batch])

    async def receive(self) -> wire.ConnectResponse:
        try:
            response = await self._call.read()
        except grpc.aio.AioRpcError as error:
            final = (grpc.StatusCode.UNAUTHENTICATED, grpc.StatusCode.FAILED_PRECONDITION)
            raise LinkLost(f"{error.code().name}: {error.details()}", refused=error.code() in final) from None
        if not isinstance(response, wire.ConnectResponse):
            raise LinkLost("The coordinator ended the stream.")
        if len(response.queries.queries) > MAX_BATCH:
            raise LinkLost(f"The coordinator sent more than {MAX_BATCH} queries at once.")
        self._silent_seconds = 0
        return response

    async def keep_alive(self) -> None:
        """Counts its own ticks, so that the coordinator is not blamed for a time in which this process stood still."""
        beat = time.monotonic()
        while self._silent_seconds < SILENCE_SECONDS:
            await asyncio.sleep(1)
            self._silent_seconds += 1
            if time.monotonic() - beat >= HEARTBEAT_SECONDS:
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


@asynccontextmanager
async def open_stream(home: Home, credentials: Credentials) -> AsyncIterator[Stream]:
    async with grpc.aio.secure_channel(
        credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS
    ) as channel:
        with closing(Stream(home, channel)) as stream:
            stream.send(wire.ConnectRequest(hello=wire.Hello(protocol=PROTOCOL, version=version("hushwave"))))
            yield stream


async def say_goodbye(home: Home, credentials: Credentials) -> None:
    """Tell the coordinator, if it can be reached, that no grant is left, so that providers are not told to retry."""
    with suppress(LinkLost, TimeoutError):
        async with asyncio.timeout(SILENCE_SECONDS), open_stream(home, credentials) as stream:
            stream.send(wire.ConnectRequest(standing=wire.Standing()))
            stream.send(wire.ConnectRequest(heartbeat=wire.Heartbeat()))
            while not (await stream.receive()).HasField("heartbeat"):
                pass


def fetch_offer(home: Home, code: str) -> tuple[str, bytes, Offer]:
    """The certified name and key of the provider that made this code, and what it asks."""
    credentials, signed = _look_up(home, code, "pairing code")
    if signed is None:
        raise HushwaveError(f"No offer waits under {code}. Check the typing, or ask the provider for a new code.")
    if code_of(signed) != code:
        raise Untrusted("The coordinator sent another offer than the code stands for. Tell the provider.")
    name, offer = open_offer(signed, credentials.authorities, time.time())
    return name, key_of(signed.certificate), offer


def reach(home: Home) -> None:
    """Raises unless the coordinator answers and accepts this home. It leaves a running agent's stream alone."""
    _look_up(home, "AAAA-AAAA-AAAA-AAAA", "connection check")


def _look_up(home: Home, code: str, kind: str) -> tuple[Credentials, SignedOffer | None]:
    if (credentials := home.credentials()) is None:
        raise HushwaveError("This home is in no federation, so no provider can reach it. Run `hushwave join` first.")
    request = wire.GetOfferRequest(code=code)
    audit.note(home, kind, COORDINATOR, request.ByteSize(), time.time())
    with grpc.secure_channel(credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS) as line:
        try:
            return credentials, HomeServiceStub(line).GetOffer(request, timeout=15).offer
        except grpc.RpcError as error:
            if error.code() == grpc.StatusCode.NOT_FOUND:
                return credentials, None
            if error.code() == grpc.StatusCode.UNAUTHENTICATED and "is revoked" in (error.details() or ""):
                raise HushwaveError(
                    "The operator has revoked this home. "
                    "Run `hushwave leave`, join with a new invite, and pair with your providers again."
                ) from None
            raise HushwaveError(
                f"The coordinator at {credentials.coordinator} did not answer ({error.code().name}: {error.details()})."
                " Check the network, or ask the operator."
            ) from None


def request_certificate(home: Home, invite: str) -> Credentials:
    audit.note(home, "certificate request", REGISTRAR, len(invite), time.time())
    return membership.join(invite, Role.HOME, home.secret("joining"))


def renew_if_due(home: Home, credentials: Credentials) -> None:
    if membership.renewal_due(credentials, time.time()):
        audit.note(home, "certificate renewal", REGISTRAR, len(credentials.der), time.time())
        renewed = membership.renew(credentials)
        with home.store.transaction():
            if home.credentials() == credentials:  # the household may have left meanwhile
                home.keep_credentials(renewed)
