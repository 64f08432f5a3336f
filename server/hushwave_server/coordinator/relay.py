"""Providers' open queries, each passed to the replica that holds the home's stream."""

import asyncio
import secrets
from collections import Counter, deque
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import NamedTuple

from grpc import StatusCode

from hushwave.v1.home_pb2 import (
    DENIAL_NOT_GRANTED,
    DENIAL_PAUSED,
    DENIAL_RATE,
    DENIAL_WATCHES,
    Query,
    QueryReply,
    Replies,
)
from hushwave.v1.identity_pb2 import Answer
from hushwave.v1.replica_pb2 import Envelope, RelayedEnd
from hushwave_common.protocol import UNANSWERED, Reason
from hushwave_common.wire import MAX_BATCH
from hushwave_server.calls import Denied
from hushwave_server.cluster.bus import Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.limits import ANSWER_SECONDS, MAX_OPEN_QUERIES, MAX_UNREAD_ANSWERS

GATHER_SECONDS = 0.01
"""The longest that a query waits for others, which it does only while the home is busy with earlier ones."""
DENIALS = {
    DENIAL_NOT_GRANTED: Reason.NOT_GRANTED,
    DENIAL_RATE: Reason.DAILY_LIMIT,
    DENIAL_WATCHES: Reason.WATCH_LIMIT,
    DENIAL_PAUSED: Reason.PAUSED,
}


class Route(NamedTuple):
    replica: str
    home: str


@dataclass(eq=False)
class OpenQuery:
    route: Route
    unread: deque[QueryReply] = field(default_factory=deque)
    overrun: asyncio.Future[None] = field(default_factory=asyncio.Future)
    """The provider has stopped reading."""
    _news: asyncio.Future[None] | None = None

    def take(self, reply: QueryReply) -> None:
        if len(self.unread) < MAX_UNREAD_ANSWERS:
            self.unread.append(reply)
            _settle(self._news)
        else:
            _settle(self.overrun)

    async def answer(self) -> Answer:
        """The first, which must come in time."""
        timer = asyncio.get_running_loop().call_later(ANSWER_SECONDS, lambda: _settle(self._news))
        try:
            return await self.next_answer()
        finally:
            timer.cancel()

    async def next_answer(self) -> Answer:
        if not self.unread:
            self._news = asyncio.Future()
            await self._news
        if not self.unread:
            raise denied(Reason.LATE)
        if not (reply := self.unread.popleft()).HasField("answer"):
            raise denied(DENIALS.get(reply.denial, Reason.OFFLINE))
        return reply.answer


class Relay:
    """A message costs both ends more than an answer does, so queries to one home that overlap travel together."""

    def __init__(self, bus: Bus, roster: Roster) -> None:
        self._bus, self._roster = bus, roster
        self._queries: dict[str, OpenQuery] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        self._gathered: dict[Route, list[Query]] = {}
        self._busy: dict[Route, asyncio.TimerHandle] = {}
        bus.on("replies", self._take_replies)
        bus.when_lost.append(self._lose)

    @contextmanager
    def asking(self, home: str, query: Query) -> Iterator[OpenQuery]:
        seat, pair = self._roster.seats.get(home), (query.provider, home)
        if seat is None:
            raise denied(Reason.OFFLINE)
        if self._counts[pair] >= MAX_OPEN_QUERIES:
            raise Denied(StatusCode.RESOURCE_EXHAUSTED, f"{MAX_OPEN_QUERIES} queries to that home are open. End some.")
        query.id = secrets.token_hex(8)
        self._queries[query.id] = opened = OpenQuery(route := Route(seat.replica, home))
        self._counts[pair] += 1
        self._gathered.setdefault(route, []).append(query)
        if route not in self._busy or len(self._gathered[route]) == MAX_BATCH:
            self._send_gathered(route)
        try:
            yield opened
        except BaseException:
            self._send_gathered(route)  # so that a query's end cannot overtake it
            self._bus.send(seat.replica, Envelope(end_query=RelayedEnd(home=home, query=query.id)))
            raise
        finally:
            del self._queries[query.id]
            self._counts[pair] -= 1
            if not self._counts[pair]:
                del self._counts[pair]

    def _send_gathered(self, route: Route) -> None:
        if timer := self._busy.pop(route, None):
            timer.cancel()
        if queries := self._gathered.pop(route, None):
            self._busy[route] = asyncio.get_running_loop().call_later(GATHER_SECONDS, self._send_gathered, route)
            envelope = Envelope()
            envelope.queries.home = route.home
            envelope.queries.batch.queries.extend(queries)
            self._bus.send(route.replica, envelope)

    def _take_replies(self, _: str, batch: Replies) -> None:
        """They are all from one home."""
        route = None
        for reply in batch.replies:
            if opened := self._queries.get(reply.id):
                opened.take(reply)
                route = opened.route
        if route:
            self._send_gathered(route)

    def _lose(self, replica: str) -> None:
        for opened in self._queries.values():
            if opened.route.replica == replica:
                opened.take(QueryReply())


def denied(reason: Reason) -> Denied:
    return Denied(*UNANSWERED[reason], reason)


def _settle(future: asyncio.Future[None] | None) -> None:
    if future and not future.done():
        future.set_result(None)
