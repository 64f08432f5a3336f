"""An agent's memory beside that of a stock SuperNode with the same ClientApp, each with all its child processes."""

import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from hushwave_client.agent.page.client import agent_status
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_lab.bench.figure import Figure
from hushwave_lab.loopback.agents import ROOM, VISITS, simulated_home, start_agent, train
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.processes import Child
from hushwave_lab.loopback.stock_flower import StockFlower, submit_our_round
from hushwave_lab.simulator.body import Body

RESIDENTS = ("Ada", "Ben", "Cleo", "Dev", "Eve")
SETTLE_SECONDS = 5
Peaks = list[float]
"""Megabytes, for each home."""


def measure(quick: bool) -> Iterator[Figure]:
    """Of the three homes that a round needs, the last is the large one."""
    sizes = [(1, 2), (1, 2), (2, 2) if quick else (5, 40)]
    with TemporaryDirectory() as name:
        folder = Path(name)
        homes = [
            simulated_home(folder / f"home-{n}", RESIDENTS[:people], takes) for n, (people, takes) in enumerate(sizes)
        ]
        (identifying, training), (idle, stock) = of_agents(folder, homes), of_supernodes(folder, homes)
    for place in (0, -1):
        home = f"home with {np.prod(sizes[place]) * VISITS:,} recordings"
        yield _ratio(f"{home}: identifying, over an idle SuperNode's", identifying[place], idle[place], 0.5)
        yield _ratio(f"{home}: peak while training, over a SuperNode's", training[place], stock[place], 1)


def of_agents(folder: Path, homes: Sequence[Home]) -> tuple[Peaks, Peaks]:
    """Connected, serving its page and hearing a resident in real time; then also through a whole run."""
    (signal := folder / "signal.csv").write_bytes(ROOM.capture([Body.of(RESIDENTS[0])], seconds=30, take=-1))

    def all_hear() -> bool:
        return all((now := agent_status(home)) and now["rooms"][0]["seconds"] for home in homes)

    with Federation(folder, paused=True) as federation:
        for home in homes:
            home.change_setting("rooms", DEFAULT_ROOM, "source", to=f"replay:{signal}?loop=yes")
        agents = [start_agent(federation, home) for home in homes]
        federation.wait_for(all_hear, "the agents to hear their rooms")
        identifying = _peaks(agents, lambda: time.sleep(SETTLE_SECONDS))
        return identifying, _peaks(agents, lambda: train(federation, len(homes)))


def of_supernodes(folder: Path, homes: Sequence[Home]) -> tuple[Peaks, Peaks]:
    """Connected and waiting; then through one round."""
    with StockFlower(folder / "stock") as stock:
        stock.start_link()
        nodes = [stock.start_node(home.folder.name, home.folder) for home in homes]
        for node in nodes:
            stock.node_id(node)
        idle = _peaks(nodes, lambda: time.sleep(SETTLE_SECONDS))
        submit_our_round(stock, dict(zip(homes, nodes, strict=True)), serial=int(1000 * time.time()))
        return idle, _peaks(nodes, lambda: stock.wait_for(stock.result, "Flower's round", 900))


def _peaks(children: Sequence[Child], job: Callable[[], object]) -> Peaks:
    peaks = [0.0] * len(children)
    with ThreadPoolExecutor(1) as thread:
        running = thread.submit(job)
        while not running.done():
            peaks = list(map(max, peaks, map(_megabytes, children)))
            time.sleep(0.02)
        running.result()
    return peaks


def _megabytes(child: Child) -> float:
    """The resident sets, summed. A child that has not yet started its own program is only its parent over again."""
    parent, sizes = psutil.Process(child.process.pid), {}
    for process in (*parent.children(recursive=True), parent):
        with suppress(psutil.NoSuchProcess):
            sizes[tuple(process.cmdline())] = process.memory_info().rss
    return sum(sizes.values()) / 1e6


def _ratio(what: str, ours: float, peers: float, most: float) -> Figure:
    return Figure(what, ours / peers, most=most, detail=f"{ours:.0f} MB beside {peers:.0f} MB")
