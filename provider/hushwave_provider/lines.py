"""The two ways of waiting for the coordinator. A client's logic is written once, as coroutines over either."""

import asyncio
import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Coroutine
from contextlib import suppress
from typing import Any, Generic, TypeVar, cast

import grpc

from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_common import membership
from hushwave_common.certificates import Credentials

T = TypeVar("T")
Event = TypeVar("Event", asyncio.Event, threading.Event)
Work = Coroutine[Any, Any, None]


class Line(ABC, Generic[Event]):
    """Connections to the coordinator, one for each certificate, so that a renewal cuts no stream."""

    def __init__(self) -> None:
        self._channels: dict[Credentials, tuple[Any, Any]] = {}
        self._lock, self._closed = threading.Lock(), False

    async def stub(self, credentials: Credentials) -> Any:
        if known := self._channels.get(credentials):
            return known[1]
        await self._hang_up(expired_by=time.time())
        with self._lock:
            if self._closed:
                raise ValueError("The client is closed.")
            if credentials not in self._channels:
                channel = self._dial(credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS)
                self._channels[credentials] = channel, IdentityServiceStub(channel)
            return self._channels[credentials][1]

    async def close(self) -> None:
        self._closed = True
        await self._hang_up(expired_by=math.inf)

    async def _hang_up(self, expired_by: float) -> None:
        with self._lock:
            old = [self._channels.pop(each) for each in list(self._channels) if each.holder.lifetime[1] < expired_by]
        for channel, _ in old:
            await self.result(channel.close())

    @abstractmethod
    def _dial(self, address: str, tls: grpc.ChannelCredentials, options: list[tuple[str, int | str]]) -> Any: ...

    @abstractmethod
    async def result(self, returned: Any) -> Any:
        """The outcome of what a method of a stub or a channel has returned."""

    @abstractmethod
    async def read(self, stream: Any) -> Any:
        """The next response, or None after the last."""

    @abstractmethod
    async def run(self, blocking: Callable[[], T]) -> T: ...

    @abstractmethod
    def start(self, work: Work) -> None:
        """In the background."""

    @abstractmethod
    def event(self) -> Event: ...

    @abstractmethod
    async def wait(self, event: Event, seconds: float) -> None:
        """Until it is set, or the time is up."""

    async def sleep(self, seconds: float) -> None:
        await self.wait(self.event(), seconds)


class AsyncLine(Line[asyncio.Event]):
    def __init__(self) -> None:
        super().__init__()
        self._tasks: set[asyncio.Task[None]] = set()

    def _dial(self, address: str, tls: grpc.ChannelCredentials, options: list[tuple[str, int | str]]) -> Any:
        return grpc.aio.secure_channel(address, tls, options)

    async def result(self, returned: Any) -> Any:
        return await returned

    async def read(self, stream: Any) -> Any:
        return None if (response := await stream.read()) is grpc.aio.EOF else response

    async def run(self, blocking: Callable[[], T]) -> T:
        return await asyncio.to_thread(blocking)

    def start(self, work: Work) -> None:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)

    def event(self) -> asyncio.Event:
        return asyncio.Event()

    async def wait(self, event: asyncio.Event, seconds: float) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await event.wait()


class BlockingLine(Line[threading.Event]):
    """Its coroutines block and never suspend, so `finish` can run them with no event loop."""

    def _dial(self, address: str, tls: grpc.ChannelCredentials, options: list[tuple[str, int | str]]) -> Any:
        return grpc.secure_channel(address, tls, options)

    async def result(self, returned: Any) -> Any:
        return returned

    async def read(self, stream: Any) -> Any:
        return next(stream, None)

    async def run(self, blocking: Callable[[], T]) -> T:
        return blocking()

    def start(self, work: Work) -> None:
        threading.Thread(target=finish, args=(work,), daemon=True).start()

    def event(self) -> threading.Event:
        return threading.Event()

    async def wait(self, event: threading.Event, seconds: float) -> None:
        event.wait(seconds)


def finish(work: Coroutine[Any, Any, T]) -> T:
    try:
        work.send(None)
    except StopIteration as done:
        return cast(T, done.value)
    raise RuntimeError("A coroutine on a blocking line was suspended.")
