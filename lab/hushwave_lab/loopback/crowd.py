"""Many light homes, and a provider that keeps asking them, in threads beside code that blocks."""

import asyncio
import sys
import threading
import time
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from itertools import count
from typing import Any, Self, TypeVar

from hushwave_common.certificates import Credentials, Role, Untrusted
from hushwave_common.membership import join
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome
from hushwave_provider.client import NotAnswered, Provider

T = TypeVar("T")


def join_homes(federation: Federation, names: Sequence[str]) -> list[Credentials]:
    with ThreadPoolExecutor(8) as threads:
        return list(threads.map(partial(join, role=Role.HOME), federation.invites(Role.HOME, names)))


class Crowd:
    """An event loop in a thread of its own, in which homes live."""

    def __init__(self) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop = self._runner.get_loop()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._lives: dict[LightHome, Future[None]] = {}
        self._switch_interval = sys.getswitchinterval()

    def __enter__(self) -> Self:
        sys.setswitchinterval(0.0005)
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join()
        sys.setswitchinterval(self._switch_interval)
        for life in self._lives.values():
            if not life.cancelled():
                life.result(0)

    def start(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    def soon(self, action: Callable[[], object]) -> None:
        self._loop.call_soon_threadsafe(action)

    def add(self, homes: Sequence[LightHome], addresses: Sequence[str]) -> None:
        """They connect at once, spread over the addresses."""
        for index, home in enumerate(homes):
            first = index % len(addresses)
            self._lives[home] = self.start(home.live([*addresses[first:], *addresses[:first]]))

    def remove(self, homes: Sequence[LightHome]) -> None:
        for home in homes:
            self._lives.pop(home).cancel()

    def _run(self) -> None:
        with self._runner:
            self._loop.run_forever()


@dataclass(frozen=True)
class Asked:
    start: float
    seconds: float
    outcome: str
    """"answered", "wrong", or the name of a gRPC status."""


class Asking:
    """Asks the homes in turn, up to 100 times a second, and checks each answer's signature, nonce, time and content."""

    THREADS = 4

    def __init__(self, provider: Provider, homes: Sequence[str]) -> None:
        self.homes, self._provider, self._turns = homes, provider, count()
        self.asked: list[Asked] = []
        self._done = threading.Event()
        self._threads = ThreadPoolExecutor(self.THREADS)

    def __enter__(self) -> Self:
        self._askers = [self._threads.submit(self._ask) for _ in range(self.THREADS)]
        return self

    def __exit__(self, *_: object) -> None:
        self._done.set()
        self._threads.shutdown()
        for asker in self._askers:
            asker.result()

    def since(self, moment: float) -> list[Asked]:
        return [each for each in list(self.asked) if each.start >= moment]

    def _ask(self) -> None:
        while not self._done.wait(self.THREADS / 100):
            homes, start = self.homes, time.monotonic()
            home = homes[next(self._turns) % len(homes)]
            try:
                pseudonyms = [resident.pseudonym for resident in self._provider.identify(home).residents]
                outcome = "answered" if pseudonyms == [home] else "wrong"
            except NotAnswered as error:
                outcome = error.status.name
            except Untrusted:
                outcome = "wrong"
            self.asked.append(Asked(start, time.monotonic() - start, outcome))
