"""A TCP load balancer like a cluster's: it passes connections to ready replicas, and can forget them all silently."""

import asyncio
from contextlib import suppress
from itertools import count

from hushwave_common.invite import host_and_port


class Balancer:
    def __init__(self):
        self._ready, self._turns, self._era = set(), count(), 0
        self._connections = []

    def forget_connections(self):
        """Neither end is told, and nothing more gets through, as when a router drops its table."""
        self._era += 1

    async def serve(self, address, replicas):
        """`replicas` maps each one's address to that of its status page."""
        async with await asyncio.start_server(self._pass, *host_and_port(address), backlog=2048):
            await asyncio.gather(*(self._probe(*each) for each in replicas.items()))

    async def _probe(self, replica, status):
        while True:
            answer = b""
            with suppress(OSError):
                async with asyncio.timeout(3):
                    reader, writer = await asyncio.open_connection(*host_and_port(status))
                    try:
                        writer.write(b"GET /readyz HTTP/1.0\r\n\r\n")
                        answer = await reader.readline()
                    finally:
                        writer.close()
            (self._ready.add if b"200" in answer else self._ready.discard)(replica)
            await asyncio.sleep(0.25)

    async def _pass(self, reader, writer):
        self._connections.append(asyncio.current_task())
        ready, era = sorted(self._ready), self._era
        with suppress(OSError, asyncio.CancelledError):
            if ready:
                back = await asyncio.open_connection(*host_and_port(ready[next(self._turns) % len(ready)]))
                await asyncio.gather(self._copy(reader, back[1], era), self._copy(back[0], writer, era))
        writer.close()

    async def _copy(self, reader, writer, era):
        with suppress(OSError):
            while data := await reader.read(2**16):
                if era == self._era:
                    writer.write(data)
                    await writer.drain()
        if era == self._era:
            writer.close()
