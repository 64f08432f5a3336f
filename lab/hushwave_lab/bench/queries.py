"""Providers' queries, from the real client through a real coordinator to a real agent that is naming a resident.

A query counts once the client has checked its signature, opened it, and found the room's sighting in it.
"""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1.identity_pb2 import KIND_IDENTIFY, KIND_WATCH, Terms
from hushwave_client.federation.uplink import fetch_offer
from hushwave_client.privacy.grants import approve, proposed
from hushwave_client.services.answering import MAX_WATCHES
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_common.certificates import Role
from hushwave_lab.bench.figure import Figure, duration, growth
from hushwave_lab.loopback.agents import ROOM, simulated_home, start_agent
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.simulator.body import Body
from hushwave_provider.client import NotAnswered, Provider

RESIDENTS = ("Ada", "Ben")
TERMS = Terms(kinds=[KIND_IDENTIFY, KIND_WATCH], per_day=10**8, watch_seconds=1, days=1, occupancy=True)
PAUSE_SECONDS = 0.003
"""Between the queries whose times are taken."""
IDLE_QUERIES = 400
WATCHING_PROVIDERS = 2


@dataclass
class Street:
    """Three homes on the first replica. The first is the one that is asked."""

    federation: Federation
    homes: list[Home]
    stack: ExitStack

    def provider(self, name: str, replica: int = 0) -> Provider:
        """Paired with the first home."""
        home, credentials = self.homes[0], self.federation.join(Role.PROVIDER, name)
        credentials = replace(credentials, coordinator=self.federation.addresses[replica])
        provider = self.stack.enter_context(Provider(credentials, X25519PrivateKey.generate()))
        code = provider.pair(TERMS)
        approve(home, replace(proposed(*fetch_offer(home, code), code, time.time()), residents=RESIDENTS))
        return provider

    def identify(self, provider: Provider) -> Callable[[], None]:
        """One query, ready to be called once the home names someone."""

        def names_someone() -> bool:
            with suppress(NotAnswered):
                return bool(provider.identify(home).residents)
            return False

        def call() -> None:
            assert provider.identify(home).findings.sightings

        home = self.homes[0].folder.name
        self.federation.wait_for(names_someone, "a name")
        return call


def measure(quick: bool) -> Iterator[Figure]:
    pairs = []
    for _ in range(runs := 1 if quick else 5):  # new homes each time, since a second run would gain them nothing
        with street_of(takes=1 if quick else 3) as street:
            pairs.append(_slowest_of_a_run(street))
    busy, idle = map(median, zip(*pairs, strict=True))
    what = f"Identify's 99th percentile in training over that when idle, median of {runs}"
    yield Figure(what, median(a / b for a, b in pairs), most=3, detail=f"{duration(busy)} beside {duration(idle)}")
    with street_of(takes=1) as street:
        yield watching(street, ticks=1 if quick else 3)


@contextmanager
def street_of(takes: int) -> Iterator[Street]:
    with TemporaryDirectory() as name, ExitStack() as stack:
        folder = Path(name)
        federation = stack.enter_context(Federation(folder, 2, paused=True, calls_per_second=10**6, settle=0))
        homes = [stack.enter_context(simulated_home(folder / f"home-{n}", RESIDENTS, takes)) for n in range(3)]
        (folder / "visit.csv").write_bytes(ROOM.capture([Body.of(RESIDENTS[0])], "stand", 20, take=100))
        homes[0].change_setting("rooms", DEFAULT_ROOM, "source", to=f"replay:{folder / 'visit.csv'}?loop=yes")
        for home in homes:
            start_agent(federation, home)
        yield Street(federation, homes, stack)


def _slowest_of_a_run(street: Street) -> tuple[float, float]:
    """The 99th percentile from the start of a run to its last round, and that of the queries just before."""
    federation, identify = street.federation, street.identify(street.provider("lock"))

    def logged(event: str) -> list[float]:
        lines = [line for replica in federation.replicas for line in replica.events(event)]
        return [datetime.fromisoformat(line["time"]).timestamp() for line in lines]

    def ask_and_see_the_end() -> bool:
        busy.update(_time_queries(identify, IDLE_QUERIES // 2))
        return bool(logged("model published"))

    idle, busy = _time_queries(identify, IDLE_QUERIES), dict[float, float]()
    federation.operator.resume()
    federation.wait_for(ask_and_see_the_end, "the run")
    [start], [end] = logged("run started"), logged("model published")
    return _slowest(seconds for at, seconds in busy.items() if start <= at < end), _slowest(idle.values())


def _time_queries(identify: Callable[[], None], count: int) -> dict[float, float]:
    """The seconds that each took, by its Unix time."""
    timed = {}
    for _ in range(count):
        time.sleep(PAUSE_SECONDS)
        start = time.time()
        identify()
        timed[start] = time.time() - start
    return timed


def _slowest(times: Iterable[float]) -> float:
    return quantiles(times, n=100, method="inclusive")[-1]


def watching(street: Street, ticks: int) -> Figure:
    providers = [street.provider(f"watcher-{number}") for number in range(10 * WATCHING_PROVIDERS)]
    street.identify(providers[-1])
    usual, tenfold = (_tick_seconds(street, some, ticks) for some in (providers[:WATCHING_PROVIDERS], providers))
    streams = MAX_WATCHES * WATCHING_PROVIDERS
    return growth(f"Watch: one answer on each of {10 * streams} streams over that on {streams}", usual, tenfold)


def _tick_seconds(street: Street, providers: list[Provider], ticks: int) -> float:
    """From the home's signing the first answer of a tick until the last is opened."""
    with ExitStack() as stack:
        home, seconds = street.homes[0].folder.name, []
        streams = [stack.enter_context(closing(each.watch(home))) for each in providers * MAX_WATCHES]
        opened = max(next(stream).time for stream in streams)
        for _ in range(1 + ticks):  # the first brings streams that opened in different seconds into step
            signed = [next(reply.time for reply in stream if reply.time > opened) for stream in streams]
            seconds.append(time.time() - min(signed))
    time.sleep(0.2)  # for the home to hear that they are closed
    return median(seconds[1:])
