"""The homes whose streams this replica holds."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from grpc import StatusCode
from prometheus_client import Gauge

from hushwave.v1.home_pb2 import ConnectResponse, EndQuery, Health, Heartbeat, Hello, HomeState, QueryReply
from hushwave.v1.identity_pb2 import KIND_WATCH
from hushwave.v1.replica_pb2 import (
    Attendance,
    Envelope,
    HomeRecord,
    HomeRecords,
    RelayedEnd,
    RelayedQueries,
    RelayedRoundReply,
    RelayedStep,
)
from hushwave.v1.round_pb2 import RoundReply
from hushwave_common.wire import HEARTBEAT_SECONDS, SILENT_BEATS, pace_of
from hushwave_server.cluster.bus import EVERYONE, EVERYTHING, Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.coordinator.gate import Caller, Gate
from hushwave_server.coordinator.store import BATCH, Store, Update
from hushwave_server.limits import MAX_UNSENT_MESSAGES
from hushwave_server.tasks import first_of, on_each
from hushwave_server.training.archive import Archive

STREAMS = Gauge("hushwave_home_streams", "Homes connected to this replica.")
STORED = ("providers", "withdrawals", "codes", "leaving")
BEATS_PER_SECOND = 125
"""From all of a replica's homes, until each beats as slowly as it may. They are most of an idle home's cost."""


@dataclass(eq=False, slots=True)
class Stream:
    caller: Caller
    hello: Hello
    protocol: int
    since_ms: int
    home_state: HomeState | None = None
    withdrawals_receipt: bytes = b""
    outbox: asyncio.Queue[ConnectResponse] = field(default_factory=asyncio.Queue)
    silent_seconds: int = 0
    pace: float = HEARTBEAT_SECONDS
    health: Health | None = None
    models_sent: dict[str, str] = field(default_factory=dict)
    askers: dict[str, tuple[str, bool]] = field(default_factory=dict)
    """For each open query, the replica that asked and whether it takes many answers."""
    serial: int = 0
    leader: str | None = None
    """Who waits for this home's reply to a step, if anyone."""
    in_round: bool = False

    def send(self, message: ConnectResponse) -> None:
        if self.outbox.qsize() < MAX_UNSENT_MESSAGES:
            self.outbox.put_nowait(message)
        else:
            self.caller.end(StatusCode.RESOURCE_EXHAUSTED, "This home does not read its stream. Connect again.")

    def end_query(self, query: str) -> None:
        _, many = self.askers.pop(query, ("", False))
        if many:
            self.send(ConnectResponse(end_query=EndQuery(id=query)))


