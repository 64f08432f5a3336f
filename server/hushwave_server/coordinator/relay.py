"""A provider's open queries, each passed to the replica that holds the home's stream."""

import asyncio
import secrets
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from grpc import StatusCode

from hushwave.v1.home_pb2 import DENIAL_NOT_GRANTED, DENIAL_PAUSED, DENIAL_RATE, Query, QueryReply
from hushwave.v1.identity_pb2 import Answer
from hushwave.v1.replica_pb2 import Envelope, RelayedQuery
from hushwave_server.coordinator.bus import Bus
from hushwave_server.coordinator.roster import Roster
from hushwave_server.limits import ANSWER_SECONDS, MAX_OPEN_QUERIES, MAX_UNREAD_ANSWERS
from hushwave_server.serving import Denied

OFFLINE = StatusCode.UNAVAILABLE, "The home is offline. Try again shortly."
NOT_GRANTED = StatusCode.PERMISSION_DENIED, "No grant of that home covers this query. Pair with the household."
DENIALS = {
    DENIAL_NOT_GRANTED: NOT_GRANTED,
    DENIAL_RATE: (StatusCode.RESOURCE_EXHAUSTED, "The grant's rate is used up. Ask less often."),
    DENIAL_PAUSED: (StatusCode.UNAVAILABLE, "The household has paused sharing. Try again later."),
}


@dataclass(eq=False)
class OpenQuery:
    replica: str
    replies: asyncio.Queue[QueryReply] = field(default_factory=asyncio.Queue)
    overrun: asyncio.Event = field(default_factory=asyncio.Event)
    """The provider has stopped reading."""

    async def answer(self, seconds: float | None = ANSWER_SECONDS) -> Answer:
        try:
            async with asyncio.timeout(seconds):
                reply = await self.replies.get()
        except TimeoutError:
            raise Denied(StatusCode.DEADLINE_EXCEEDED, "The home did not answer in time. Try again shortly.") from None
        if not reply.HasField("answer"):
            raise Denied(*DENIALS.get(reply.denial, OFFLINE))
        return reply.answer


class Relay:
    def __init__(self, bus: Bus, roster: Roster) -> None:
        self._bus, self._roster = bus, roster
        self._queries: dict[str, OpenQuery] = {}
        self._counts: Counter[tuple[str, str]] = Counter()
        bus.on("reply", self._take_reply)
        bus.when_lost.append(self._lose)

    @contextmanager
    def asking(self, home: str, query: Query) -> Iterator[OpenQuery]:
        seat, pair = self._roster.seats.get(home), (query.provider, home)
        if seat is None:
            raise Denied(*OFFLINE)
        if self._counts[pair] >= MAX_OPEN_QUERIES:
            raise Denied(StatusCode.RESOURCE_EXHAUSTED, f"{MAX_OPEN_QUERIES} queries to that home are open. End some.")
        query.id = secrets.token_hex(8)
        self._queries[query.id] = opened = OpenQuery(seat.replica)
        self._counts[pair] += 1
        relayed = RelayedQuery(home=home, query=query)
        self._bus.send(seat.replica, Envelope(query=relayed))
        try:
            yield opened
        except BaseException:
            self._bus.send(seat.replica, Envelope(end_query=relayed))
            raise
        finally:
            del self._queries[query.id]
            self._counts[pair] -= 1
            if not self._counts[pair]:
                del self._counts[pair]

    def _take_reply(self, _: str, reply: QueryReply) -> None:
        if opened := self._queries.get(reply.id):
            if opened.replies.qsize() < MAX_UNREAD_ANSWERS:
                opened.replies.put_nowait(reply)
            else:
                opened.overrun.set()

    def _lose(self, replica: str) -> None:
        for opened in self._queries.values():
            if opened.replica == replica:
                opened.replies.put_nowait(QueryReply())
