"""HomeService: reads what a home sends, and refuses what is malformed."""

import asyncio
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
from hushwave_common.pairing import tidy_code
from hushwave_common.wire import MAX_BATCH, declared, digest, plan_of
from hushwave_server import limits
from hushwave_server.calls import Call, Denied
from hushwave_server.coordinator.gate import Gate
from hushwave_server.coordinator.store import Store
from hushwave_server.coordinator.streams import Stream, Streams
from hushwave_server.revocation import Issue

HEARTBEAT = wire.ConnectResponse(heartbeat=wire.Heartbeat())
LABEL = re.compile(r"[\w.:+!-]{0,64}", re.ASCII)


class Homes(HomeServiceServicer):
    def __init__(self, gate: Gate, store: Store, streams: Streams) -> None:
        self._gate, self._store, self._streams = gate, store, streams

    async def Connect(self, _: AsyncIterator[wire.ConnectRequest], context: Call) -> None:  # type: ignore[override]
        async with self._gate.admitting("Connect", context, Role.HOME) as caller:
            hello = await _hello(context)
            welcome = await self._store.welcome(caller.name, caller.issue.key)
            welcome.time_ms = int(time.time() * 1000)
            await context.write(wire.ConnectResponse(welcome=welcome))
            stream = self._streams.open(caller, hello.version)
            try:
                await caller.unless_ended(self._read(stream, context), _write(stream, context))
            finally:
                self._streams.close(stream)

    async def GetOffer(self, request: wire.GetOfferRequest, context: Call) -> wire.GetOfferResponse:
        async with self._gate.admitting("GetOffer", context, Role.HOME):
            offer = await self._store.offer(tidy_code(request.code[:100]))
            if offer is None or await self._store.is_revoked(_issue_of(offer)):
                raise Denied(StatusCode.NOT_FOUND, "No offer waits under that code. Ask the provider for a new one.")
            return wire.GetOfferResponse(offer=offer)

    async def _read(self, stream: Stream, call: Call) -> None:
        unasked = limits.Rate(per_second=100, burst=1000)
        while (message := await call.read()) is not grpc.aio.EOF:
            stream.silent_seconds = 0
            if not (self._take(stream, message) or unasked.allows(None, time.monotonic())):
                raise Denied(StatusCode.RESOURCE_EXHAUSTED, "This home sends too many messages. Slow down.")

    def _take(self, stream: Stream, message: wire.ConnectRequest) -> bool:
        """Whether the message was asked for."""
        _check_size(message)
        match message.WhichOneof("message"):
            case "round":
                return self._streams.take_round_reply(stream, message.round)
            case "replies":
                return self._streams.take_replies(stream, message.replies.replies)
            case "standing":
                _check(message.standing)
                self._streams.take_standing(stream, message.standing)
            case "heartbeat":
                stream.send(HEARTBEAT)
            case _:
                raise HushwaveError("The message is empty, of an unknown kind, or a second Hello.")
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
    if first.hello.protocol < limits.MIN_PROTOCOL:
        raise Denied(StatusCode.FAILED_PRECONDITION, "This agent is too old for the coordinator. Upgrade Hushwave.")
    if not LABEL.fullmatch(first.hello.version):
        raise HushwaveError("The version in Hello is not a release number.")
    return first.hello


async def _write(stream: Stream, call: Call) -> None:
    while True:
        await call.write(await stream.outbox.get())


def _check_size(message: wire.ConnectRequest) -> None:
    if len(replies := message.replies.replies) > MAX_BATCH:
        raise Denied(StatusCode.RESOURCE_EXHAUSTED, f"A message may hold at most {MAX_BATCH} replies.")
    parts: Sequence[Message] = replies or [message]
    if message.round.WhichOneof("reply") not in ("update", "model") and any(
        part.ByteSize() > limits.MAX_ANSWER_BYTES for part in parts
    ):
        raise Denied(
            StatusCode.RESOURCE_EXHAUSTED, f"Only an update or a model may be over {limits.MAX_ANSWER_BYTES} bytes."
        )


def _check(standing: wire.Standing) -> None:
    if len(standing.families) > limits.MAX_FAMILIES or len(standing.providers) > limits.MAX_PROVIDERS:
        raise HushwaveError(f"A home may have {limits.MAX_FAMILIES} families and {limits.MAX_PROVIDERS} providers.")
    if not all(map(NAME.fullmatch, standing.providers)):
        raise HushwaveError("A provider's name is malformed.")
    for family in standing.families:
        blueprint = declared(family)
        if family.ByteSize() > 4096 or not (LABEL.fullmatch(blueprint.recipe) and LABEL.fullmatch(family.model)):
            raise HushwaveError("A family's blueprint or model id is malformed.")
        if family.id != digest(family.blueprint):
            raise HushwaveError("A family's id is not the digest of its blueprint.")
        plan_of(blueprint)
