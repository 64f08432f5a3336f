"""HomeService: reads what a home sends, and refuses what is malformed."""

import asyncio
import logging
import re
import time
from collections.abc import AsyncIterator, Sequence

import grpc
from cryptography import x509
from google.protobuf.message import Message
from grpc import StatusCode

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.home_pb2_grpc import HomeServiceServicer
from hushwave.v1.identity_pb2 import SignedOffer
from hushwave_common.certificates import Role, holder_of
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import NAME
from hushwave_common.pairing import PUBLIC_HALF, public_half
from hushwave_common.protocol import PROTOCOL, shared_protocol
from hushwave_common.wire import MAX_BATCH, declared, digest, plan_of
from hushwave_server import limits
from hushwave_server.calls import Call, Denied
from hushwave_server.coordinator.gate import Gate
from hushwave_server.coordinator.store import Store
from hushwave_server.coordinator.streams import Stream, Streams
from hushwave_server.logs import log
from hushwave_server.revocation import Issue

LABEL = re.compile(r"[\w.:+!-]{0,64}", re.ASCII)
RELEASE = re.compile(r"(\d+)\.(\d+)\.(\d+)", re.ASCII)
MAX_TAG_BYTES = 32
"""Of a receipt, and of what tells one agent from another."""
OTHER_AGENT = (
    "Another agent is connected as this home, and keeps its place. If this lasts, it runs on a copy of this folder: "
    "stop one of the two. If neither is yours, ask the operator to revoke the home."
)


class Homes(HomeServiceServicer):
    def __init__(self, gate: Gate, store: Store, streams: Streams, oldest_version: str) -> None:
        self._gate, self._store, self._streams, self._oldest_version = gate, store, streams, oldest_version

    async def Connect(self, _: AsyncIterator[wire.ConnectRequest], context: Call) -> None:  # type: ignore[override]
        async with self._gate.admitting("Connect", context, Role.HOME) as caller:
            hello = await _hello(context)
            protocol = _agree(hello, self._oldest_version)
            if self._streams.has_other_agent(caller.name, hello.agent):
                log("a second agent of a home was refused", logging.WARNING, home=caller.name)
                raise Denied(StatusCode.ALREADY_EXISTS, OTHER_AGENT)
            welcome = await self._store.welcome(caller.name, caller.issue.key)
            welcome.time_ms, welcome.protocol = int(time.time() * 1000), protocol
            await context.write(wire.ConnectResponse(welcome=welcome))
            stream = self._streams.open(caller, hello, protocol)
            try:
                await caller.unless_ended(self._read(stream, context), _write(stream, context))
            finally:
                self._streams.close(stream)

    async def GetOffer(self, request: wire.GetOfferRequest, context: Call) -> wire.GetOfferResponse:
        async with self._gate.admitting("GetOffer", context, Role.HOME):
            offer = await self._store.offer(public_half(request.code[:100]))
            if offer is None or await self._store.is_revoked(_issue_of(offer)):
                raise Denied(StatusCode.NOT_FOUND, "No offer waits under that code. Ask the provider for a new one.")
            return wire.GetOfferResponse(offer=offer)

    async def Check(self, request: wire.CheckRequest, context: Call) -> wire.CheckResponse:
        async with self._gate.admitting("Check", context, Role.HOME):
            return wire.CheckResponse(time_ms=int(time.time() * 1000))

    async def _read(self, stream: Stream, call: Call) -> None:
        unasked = limits.Rate(per_second=100, burst=1000)
        while (message := await call.read()) is not grpc.aio.EOF:
            stream.silent_seconds = 0
            if not (self._take(stream, message) or unasked.allows(None, time.monotonic())):
                raise Denied(StatusCode.RESOURCE_EXHAUSTED, "This home sends too many messages. Slow down.")

    def _take(self, stream: Stream, message: wire.ConnectRequest) -> bool:
        """Whether the message was asked for. One of a kind that a later release has added is passed over."""
        _check_size(message)
        match message.WhichOneof("message"):
            case "round":
                return self._streams.take_round_reply(stream, message.round, message.receipt)
            case "replies":
                return self._streams.take_replies(stream, message.replies.replies)
            case "home_state":
                if stream.protocol != PROTOCOL:
                    message.home_state.ClearField("families")
                _check(message.home_state)
                self._streams.take_home_state(stream, message.home_state, message.receipt)
            case "heartbeat":
                self._streams.echo_heartbeat(stream)
            case "health":
                self._streams.take_health(stream, message.health)
            case "hello":
                raise HushwaveError("A stream may not have a second Hello.")
        return False


