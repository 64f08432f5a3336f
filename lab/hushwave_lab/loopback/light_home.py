"""A home with no radio and no network to train, which speaks the real protocol. A thousand fit in one process."""

import asyncio
import time
from collections import Counter
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import count, cycle

import grpc
import numpy as np

from hushwave.v1 import home_pb2 as wire
from hushwave.v1 import identity_pb2 as api
from hushwave.v1.home_pb2_grpc import HomeServiceStub
from hushwave.v1.round_pb2 import REFUSAL_REPLAY, Announcement, RoundReply, RoundStep
from hushwave_client.federation.ending import Ending
from hushwave_client.federation.member import Member, Refused, require
from hushwave_common.answers import make_answer
from hushwave_common.certificates import Credentials
from hushwave_common.membership import CHANNEL_OPTIONS, tls
from hushwave_common.pairing import prove_code
from hushwave_common.plan import Plan, Stage, Vector
from hushwave_common.protocol import PROTOCOL
from hushwave_common.review import opinion
from hushwave_common.secagg.ring import Words, encode
from hushwave_common.wire import (
    HEARTBEAT_SECONDS,
    SILENT_BEATS,
    declare,
    declared,
    family_id,
    pace_of,
    plan_of,
    spec_of,
    weights_of,
)
from hushwave_server.tasks import first_of

Call = grpc.aio.StreamStreamCall[wire.ConnectRequest, wire.ConnectResponse]
WATCH_SECONDS = 0.5
TRAINER = ThreadPoolExecutor(1)
"""All homes mask in one thread, so that their streams stay lively."""


def counting_spec(rounds: int, size: int) -> wire.ModelSpec:
    """Round k adds 1 to weight k, so a model shows how many times each round was applied."""
    return spec_of("counting", (size,), Plan((Stage(rounds, 0, size, "mean"),), private=False), 0, 0)


