"""How many answers one real agent gives in a second, beside a bare echo over mutual TLS."""

import time
from collections.abc import Callable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from statistics import median

from hushwave_common.certificates import Credentials
from hushwave_lab.bench.figure import Figure
from hushwave_lab.bench.peers.echo import SERVERS, echo
from hushwave_lab.bench.queries import street_of
from hushwave_lab.loopback.federation import Federation
from hushwave_server.registrar.authority import COORDINATOR_INVITE_FILE

MANY_CALLERS = 32
Call = Callable[[], None]


def measure(quick: bool) -> Iterator[Figure]:
    with street_of(takes=1) as street:
        near, far = street.provider("near"), street.provider("far", replica=1)
        echoes = start_echoes(street.federation, near.credentials, street.stack)
        calls = {"home on the same replica": street.identify(near), "home on another replica": street.identify(far)}
        for callers in (MANY_CALLERS, 1):
            yield from beside_echoes(calls, echoes, callers, turns=1 if quick else 5)


def start_echoes(federation: Federation, client: Credentials, stack: ExitStack) -> list[Call]:
    invite = (federation.secret / COORDINATOR_INVITE_FILE).read_text()
    return [stack.enter_context(echo(federation, invite, client, server)) for server in SERVERS]


def beside_echoes(calls: Mapping[str, Call], echoes: list[Call], callers: int, turns: int) -> Iterator[Figure]:
    """All take turns, and each is compared with the faster echo."""
    rates = [[per_second(call, callers) for call in (*calls.values(), *echoes)] for _ in range(turns)]
    medians = list(map(median, zip(*rates, strict=True)))
    peer = max(medians[len(calls) :])
    for where, ours in zip(calls, medians, strict=False):
        what = f"Identify, {callers} at once, {where}: % of a bare echo's rate"
        yield Figure(what, 100 * ours / peer, 30, detail=f"{ours:,.0f}/s beside {peer:,.0f}/s")


def per_second(call: Call, callers: int, seconds: float = 0.5) -> float:
    """Each caller is a thread that calls again as soon as it has its answer."""

    def keep_calling(_: int) -> int:
        calls = 0
        while time.monotonic() < start + seconds:
            call()
            calls += 1
        return calls

    start = time.monotonic()
    with ThreadPoolExecutor(callers) as threads:
        return sum(threads.map(keep_calling, range(callers))) / (time.monotonic() - start)
