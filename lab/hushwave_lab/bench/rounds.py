"""A secure round of real agents, beside Flower's SecAgg+ on its own runtime and on our Grid.

A round lasts from the ServerApp's first message until it holds the new model. No side trains a network.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.figure import Figure, speedup
from hushwave_lab.bench.meter import Meter
from hushwave_lab.bench.tunnel import TunnelFederation
from hushwave_lab.bench.wide_recipe import ROUNDS, WEIGHTS
from hushwave_lab.loopback.agents import simulated_home, start_agent, train
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.stock_flower import StockFlower


@dataclass(frozen=True)
class Cost:
    seconds: float
    upload: float
    """Bytes from one home in one round, counted at the socket."""


def measure(quick: bool) -> Iterator[Figure]:
    for homes in (3,) if quick else (3, 10):
        ours, on_our_grid, stock = our_round(homes), secaggplus_on_our_grid(homes), secaggplus_on_stock(homes)
        what = f"round of {homes} homes"
        yield speedup(f"{what}: speed over SecAgg+ on stock Flower", ours.seconds, stock.seconds, 100)
        sizes = f"{ours.upload / 1000:,.0f} kB beside {stock.upload / 1000:,.0f} kB"
        yield Figure(f"{what}: upload over that of stock Flower", ours.upload / stock.upload, most=0.5, detail=sizes)
        yield speedup(f"{what}: speed over SecAgg+ on our Grid", ours.seconds, on_our_grid.seconds, 2)


def our_round(homes: int) -> Cost:
    def start(federation: Federation, name: str) -> None:
        recipe = "hushwave_lab.bench.wide_recipe:WideRecipe"
        with simulated_home(federation.folder / name, [name], recipe=recipe) as home:
            start_agent(federation, home)

    return _on_our_grid(Federation, homes, start)


def secaggplus_on_our_grid(homes: int) -> Cost:
    def start(federation: Federation, name: str) -> None:
        federation.spawn(name, "home", federation.invite(Role.HOME, name), ROUNDS, WEIGHTS)

    return _on_our_grid(TunnelFederation, homes, start)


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
        before, apps = meter.uploaded, "hushwave_lab.bench.secaggplus"
        stock.submit(f"{apps}:client", f"{apps}:server", {"weights": WEIGHTS})
        result = stock.wait_for(stock.result, "Flower's round", 900)
        _require_all([result["homes"]], homes)
        return Cost(result["seconds"], (meter.uploaded - before) / homes)


def _require_all(counted: list[int], homes: int) -> None:
    if set(counted) != {homes}:
        raise HushwaveError(f"Rounds counted {counted} of {homes} homes. Free the machine of other work, and retry.")