class LightHome:
    """`grants` has each provider's sealing key, or None for plain answers. Its one resident has the home's name."""

    def __init__(
        self, credentials: Credentials, specs: Sequence[wire.ModelSpec], grants: Mapping[str, bytes | None]
    ) -> None:
        self.credentials, self.name, self.grants = credentials, credentials.holder.name, dict(grants)
        self.families = {family_id(each): declare(each, willing=True, fresh=True) for each in specs}
        self.codes: dict[str, str] = {}
        """The pairing code that each provider gave it, if any."""
        self.always_fresh = False
        self.health: wire.Health | None = None
        self.opinion = opinion(1, 0)
        """What it adds to the sum of a review."""
        self.models: dict[str, Vector] = {}
        self.round_bytes: Counter[int] = Counter()
        """Sent and received, by serial."""
        self.finished: list[int] = []
        """The serials of the rounds that it saw through."""
        self.welcome: wire.Welcome | None = None
        self.endings: list[grpc.StatusCode] = []
        self._outbox: asyncio.Queue[wire.ConnectRequest] = asyncio.Queue()
        self._watches: dict[str, asyncio.Task[None]] = {}
        self._turn: tuple[Announcement, Member] | None = None
        self._serial = self._silent_beats = 0
        self._pace = HEARTBEAT_SECONDS

    async def live(self, addresses: Sequence[str]) -> None:
        """Connects again whenever the stream ends, to each address in turn."""
        for address in cycle(addresses):
            try:
                async with grpc.aio.secure_channel(address, tls(self.credentials), CHANNEL_OPTIONS) as channel:
                    ending = Ending(call := HomeServiceStub(channel).Connect())
                    self._outbox, self._silent_beats, self._pace = asyncio.Queue(), 0, HEARTBEAT_SECONDS
                    self.send(wire.ConnectRequest(hello=wire.Hello(protocol=PROTOCOL, version="light")))
                    self.send_home_state()
                    if self.health:
                        self.send(wire.ConnectRequest(health=self.health))
                    steps: asyncio.Queue[wire.ConnectResponse] = asyncio.Queue()
                    await first_of(self._read(call, steps), self._train(steps), self._write(call), self._beat())
            except grpc.aio.AioRpcError as error:
                self.endings.append((await ending.behind(error)).code())
            finally:
                self.welcome = None
                while self._watches:
                    self._watches.popitem()[1].cancel()
            await asyncio.sleep(0.3)

    def send(self, message: wire.ConnectRequest) -> None:
        self._outbox.put_nowait(message)

    def send_replies(self, replies: Sequence[wire.QueryReply]) -> None:
        self.send(wire.ConnectRequest(replies=wire.Replies(replies=replies)))

    def send_home_state(self) -> None:
        self.send(
            wire.ConnectRequest(home_state=wire.HomeState(families=self.families.values(), providers=self.grants))
        )

    def take_step(self, step: RoundStep) -> RoundReply | None:
        if step.HasField("recall"):
            return RoundReply(serial=step.serial, model=self.models[step.recall.family].tobytes())
        try:
            if step.HasField("announcement"):
                require(step.serial > self._serial, REFUSAL_REPLAY, "the round was announced before")
                self._serial, member = step.serial, Member(step.announcement, self.credentials, noise=0)
                announced = Announcement.FromString(step.announcement)
                self._turn = (
                    Announcement(family=announced.family, number=announced.number, review=announced.review),
                    member,
                )
                return member.greet(self.credentials)
            if self._turn is None:
                raise Refused(REFUSAL_REPLAY, "a step came outside any round")
            announcement, member = self._turn
            return member.reply(step, self.credentials, lambda: self._update(announcement), time.time())
        except Refused as refusal:
            return RoundReply(serial=step.serial, refusal=refusal.reason)

    def answer(self, query: wire.Query, sequence: int = 1) -> wire.QueryReply:
        if query.provider not in self.grants:
            return wire.QueryReply(id=query.id, denial=wire.DENIAL_NOT_GRANTED)
        header = api.Statement(
            home=self.name,
            provider=query.provider,
            kind=query.kind,
            nonce=query.nonce,
            pseudonym=query.pseudonym,
            time_ms=int(time.time() * 1000),
            sequence=sequence,
        )
        resident = api.Resident(pseudonym=self.name)
        findings = api.Findings(
            sightings=[api.Sighting(room="hall", presence=api.PRESENCE_RESIDENT, resident=resident)]
        )
        answer = make_answer(header, findings, self.credentials, self.grants[query.provider], size=256)
        if proof := prove_code(self.codes.get(query.provider, ""), self.name, self.credentials.holder.identity):
            answer.pairing.CopyFrom(proof)
        return wire.QueryReply(id=query.id, answer=answer)

    async def watch(self, query: wire.Query) -> None:
        for sequence in count(1):
            self.send_replies([self.answer(query, sequence)])
            await asyncio.sleep(WATCH_SECONDS)

    def _update(self, announcement: Announcement) -> Words:
        if announcement.review:
            return encode(self.opinion)
        update = np.zeros(plan_of(declared(self.families[announcement.family])).size, np.float32)
        update[announcement.number] = 1
        return encode(update)

    async def _read(self, call: Call, steps: asyncio.Queue[wire.ConnectResponse]) -> None:
        async for message in call:
            self._silent_beats = 0
            match message.WhichOneof("message"):
                case "welcome":
                    self.welcome = message.welcome
                case "heartbeat":
                    self._pace = pace_of(message.heartbeat)
                case "model":
                    family = self.families[message.model.family]
                    self.models[family.id] = weights_of(message.model.weights, plan_of(declared(family)))
                    family.model, family.fresh = message.model.id, self.always_fresh
                    self.send_home_state()
                case "round":
                    steps.put_nowait(message)
                case "queries":
                    self._take_queries(message.queries.queries)
                case "end_query" if message.end_query.id in self._watches:
                    self._watches.pop(message.end_query.id).cancel()

    def _take_queries(self, queries: Sequence[wire.Query]) -> None:
        if replies := [self.answer(query) for query in queries if query.kind != api.KIND_WATCH]:
            self.send_replies(replies)
        for query in queries:
            if query.kind == api.KIND_WATCH:
                self._watches[query.id] = asyncio.create_task(self.watch(query))

    async def _train(self, steps: asyncio.Queue[wire.ConnectResponse]) -> None:
        while message := await steps.get():
            if reply := await asyncio.get_running_loop().run_in_executor(TRAINER, self.take_step, message.round):
                self.send(request := wire.ConnectRequest(round=reply))
                self.round_bytes[reply.serial] += message.ByteSize() + request.ByteSize()
                if reply.HasField("revealed"):
                    self.finished.append(reply.serial)

    async def _write(self, call: Call) -> None:
        try:
            while True:
                await call.write(await self._outbox.get())
        except (asyncio.InvalidStateError, grpc.aio.AioRpcError):
            await asyncio.Future()  # the reader gets the status

    async def _beat(self) -> None:
        """Counts its own ticks, because a process with many homes in it can be slow to read."""
        while True:
            await asyncio.sleep(self._pace)
            self._silent_beats += 1
            if self._silent_beats > SILENT_BEATS:
                self.endings.append(grpc.StatusCode.DEADLINE_EXCEEDED)
                return
            self.send(wire.ConnectRequest(heartbeat=wire.Heartbeat()))
