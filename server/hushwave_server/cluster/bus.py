"""How replicas reach each other: Redis's publish and subscribe, which stores nothing and works when Redis is full.

Between two addresses, envelopes arrive once or the sender is reported lost. That holds because an address lasts only
as long as its connection, and one that was given up for lost is never listened to again.
"""

import asyncio
import logging
import secrets
import time
from collections import defaultdict, deque
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

from redis import RedisError
from redis.asyncio import Redis

from hushwave.v1.replica_pb2 import Envelope
from hushwave_server.logs import log
from hushwave_server.tasks import first_of

HERE, EVERYONE = "", "everyone"
EVERYTHING = "everything"
"""The change that stands for all others: Redis was emptied."""
BEAT_SECONDS = 1.0
SILENT_BEATS = 5
BULKY_BYTES = 2**15
BULKY_IN_FLIGHT = 4
"""Redis drops a subscriber that falls 32 MB behind, and a query should not queue behind a round's updates."""


@dataclass
class Peer:
    silent: int = 0
    in_flight: int = 0
    held: deque[Envelope] = field(default_factory=deque)


class Bus:
    def __init__(self, redis: Redis, name: str) -> None:
        self._redis, self._name = redis, name
        self._address: str | None = None
        self._last_beat = 0.0
        self._peers: dict[str, Peer] = {}
        self._given_up: set[str] = set()
        self._outbox: asyncio.Queue[tuple[str, bytes]] = asyncio.Queue()
        self._handlers: defaultdict[str, list[Callable[[str, Any], None]]] = defaultdict(list)
        self.when_lost: list[Callable[[str], None]] = []
        self.when_connected: list[Callable[[], None]] = []

    @property
    def connected(self) -> bool:
        return self._address is not None

    @property
    def lively(self) -> bool:
        """Whether this replica's latest beat came back through Redis on time."""
        return self.connected and time.monotonic() - self._last_beat < 1.5 * BEAT_SECONDS

    def on(self, content: str, handler: Callable[[str, Any], None]) -> None:
        """The handler gets the sender and that field of the envelope."""
        self._handlers[content].append(handler)

    def on_change(self, topic: str, handler: Callable[[], None]) -> None:
        """Also whenever any replica has connected anew, as word of a change may have been lost before that."""
        self.on("changed", lambda _, changed: handler() if changed in (topic, EVERYTHING) else None)
        self.on("roll_call", lambda *_: handler())
        self.when_connected.append(handler)

    def send(self, to: str, envelope: Envelope) -> None:
        if to in (HERE, EVERYONE):
            self._dispatch(HERE, envelope)
        if to == EVERYONE:
            self._post(to, envelope)
        elif peer := self._peers.get(to):
            if envelope.WhichOneof("content") in ("step", "round_reply") and envelope.ByteSize() > BULKY_BYTES:
                peer.held.append(envelope)
                self._release(to, peer)
            else:
                self._post(to, envelope)

    async def flush(self) -> None:
        """Until all that was sent is published. It gives up after two beats, since Redis may have gone."""
        with suppress(TimeoutError):
            async with asyncio.timeout(2 * BEAT_SECONDS):
                await self._outbox.join()

    async def run(self) -> None:
        while True:
            try:
                async with self._redis.pubsub() as subscription:
                    address = f"{self._name}/{secrets.token_hex(4)}"
                    await subscription.subscribe(self._channel(EVERYONE), self._channel(address))
                    await _next(subscription), await _next(subscription)
                    self._address, self._outbox = address, asyncio.Queue()
                    log("joined the replicas", address=address)
                    for handler in self.when_connected:
                        handler()
                    await first_of(self._listen(subscription), self._publish(), self._beat())
            except (RedisError, OSError) as error:
                log("cut off from the replicas", logging.WARNING, why=str(error))
            self._address = None
            for peer in list(self._peers):
                self._lose(peer)
            await asyncio.sleep(0.5)

    async def _beat(self) -> None:
        while True:
            self._post(EVERYONE, Envelope())
            await asyncio.sleep(BEAT_SECONDS)

    async def _publish(self) -> None:
        while True:
            batch = [await self._outbox.get()]
            batch += [self._outbox.get_nowait() for _ in range(min(self._outbox.qsize(), 255))]
            async with self._redis.pipeline(transaction=False) as pipeline:
                for to, content in batch:
                    pipeline.publish(self._channel(to), content)
                listeners = await pipeline.execute()
            for (to, _), count in zip(batch, listeners, strict=True):
                self._outbox.task_done()
                if not count and to in self._peers:
                    self._lose(to)

    async def _listen(self, subscription: Any) -> None:
        while True:
            self._open(Envelope.FromString((await _next(subscription))["data"]))

    def _open(self, envelope: Envelope) -> None:
        sender, content = envelope.sender, envelope.WhichOneof("content")
        if sender == self._address:
            if content is None:
                self._last_beat = time.monotonic()
                self._count_silence()
        elif sender in self._given_up:
            if content is None:
                self._post(sender, Envelope(given_up=True))
        elif content == "given_up":
            raise ConnectionError("another replica gave this one up for lost")
        else:
            self._hear(sender, envelope)

    def _hear(self, sender: str, envelope: Envelope) -> None:
        if sender not in self._peers:
            self._peers[sender] = Peer()
            self._post(sender, Envelope(roll_call=True))
        peer = self._peers[sender]
        peer.silent = 0
        if envelope.bulky:
            self._post(sender, Envelope(receipt=True))
        if envelope.receipt:
            peer.in_flight -= 1
            self._release(sender, peer)
        self._dispatch(sender, envelope)

    def _count_silence(self) -> None:
        """In beats of our own that came back, so that a delay on our side is never blamed on a peer."""
        for address, peer in list(self._peers.items()):
            peer.silent += 1
            if peer.silent > SILENT_BEATS:
                self._given_up.add(address)
                self._post(address, Envelope(given_up=True))
                self._lose(address)

    def _lose(self, address: str) -> None:
        del self._peers[address]
        log("lost a replica", address=address)
        for handler in self.when_lost:
            handler(address)

    def _release(self, to: str, peer: Peer) -> None:
        while peer.held and peer.in_flight < BULKY_IN_FLIGHT:
            envelope = peer.held.popleft()
            envelope.bulky = True
            peer.in_flight += 1
            self._post(to, envelope)

    def _post(self, to: str, envelope: Envelope) -> None:
        if self._address:
            envelope.sender = self._address
            self._outbox.put_nowait((to, envelope.SerializeToString()))

    def _channel(self, address: str) -> str:
        """Channels, unlike keys, are common to all of a server's databases."""
        return f"hushwave:{self._redis.connection_pool.connection_kwargs.get('db', 0)}:{address}"

    def _dispatch(self, sender: str, envelope: Envelope) -> None:
        if content := envelope.WhichOneof("content"):
            for handler in self._handlers[content]:
                handler(sender, getattr(envelope, content))


async def _next(subscription: Any) -> Any:
    message = await subscription.get_message(timeout=SILENT_BEATS * BEAT_SECONDS)
    if message is None:
        raise TimeoutError("Redis fell silent")
    return message
