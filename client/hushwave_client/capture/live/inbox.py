"""A thread keeps a radio connected and notes when each piece arrives, however busy the event loop is."""

import asyncio
import threading
import time
from collections import deque
from collections.abc import Callable, Coroutine
from typing import Any, NamedTuple

from hushwave_common.errors import HushwaveError

FRESH_SECONDS = 2.0
"""What has waited longer than this is no longer news of the room."""
LATE_SECONDS = 0.5
"""A window that has waited longer than this gives way to a newer one."""
GATHER_SECONDS = 0.05
"""How long a reader may let bytes gather before it posts them. Waking up costs more than reading."""
_MAX_BYTES = 8 << 20
_FIRST_WAIT, _LAST_WAIT = 0.1, 3.0


class Arrival(NamedTuple):
    time: float
    stretch: int
    """The same for pieces between which nothing is missing."""
    data: bytes
    heading: bytes = b""


class Inbox:
    """`connect` posts what the radio sends until the inbox is closed. If it fails or returns, it is called again."""

    def __init__(self, name: str, connect: Callable[["Inbox"], None]) -> None:
        self.trouble: HushwaveError | None = None
        """Why nothing arrives, where that is known."""
        self.heading = b""
        """What the stream itself leaves out: the start of a file that was joined at its end, or a transmitter."""
        self.closed = threading.Event()
        self._arrivals: deque[Arrival] = deque()
        self._bytes = 0
        self._stretch = 0
        self._heard = time.monotonic()
        self._wait = _FIRST_WAIT
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._stay_connected, args=(connect,), name=name, daemon=True)
        self._thread.start()

    def post(self, data: bytes) -> None:
        with self._lock:
            self._heard, self._wait, self.trouble = time.monotonic(), _FIRST_WAIT, None
            self._forget_stale()
            self._arrivals.append(Arrival(self._heard, self._stretch, data, self.heading))
            self._bytes += len(data)

    def take(self) -> list[Arrival]:
        with self._lock:
            self._forget_stale()
            arrivals, self._arrivals, self._bytes = list(self._arrivals), deque(), 0
        return arrivals

    def worth_waiting(self, patience: float) -> bool:
        """False once closed, or when the connection has been quiet for so long that a new one is the better hope."""
        return not self.closed.is_set() and time.monotonic() - self._heard < patience

    def run(self, reading: Coroutine[Any, Any, None], patience: float) -> None:
        """For a `connect` that is asynchronous: runs it for as long as it is worth waiting for."""

        async def watch() -> None:
            task = asyncio.create_task(reading)
            while self.worth_waiting(patience) and not task.done():
                await asyncio.wait([task], timeout=0.25)
            if task.done():
                task.result()

        asyncio.run(watch())

    def close(self) -> None:
        """Returns when the port is free for someone else."""
        self.closed.set()
        self._thread.join(timeout=5)

    def _forget_stale(self) -> None:
        """All of it goes, so that what remains follows a known break."""
        if self._arrivals and (time.monotonic() - self._arrivals[0].time > FRESH_SECONDS or self._bytes > _MAX_BYTES):
            self._arrivals.clear()
            self._bytes = 0
            self._stretch += 1

    def _stay_connected(self, connect: Callable[["Inbox"], None]) -> None:
        while not self.closed.is_set():
            self._heard = time.monotonic()
            try:
                connect(self)
            except HushwaveError as error:
                self.trouble = error
            except Exception as error:  # whatever a driver or a library raises, the radio must be tried again
                self.trouble = HushwaveError(f"{self._thread.name} failed.", "Check the room's source.", detail=error)
            with self._lock:
                self._stretch += 1
            self.closed.wait(self._wait)
            self._wait = min(2 * self._wait, _LAST_WAIT)
