"""One step of a round sent to many homes, wherever their streams are, and the wait for their replies."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from hushwave.v1.replica_pb2 import Envelope, RelayedRoundReply, RelayedStep
from hushwave.v1.round_pb2 import RoundReply
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_server.cluster.bus import Bus
from hushwave_server.cluster.roster import Roster, Seat
from hushwave_server.tasks import wait_for
from hushwave_server.training.aggregation import Steps

MOST = 0.9
STRAGGLER_SECONDS = 10.0
"""Once most homes have replied, the rest get this long, or twice as long as those took if that is more."""


@dataclass
class Exchange:
    serial: int
    awaited: dict[str, Seat]
    """In the end, the homes that stayed connected and did not reply."""
    replies: dict[str, RoundReply] = field(default_factory=dict)
    news: asyncio.Event = field(default_factory=asyncio.Event)


class Exchanges:
    def __init__(self, bus: Bus, roster: Roster) -> None:
        self._bus, self._roster = bus, roster
        self._awaiting: dict[str, Exchange] = {}
        bus.on("round_reply", self._take_reply)
        roster.when_changed.append(self._notice_leaving)

    async def make(self, steps: Steps, deadline: float, newcomers: Collection[str]) -> Exchange:
        """A home that disconnects is not waited for. A newcomer may be starting its trainer, and is never hurried."""
        seats = {home: self._roster.seats[home] for home in steps if home in self._roster.seats}
        exchange = Exchange(next(iter(steps.values())).serial, seats)
        parcels: defaultdict[tuple[str, int], list[str]] = defaultdict(list)
        for home, seat in seats.items():
            parcels[seat.replica, id(steps[home])].append(home)
        self._awaiting |= dict.fromkeys(seats, exchange)
        try:
            for (replica, _), homes in parcels.items():
                self._bus.send(replica, Envelope(step=RelayedStep(homes=homes, step=steps[homes[0]])))
            await _wait(exchange, deadline, newcomers)
        finally:
            for home in exchange.awaited:
                del self._awaiting[home]
        return exchange

    def _take_reply(self, _: str, relayed: RelayedRoundReply) -> None:
        exchange = self._awaiting.get(relayed.home)
        if exchange and exchange.serial == relayed.reply.serial:
            exchange.replies[relayed.home] = relayed.reply
            self._settle(relayed.home)

    def _notice_leaving(self, home: str) -> None:
        if (exchange := self._awaiting.get(home)) and not exchange.awaited[home].same_stream(
            self._roster.seats.get(home)
        ):
            self._settle(home)

    def _settle(self, home: str) -> None:
        exchange = self._awaiting.pop(home)
        del exchange.awaited[home]
        exchange.news.set()


async def _wait(exchange: Exchange, deadline: float, newcomers: Collection[str]) -> None:
    start, few = time.monotonic(), max(1.0, (1 - MOST) * len(exchange.awaited))
    end = start + deadline
    while exchange.awaited and (now := time.monotonic()) < end:
        spare = len(exchange.replies) >= MIN_COHORT and len(exchange.awaited) <= few
        if spare and not any(home in newcomers for home in exchange.awaited):
            end = min(end, now + max(STRAGGLER_SECONDS, 2 * (now - start)))
        exchange.news.clear()
        await wait_for(exchange.news, end - now)