def _issue_of(offer: SignedOffer) -> Issue:
    return Issue.of(holder_of(x509.load_der_x509_certificate(offer.certificate)))


async def _hello(call: Call) -> wire.Hello:
    try:
        async with asyncio.timeout(limits.HELLO_SECONDS):
            first = await call.read()
    except TimeoutError:
        raise Denied(StatusCode.DEADLINE_EXCEEDED, "No Hello came in time. Connect again.") from None
    if not (isinstance(first, wire.ConnectRequest) and first.HasField("hello")):
        raise HushwaveError("A home's stream must start with Hello.")
    if not LABEL.fullmatch(first.hello.version):
        raise HushwaveError("The version in Hello is not a release number.")
    _check_size(first)
    return first.hello


def _agree(hello: wire.Hello, oldest_version: str) -> int:
    """The stream's protocol."""
    protocol = shared_protocol(hello.oldest_protocol, hello.protocol)
    if hello.oldest_protocol > PROTOCOL:
        why = "The coordinator is too old for this agent. Ask the operator to upgrade it."
    elif protocol is None or _release(hello.version) < _release(oldest_version):
        why = f"This agent is too old for the coordinator, which serves {oldest_version} and later. Upgrade Hushwave."
    else:
        return protocol
    raise Denied(StatusCode.FAILED_PRECONDITION, why)


def _release(version: str) -> tuple[int, ...]:
    """A build with no number counts as the first release."""
    found = RELEASE.match(version)
    return tuple(map(int, found.groups())) if found else (0, 1, 0)


async def _write(stream: Stream, call: Call) -> None:
    while True:
        await call.write(await stream.outbox.get())


def _check_size(message: wire.ConnectRequest) -> None:
    if max(len(message.receipt), len(message.hello.agent)) > MAX_TAG_BYTES:
        raise HushwaveError(f"A receipt, and the agent in Hello, may have at most {MAX_TAG_BYTES} bytes.")
    if len(replies := message.replies.replies) > MAX_BATCH:
        raise Denied(StatusCode.RESOURCE_EXHAUSTED, f"A message may hold at most {MAX_BATCH} replies.")
    parts: Sequence[Message] = replies or [message]
    if message.round.WhichOneof("reply") not in ("update", "model") and any(
        part.ByteSize() > limits.MAX_ANSWER_BYTES for part in parts
    ):
        raise Denied(
            StatusCode.RESOURCE_EXHAUSTED, f"Only an update or a model may be over {limits.MAX_ANSWER_BYTES} bytes."
        )


def _check(home_state: wire.HomeState) -> None:
    if len(home_state.families) > limits.MAX_FAMILIES or len(home_state.providers) > limits.MAX_PROVIDERS:
        raise HushwaveError(f"A home may have {limits.MAX_FAMILIES} families and {limits.MAX_PROVIDERS} providers.")
    if not all(map(NAME.fullmatch, home_state.providers)):
        raise HushwaveError("A provider's name is malformed.")
    if len(home_state.codes) > len(home_state.providers) or not all(map(PUBLIC_HALF.fullmatch, home_state.codes)):
        raise HushwaveError("A home may name one pairing code for each provider, by its public half.")
    for family in home_state.families:
        spec = declared(family)
        if family.ByteSize() > 4096 or not (LABEL.fullmatch(spec.recipe) and LABEL.fullmatch(family.model)):
            raise HushwaveError("A family's spec or model id is malformed.")
        if family.id != digest(family.spec):
            raise HushwaveError("A family's id is not the digest of its spec.")
        plan_of(spec)
