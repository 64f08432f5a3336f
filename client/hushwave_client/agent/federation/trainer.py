"""The agent's end of the trainer process, which exists only while there is something to train or adopt."""

import asyncio
import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from hushwave.v1.home_pb2 import ConnectResponse
from hushwave.v1.round_pb2 import REFUSAL_UNAVAILABLE, RoundReply

IDLE_SECONDS = 300
MAX_WAITING = 64
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")

log = logging.getLogger(__name__)


class Trainer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._orders: asyncio.Queue[tuple[ConnectResponse, Callable[[RoundReply], None]]] = asyncio.Queue(MAX_WAITING)
        self._process: asyncio.subprocess.Process | None = None

    def submit(self, order: ConnectResponse, on_reply: Callable[[RoundReply], None]) -> None:
        """A step of a round, or a model, which has no reply. What a flood adds past the limit is dropped."""
        with suppress(asyncio.QueueFull):
            self._orders.put_nowait((order, on_reply))

    async def run(self) -> None:
        try:
            while True:
                try:
                    order, on_reply = await asyncio.wait_for(self._orders.get(), IDLE_SECONDS)
                except TimeoutError:
                    await self._stop()
                    continue
                reply = await self._carry_out(order)
                if order.HasField("round"):
                    on_reply(reply)
        finally:
            await self._stop()

    async def _carry_out(self, order: ConnectResponse) -> RoundReply:
        try:
            if self._process is None or self._process.returncode is not None:
                self._process = await asyncio.create_subprocess_exec(
                    *(sys.executable, "-P", "-m", "hushwave_client.training.worker", str(self._folder)),
                    stdin=asyncio.subprocess.PIPE,
                    stdout=asyncio.subprocess.PIPE,
                    env=ONE_THREAD | dict(os.environ),
                )
            orders, replies, content = self._process.stdin, self._process.stdout, order.SerializeToString()
            assert orders is not None
            assert replies is not None
            orders.write(len(content).to_bytes(4) + content)
            await orders.drain()
            return RoundReply.FromString(await replies.readexactly(int.from_bytes(await replies.readexactly(4))))
        except (OSError, asyncio.IncompleteReadError):
            log.error("The trainer stopped. Verdicts go on, and it starts again for the next round.")
            await self._stop()
            return RoundReply(serial=order.round.serial, refusal=REFUSAL_UNAVAILABLE)

    async def _stop(self) -> None:
        if process := self._process:
            self._process = None
            with suppress(ProcessLookupError):
                process.kill()
            await process.wait()
