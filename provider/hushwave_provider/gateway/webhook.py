"""Events posted to the provider's own URL, signed as the Standard Webhooks specification has it."""

import asyncio
import base64
import hmac
import logging
import time
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterable

import aiohttp

from hushwave_provider.asynchronous import retry_pauses
from hushwave_provider.gateway.events import HEARTBEAT, RESET, Event, event_of
from hushwave_provider.gateway.forms import Form

SECRET_PREFIX = "whsec_"
POST_SECONDS = 10
POSTS_AT_ONCE = 32
MAX_UNDELIVERED = 100
"""Events of one home. Past that, a gap and the home's present state take their place."""
UNDELIVERED = {
    "reason": "undelivered",
    "message": "Events were dropped, as the webhook did not take them.",
    "since": None,
}

log = logging.getLogger(__name__)


def signed_headers(secret: str, event: Event, now: float) -> dict[str, str]:
    key, timestamp = base64.b64decode(secret.removeprefix(SECRET_PREFIX)), str(int(now))
    signature = hmac.digest(key, f"{event.id}.{timestamp}.".encode() + event.json, "sha256")
    return {
        "content-type": "application/json",
        "webhook-id": event.id,
        "webhook-timestamp": timestamp,
        "webhook-signature": f"v1,{base64.b64encode(signature).decode()}",
    }


class Webhook:
    """Each home's events arrive in order, and one that is refused holds up no other home's."""

    def __init__(self, url: str, secret: str, present: Callable[[str], Iterable[Form]]) -> None:
        self._url, self._secret, self._present = url, secret, present
        self._queues: dict[str, deque[Event]] = {}
        self._senders: dict[str, asyncio.Task[None]] = {}
        self._turns = asyncio.Semaphore(POSTS_AT_ONCE)
        self.failing: set[str] = set()
        """The homes whose next event is being tried again."""

    async def run(self, events: AsyncIterator[Event]) -> None:
        timeout, cookies = aiohttp.ClientTimeout(POST_SECONDS), aiohttp.DummyCookieJar()
        async with aiohttp.ClientSession(timeout=timeout, cookie_jar=cookies) as session, asyncio.TaskGroup() as tasks:
            async for event in events:
                if event.type == RESET:
                    await self._drop_all()
                    await self._deliver(session, event)
                elif event.type == HEARTBEAT:
                    if not self.failing:  # it says that the receiver is up to date
                        tasks.create_task(self._post(session, event))
                elif event.home in self._queues:
                    self._add(event)
                else:
                    self._queues[event.home] = deque([event])
                    self._senders[event.home] = tasks.create_task(self._send(session, event.home))

    def _add(self, event: Event) -> None:
        if len(queue := self._queues[event.home]) >= MAX_UNDELIVERED:
            present = list(self._present(event.home))
            gap = {"type": "gap", "home": event.home, "label": present[0]["label"] if present else ""} | UNDELIVERED
            queue.clear()
            queue.extend(map(event_of, [gap, *present]))
            if present:
                return
        queue.append(event)

    async def _send(self, session: aiohttp.ClientSession, home: str) -> None:
        while queue := self._queues[home]:
            await self._deliver(session, queue.popleft())
        del self._queues[home], self._senders[home]

    async def _drop_all(self) -> None:
        for sender in self._senders.values():
            sender.cancel()
        await asyncio.gather(*self._senders.values(), return_exceptions=True)
        self._queues, self._senders, self.failing = {}, {}, set()

    async def _deliver(self, session: aiohttp.ClientSession, event: Event) -> None:
        pauses = retry_pauses()
        while failure := await self._post(session, event):
            if not self.failing:
                log.warning("The webhook did not take an event (%s). It is tried again until it does.", failure)
            self.failing.add(event.home)
            await asyncio.sleep(next(pauses))
        self.failing.discard(event.home)

    async def _post(self, session: aiohttp.ClientSession, event: Event) -> str | None:
        """Why it failed, if it did. A redirect is not followed, as it could carry the event anywhere."""
        async with self._turns:
            headers = signed_headers(self._secret, event, time.time())
            try:
                async with session.post(self._url, data=event.json, headers=headers, allow_redirects=False) as response:
                    return None if 200 <= response.status < 300 else f"status {response.status}"
            except (aiohttp.ClientError, TimeoutError) as error:
                return type(error).__name__
