"""Listening in tests."""

import asyncio
import socket
from contextlib import aclosing, asynccontextmanager

from hushwave_client.capture.live.sources import Silence, Vitals, listen, parse_source

TIMEOUT = 60


def free_port(kind=socket.SOCK_DGRAM):
    with socket.socket(socket.AF_INET, kind) as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Ear:
    def __init__(self):
        self.events = asyncio.Queue()
        self.vitals = Vitals()

    async def until(self, condition):
        """The first event from now on that meets the condition."""
        while not self.events.empty():
            self.events.get_nowait()
        async with asyncio.timeout(TIMEOUT):
            while not condition(event := await self.events.get()):
                pass
        return event

    async def window(self):
        return await self.until(lambda event: not isinstance(event, Silence))

    async def silence(self, saying=""):
        return await self.until(lambda event: isinstance(event, Silence) and saying in event.reason)

    async def ready(self):
        """Waits until the source is open, and quiet."""
        await self.silence("Nothing arrives")

    async def during(self, playing):
        """The windows from now until the silence that follows `playing`."""
        await self.ready()
        await playing
        windows = []
        while not self.events.empty():
            windows.append(self.events.get_nowait())
        async with asyncio.timeout(TIMEOUT):
            while not isinstance(event := await self.events.get(), Silence):
                windows.append(event)
        return [window for window in windows if not isinstance(window, Silence)]


@asynccontextmanager
async def listening(source, window_seconds=lambda radio: 0.5):
    ear = Ear()

    async def collect():
        async with aclosing(listen(parse_source(source), window_seconds, ear.vitals)) as events:
            async for event in events:
                ear.events.put_nowait(event)

    async with asyncio.TaskGroup() as group:
        task = group.create_task(collect())
        yield ear
        task.cancel()
