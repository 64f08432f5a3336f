"""A secure round of real agents, beside Flower's SecAgg+ on its own runtime and on our Grid.

A round lasts from the ServerApp's first message until it holds the new model. No side trains a network.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any

from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.figure import Figure, speedup
from hushwave_lab.bench.meter import Meter
from hushwave_lab.bench.peers.tunnel import PROGRAM, TunnelFederation
from hushwave_lab.bench.wide_recipe import WEIGHTS
from hushwave_lab.loopback.agents import simulated_home, start_agent, train
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.stock_flower import StockFlower


@dataclass(frozen=True)
class Cost:
    seconds: float
    upload: float
    """Bytes from one home in one round, counted at the socket."""


RUNS = 5
GOALS = {3: 2.2, 10: 4.0}
"""By the number of homes: how many times as fast as SecAgg+ on our Grid a round of whole agents is to be."""


def measure(quick: bool) -> Iterator[Figure]:
    for homes in (3,) if quick else GOALS:
        pairs = [_agents_and_peer(homes) for _ in range(1 if quick else RUNS)]
        agents, peer = sorted(pairs, key=lambda pair: pair[1].seconds / pair[0].seconds)[len(pairs) // 2]
        name = f"{homes} agents: speed over SecAgg+ in light homes on our Grid, median of {len(pairs)}"
        yield speedup(name, agents.seconds, peer.seconds, GOALS[homes])
        light = _on_our_grid(Federation, homes, partial(_start_light_home, "ours"))
        yield speedup(f"{homes} light homes: speed over the same", light.seconds, peer.seconds, 2)
        stock = secaggplus_on_stock(homes)
        sizes = f"{agents.upload / 1000:,.0f} kB beside {stock.upload / 1000:,.0f} kB"
        yield speedup(f"{homes} agents: speed over SecAgg+ on stock Flower", agents.seconds, stock.seconds, 100)
        yield Figure(
            f"{homes} agents: upload over stock Flower's", agents.upload / stock.upload, most=0.5, detail=sizes
        )


def _agents_and_peer(homes: int) -> tuple[Cost, Cost]:
    """One straight after the other, so that both meet the same machine."""
    agents = _on_our_grid(Federation, homes, _start_agent)
    return agents, _on_our_grid(TunnelFederation, homes, partial(_start_light_home, "secaggplus"))


def _start_agent(federation: Federation, name: str) -> None:
    with simulated_home(federation.folder / name, [name], recipe="hushwave_lab.bench.wide_recipe:WideRecipe") as home:
        start_agent(federation, home)


def _start_light_home(protocol: str, federation: Federation, name: str) -> None:
    """Unlike an agent it adds no noise, keeps no ledger or audit log, and needs no second process."""
    federation.start(name, [*PROGRAM, "home", protocol, federation.invite(Role.HOME, name)])


def _on_our_grid(kind: type[Federation], homes: int, start: Callable[[Federation, str], None]) -> Cost:
    """The median round of a run. The upload also counts connecting, and all else that homes say meanwhile."""
    with (
        TemporaryDirectory() as folder,
        Meter() as meter,
        kind(Path(folder), paused=True, public=meter.address) as federation,
    ):
        meter.target = federation.addresses[0]
        federation.operator = federation.operator_at(meter.target)
        for number in range(homes):
            start(federation, f"home-{number}")
        train(federation, homes)
        rounds = federation.replicas[0].events("round applied")
        _require_all([each["homes"] for each in rounds], homes)
        return Cost(median(each["seconds"] for each in rounds), meter.uploaded / homes / len(rounds))


def secaggplus_on_stock(homes: int) -> Cost:
    """One round, since its runtime starts a new process for every message and so never warms up."""
    with TemporaryDirectory() as folder, Meter() as meter, StockFlower(Path(folder)) as stock:
        stock.start_link()
        meter.target = stock.address
        for node in [stock.start_node(f"home-{number}", Path(folder), meter.address) for number in range(homes)]:
            stock.node_id(node)
        before, apps = meter.uploaded, "hushwave_lab.bench.peers.secaggplus"
        stock.submit(f"{apps}:client", f"{apps}:server", {"weights": WEIGHTS})
        result: Any = stock.wait_for(stock.result, "Flower's round", 900)["last round"]
        _require_all([result["homes"]], homes)
        return Cost(result["seconds"], (meter.uploaded - before) / homes)


def _require_all(counted: list[int], homes: int) -> None:
    if set(counted) != {homes}:
        raise HushwaveError(f"Rounds counted {counted} of {homes} homes. Free the machine of other work, and retry.")
