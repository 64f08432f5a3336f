"""What Home Assistant sends back: an answer to a question, or a lock's word that a resident has come in."""

import asyncio
import logging
import time
from collections import deque
from typing import Annotated

import msgspec

from hushwave_client.agent.household import Household
from hushwave_client.agent.mqtt.topics import Topics
from hushwave_client.services.arrivals import report_arrival
from hushwave_client.services.asking import awaits_answer
from hushwave_client.storage.names import MAX_NAME
from hushwave_common.errors import HushwaveError

MAX_BYTES = 2048
PER_MINUTE = 10

Name = Annotated[str, msgspec.Meta(min_length=1, max_length=MAX_NAME)]
Hex = Annotated[str, msgspec.Meta(pattern=r"^[0-9a-f]{1,32}\Z")]

log = logging.getLogger(__name__)


class Answer(msgspec.Struct, tag="answer", forbid_unknown_fields=True):
    visit: Hex
    resident: Hex | None
    """Their key in the question, which a rename leaves alone. None for a guest."""


class Unlocked(msgspec.Struct, tag="lock", forbid_unknown_fields=True):
    resident: Name
    room: Name | None = None


class Inbox:
    def __init__(self, household: Household, topics: Topics) -> None:
        self._household, self._home, self._topics = household, household.home, topics
        self._waiting = asyncio.Queue[tuple[bytes, float]](PER_MINUTE)
        self._taken = deque[float](maxlen=PER_MINUTE)

    def offer(self, payload: bytes) -> None:
        now = time.monotonic()
        if len(payload) > MAX_BYTES:
            _ignore(f"it is over {MAX_BYTES} bytes")
        elif self._waiting.full() or (len(self._taken) == PER_MINUTE and now - self._taken[0] < 60):
            _ignore(f"more than {PER_MINUTE} came in a minute")
        else:
            self._taken.append(now)
            self._waiting.put_nowait((payload, time.time()))

    async def run(self) -> None:
        """The log gets none of a message's own words, which may be a name or anything at all."""
        while True:
            payload, then = await self._waiting.get()
            try:
                await self._take(msgspec.json.decode(payload, type=Answer | Unlocked), then)
            except (msgspec.DecodeError, UnicodeError, RecursionError):
                _ignore("it is not what the blueprints send")
            except HushwaveError:
                _ignore("its resident, room or visit is not known here")

    async def _take(self, message: Answer | Unlocked, then: float) -> None:
        switches = self._home.switches()
        if switches.paused:
            _ignore("sharing is paused")
        elif isinstance(message, Unlocked):  # in guest mode it labels nothing, and can still make a visit ambiguous
            await asyncio.to_thread(report_arrival, self._home, message.resident, then, "lock", message.room)
        elif switches.guest:
            _ignore("guest mode is on")
        elif await asyncio.to_thread(awaits_answer, self._home, message.visit, then):
            visits, name = self._household.visits, message.resident and self._topics.resident_of(message.resident)
            await visits.label(visits.room_of(message.visit), message.visit, name)
        else:
            _ignore("no question about that visit is open")


def _ignore(reason: str) -> None:
    log.warning("A message from the broker was ignored, since %s.", reason)
