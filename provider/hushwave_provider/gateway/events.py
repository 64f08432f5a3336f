"""The gateway's recent events, in memory only, so that its disk holds no record of who was where."""

import asyncio
import secrets
import time
from collections.abc import AsyncGenerator, Callable, Iterable
from typing import NamedTuple

import msgspec

from hushwave_provider.gateway.forms import Form

KEPT_EVENTS = 10_000
HEARTBEAT_SECONDS = 15
RESET, HEARTBEAT = "reset", "heartbeat"


class Event(NamedTuple):
    id: str
    type: str
    home: str
    """Empty for one about the gateway itself."""
    json: bytes


def event_of(form: Form, id_: str = "") -> Event:
    """With no id it gets one from which no stream can be resumed."""
    form = {"id": id_ or secrets.token_hex(12), "time": time.time(), **form}
    return Event(form["id"], form["type"], form.get("home", ""), msgspec.json.encode(form))


class EventLog:
    def __init__(self, kept: int = KEPT_EVENTS) -> None:
        self._run, self._kept, self._count = secrets.token_hex(6), kept, 0
        self._events: dict[int, Event] = {}
        self._news = asyncio.Event()

    def publish(self, form: Form) -> None:
        self._count += 1
        self._events[self._count] = event_of(form, f"{self._run}-{self._count}")
        self._events.pop(self._count - self._kept, None)
        self._news.set()
        self._news = asyncio.Event()

    async def beat(self) -> None:
        while True:
            await asyncio.sleep(HEARTBEAT_SECONDS)
            self.publish({"type": HEARTBEAT})

    async def follow(self, present: Callable[[], Iterable[Form]], after: str = "") -> AsyncGenerator[Event, None]:
        """All that follow the event `after`. In place of any that are not kept, a reset and then the `present`."""
        run, _, number = after.partition("-")
        seen = int(number) if run == self._run and number.isdecimal() and len(number) < 20 else -1
        while True:
            if seen == self._count:
                await self._news.wait()
            elif seen + 1 in self._events:
                yield self._events[seen := seen + 1]
            else:
                seen = self._count
                for event in [event_of(form) for form in ({"type": RESET}, *present())]:
                    yield event
