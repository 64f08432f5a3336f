"""The agent's end of the trainer process, which exists only while there is something to train or adopt."""

import asyncio
import logging
import os
import subprocess
import sys
from collections.abc import Callable
from contextlib import suppress
from multiprocessing import Pipe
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
        self._worker: Worker | None = None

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
                    self._stop()
                    continue
                reply = await self._carry_out(order)
                if order.HasField("round"):
                    on_reply(reply)
        finally:
            self._stop()

    async def _carry_out(self, order: ConnectResponse) -> RoundReply:
        try:
            if self._worker is None or self._worker.process.poll() is not None:
                self._worker = Worker(self._folder)
            return await asyncio.to_thread(self._worker.ask, order)
        except (OSError, EOFError):
            log.error("The trainer stopped. Verdicts go on, and it starts again for the next round.")
            self._stop()
            return RoundReply(serial=order.round.serial, refusal=REFUSAL_UNAVAILABLE)

    def _stop(self) -> None:
        if worker := self._worker:
            self._worker = None
            worker.process.kill()
            worker.process.wait()


class Worker:
    def __init__(self, folder: Path) -> None:
        self._line, theirs = Pipe()
        with theirs:
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "hushwave_client.federation.worker", folder],
                stdin=theirs.fileno(),
                env=ONE_THREAD | dict(os.environ),
            )

    def ask(self, order: ConnectResponse) -> RoundReply:
        self._line.send_bytes(order.SerializeToString())
        return RoundReply.FromString(self._line.recv_bytes())