class Streams:
    def __init__(self, bus: Bus, roster: Roster, gate: Gate, store: Store, archive: Archive) -> None:
        self._bus, self._roster, self._gate, self._store, self._archive = bus, roster, gate, store, archive
        self._streams: dict[str, Stream] = {}
        self._unsaved: dict[str, Stream] = {}
        self._unsaved_updates: dict[bytes, Update] = {}
        self._models: dict[str, ConnectResponse] = {}
        self._trials: dict[str, tuple[frozenset[str], ConnectResponse]] = {}
        self._save_due, self._models_stale = asyncio.Event(), asyncio.Event()
        self._leaving = False
        bus.on("roll_call", lambda peer, _: self._announce(peer, list(self._streams.values())))
        bus.on("queries", self._pass_queries)
        bus.on("end_query", self._end_query)
        bus.on("step", self._pass_step)
        bus.on_change("models", self._models_stale.set)
        bus.when_lost.append(self._forget_asker)
        bus.on_change(EVERYTHING, self._save_all)
        roster.when_changed.append(self._end_if_replaced)
        STREAMS.set_function(lambda: len(self._streams))

    def __iter__(self) -> Iterator[Stream]:
        return iter(self._streams.values())

    def has_other_agent(self, home: str, agent: bytes) -> bool:
        """The one that is connected stays, or a home and its copy would take turns to cut each other off."""
        seat = self._roster.seats.get(home)
        return bool(agent and seat and seat.agent and seat.agent != agent)

    def open(self, caller: Caller, hello: Hello, protocol: int) -> Stream:
        older = self._streams.get(caller.name) or self._roster.seats.get(caller.name)
        stream = Stream(caller, hello, protocol, max(int(time.time() * 1000), older.since_ms + 1 if older else 0))
        if replaced := self._streams.get(caller.name):
            _end_replaced(replaced)
        self._streams[caller.name] = stream
        self._announce(EVERYONE, [stream])
        return stream

    def close(self, stream: Stream) -> None:
        home = stream.caller.name
        for query, (asker, _) in stream.askers.items():
            self._reply(asker, [QueryReply(id=query)])
        if self._streams.get(home) is stream:
            del self._streams[home]
            if stream.since_ms >= getattr(self._roster.seats.get(home), "since_ms", 0):
                self._save(stream)
            gone = Attendance.Entry(home=home, since_ms=stream.since_ms, gone=True)
            self._bus.send(EVERYONE, Envelope(attendance=Attendance(entries=[gone])))

    def take_home_state(self, stream: Stream, home_state: HomeState, receipt: bytes) -> None:
        before, stream.home_state, stream.withdrawals_receipt = stream.home_state, home_state, receipt
        if before is None or any(getattr(before, part) != getattr(home_state, part) for part in STORED):
            self._save(stream)
        self._announce(EVERYONE, [stream])
        self._offer_models(stream)

    def take_health(self, stream: Stream, told: Health) -> None:
        """It is never stored, so what a household takes back is gone."""
        told.DiscardUnknownFields()
        stream.health = told if told.shared else None
        self._announce(EVERYONE, [stream])

    def echo_heartbeat(self, stream: Stream) -> None:
        echo = Heartbeat(seconds=len(self._streams) // BEATS_PER_SECOND)
        stream.pace = pace_of(echo)
        stream.send(ConnectResponse(heartbeat=echo))

    def take_replies(self, stream: Stream, replies: Iterable[QueryReply]) -> bool:
        """Whether any was asked for, as opposed to being the next of a Watch."""
        asked_for, by_asker = False, defaultdict[str, list[QueryReply]](list)
        for reply in replies:
            if reply.id in stream.askers:
                asker, many = stream.askers[reply.id]
                if not (many and reply.HasField("answer")):
                    del stream.askers[reply.id]
                by_asker[asker].append(reply)
                asked_for |= not many
        for asker, theirs in by_asker.items():
            self._reply(asker, theirs)
        return asked_for

    def take_round_reply(self, stream: Stream, reply: RoundReply, receipt: bytes) -> bool:
        """Whether it was asked for."""
        leader, kind = stream.leader, reply.WhichOneof("reply")
        if leader is None or reply.serial != stream.serial:
            return False
        stream.leader, stream.in_round = None, kind not in ("revealed", "refusal", "model")
        if kind == "update":
            self._unsaved_updates[stream.caller.issue.key] = Update(reply.serial, receipt)
            self._save_due.set()
        envelope = Envelope(round_reply=RelayedRoundReply(home=stream.caller.name))
        envelope.round_reply.reply.CopyFrom(reply)  # once, where nested constructors would copy it twice
        self._bus.send(leader, envelope)
        return True

    async def leave_rounds(self) -> None:
        """Takes these homes out of further rounds, and waits until none would lose one that it has paid for."""
        self._leaving = True
        self._announce(EVERYONE, list(self._streams.values()))
        await asyncio.sleep(0.1)
        while any(stream.in_round for stream in self._streams.values()):  # noqa: ASYNC110
            await asyncio.sleep(0.05)

    async def run(self) -> None:
        await first_of(
            on_each(self._save_due, self.save_homes), on_each(self._models_stale, self._read_models), self._end_silent()
        )

    async def save_homes(self) -> None:
        while self._unsaved or self._unsaved_updates:
            streams = {home: self._unsaved.pop(home) for home in list(self._unsaved)[:BATCH]}
            updates, self._unsaved_updates = self._unsaved_updates, {}
            states = {
                home: stream.home_state
                for home, stream in streams.items()
                if stream.home_state is not None and not self._gate.refuses(stream.caller.issue)
            }
            records = {home: _record_of(streams[home], state, time.time()) for home, state in states.items()}
            if records:
                self._bus.send(EVERYONE, Envelope(saved=HomeRecords(records=records)))
            try:
                await self._store.drop_offers([code for state in states.values() for code in state.codes])
                await self._store.save_updates(updates)
                await self._store.save_homes(records)
            except BaseException:
                self._unsaved, self._unsaved_updates = streams | self._unsaved, updates | self._unsaved_updates
                raise

    def _save(self, stream: Stream) -> None:
        self._unsaved[stream.caller.name] = stream
        self._save_due.set()

    def _save_all(self) -> None:
        """Redis may have come back empty, or from an older copy."""
        for stream in self._streams.values():
            self._save(stream)

    def _announce(self, to: str, streams: list[Stream]) -> None:
        for start in range(0, len(streams), BATCH):
            attendance = Attendance()
            for stream in streams[start : start + BATCH]:
                home_state = stream.home_state or HomeState()
                entry = attendance.entries.add(
                    home=stream.caller.name,
                    since_ms=stream.since_ms,
                    version=stream.hello.version,
                    agent=stream.hello.agent,
                    health=stream.health,
                    families=home_state.families,
                    providers=home_state.providers,
                )
                for family in entry.families:
                    family.willing &= not self._leaving
            self._bus.send(to, Envelope(attendance=attendance))

    def _end_if_replaced(self, home: str) -> None:
        stream, seat = self._streams.get(home), self._roster.seats.get(home)
        if stream and seat and seat.since_ms > stream.since_ms:
            _end_replaced(stream)

    async def _end_silent(self) -> None:
        """Counts its own ticks, so that homes are not blamed for a time in which this process stood still."""
        while True:
            await asyncio.sleep(1)
            for stream in self._streams.values():
                stream.silent_seconds += 1
                if stream.silent_seconds > SILENT_BEATS * stream.pace:
                    stream.caller.end(StatusCode.UNAVAILABLE, "This home's stream fell silent. Connect again.")

    async def _read_models(self) -> None:
        for family, record in (await self._archive.families()).items():
            if record.model and record.model != self._models.get(family, ConnectResponse()).model.id:
                self._models[family] = ConnectResponse(model=await self._archive.model(family, record.model))
            if record.trial:
                on_trial = ConnectResponse(model=await self._archive.model(family, record.trial))
                self._trials[family] = frozenset(record.trial_homes), on_trial
            else:
                self._trials.pop(family, None)
        for stream in self._streams.values():
            self._offer_models(stream)

    def _offer_models(self, stream: Stream) -> None:
        """Once, so that a home which keeps an older model is not sent the new one over and over."""
        for family in stream.home_state.families if stream.home_state else ():
            tried_on, on_trial = self._trials.get(family.id, ((), None))
            if current := on_trial if stream.caller.name in tried_on else self._models.get(family.id):
                if current.model.id == family.model:
                    stream.models_sent.pop(family.id, None)
                elif current.model.id != stream.models_sent.get(family.id):
                    stream.models_sent[family.id] = current.model.id
                    stream.send(current)

    def _pass_queries(self, asker: str, relayed: RelayedQueries) -> None:
        if stream := self._streams.get(relayed.home):
            for query in relayed.batch.queries:
                stream.askers[query.id] = asker, query.kind == KIND_WATCH
            stream.send(ConnectResponse(queries=relayed.batch))
        else:
            self._reply(asker, [QueryReply(id=query.id) for query in relayed.batch.queries])

    def _reply(self, asker: str, replies: list[QueryReply]) -> None:
        envelope = Envelope()
        envelope.replies.replies.extend(replies)
        self._bus.send(asker, envelope)

    def _end_query(self, _: str, relayed: RelayedEnd) -> None:
        if stream := self._streams.get(relayed.home):
            stream.end_query(relayed.query)

    def _forget_asker(self, replica: str) -> None:
        for stream in self._streams.values():
            for query in [query for query, (asker, _) in stream.askers.items() if asker == replica]:
                stream.end_query(query)

    def _pass_step(self, leader: str, relayed: RelayedStep) -> None:
        """A step with an older serial is from a leader that has since lost its lease."""
        message = ConnectResponse(round=relayed.step)
        for home in relayed.homes:
            if (stream := self._streams.get(home)) and relayed.step.serial >= stream.serial:
                stream.serial, stream.leader, stream.in_round = relayed.step.serial, leader, True
                stream.send(message)


def _record_of(stream: Stream, home_state: HomeState, now: float) -> HomeRecord:
    return HomeRecord(
        key=stream.caller.issue.key,
        issued_ms=stream.caller.issue.time_ms,
        version=stream.hello.version,
        last_contact_ms=int((now - stream.silent_seconds) * 1000),
        providers=home_state.providers,
        withdrawals=home_state.withdrawals,
        withdrawals_receipt=stream.withdrawals_receipt,
        saved_ms=int(now * 1000),
        left=home_state.leaving,
    )


def _end_replaced(stream: Stream) -> None:
    stream.caller.end(StatusCode.ABORTED, "This home has opened a newer stream. Run only one agent for a home.")
