"""What a fleet costs the coordinator: light homes connect to two replicas, and train while they are asked."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from dataclasses import dataclass
from http.client import HTTPConnection
from pathlib import Path
from statistics import mean, median, quantiles
from tempfile import TemporaryDirectory

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from prometheus_client.parser import text_string_to_metric_families

from hushwave_client.capture.files import read_pieces
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.wire import HEARTBEAT_SECONDS
from hushwave_lab.loopback.crowd import Asking, Crowd, join_homes
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_lab.simulator.room import Room
from hushwave_provider.client import Provider
from hushwave_server.serving import allow_many_sockets

ROUNDS = 3
COHORT = 25
"""Divides both 100 and 1,000, so that their cohorts are alike."""
WAVE = 500
"""Homes that connect at once. They share one process, whose handshakes would otherwise outlast their timeout."""
IDLE_SECONDS = 6


@dataclass(frozen=True)
class Figures:
    """Memory and CPU time are those of both replicas together."""

    homes: int
    weights: int
    connect_seconds: float
    reconnections: int
    """Zero unless the machine is busy: all homes share one process, and fall silent together if that is starved."""
    rounds_finished: int
    """By the home that finished fewest."""
    right_models: int
    homes_in_a_round: float
    """All of them, up to the coordinator's default for --round-homes."""
    round_seconds: float
    round_bytes: float
    queries: int
    answered: int
    wrong: int
    median_ms: float
    p99_ms: float
    empty_memory: float
    idle_memory_per_home: float
    round_memory_per_home: float
    idle_cpu_per_home: float
    """In cores."""
    round_cpu_per_home: float
    """Seconds for each round, with the queries that were answered meanwhile."""


def default_weights(folder: Path) -> int:
    """Of the default recipe's model for an ESP32."""
    recipe, capture = find_recipe(DEFAULT), folder / "capture.csv"
    capture.write_bytes(Room(1).capture([], "stand", 2, 0))
    plan = recipe.plan(recipe.describe(next(read_pieces(capture))).shape[1:])
    assert plan is not None
    return plan.size


def scrape(address: str) -> str:
    with closing(HTTPConnection(address, timeout=60)) as connection:
        connection.request("GET", "/metrics")
        if (response := connection.getresponse()).status != 200:
            raise HushwaveError(f"{address} answered {response.status} for its metrics. Please report this.")
        return response.read().decode()


def metrics(address: str) -> dict[str, float]:
    """A server's samples by name, summed over their labels."""
    sums = defaultdict[str, float](float)
    for family in text_string_to_metric_families(scrape(address)):
        for sample in family.samples:
            sums[sample.name] += sample.value
    return dict(sums)


def measure(homes: int) -> Figures:
    allow_many_sockets()
    with (
        TemporaryDirectory() as folder,
        Federation(Path(folder), 2, paused=True, cohort_size=COHORT, round_deadline=600) as federation,
        Crowd() as crowd,
    ):
        weights, key = default_weights(Path(folder)), X25519PrivateKey.generate()
        spec, grants = counting_spec(ROUNDS, weights), {"lock": key.public_key().public_bytes_raw()}
        names = [f"home-{number:06}" for number in range(homes)]
        fleet = [LightHome(credentials, [spec], grants) for credentials in join_homes(federation, names)]

        def memory() -> float:
            return sum(_usage(replica.process.pid)[0] for replica in federation.replicas)

        def cpu() -> float:
            return sum(_usage(replica.process.pid)[1] for replica in federation.replicas)

        empty, started = memory(), time.monotonic()
        for first in range(0, homes, WAVE):
            crowd.add(fleet[first : first + WAVE], federation.addresses)
            _wait_for_homes(federation, min(homes, first + WAVE))
        connect_seconds = time.monotonic() - started

        time.sleep(2 * HEARTBEAT_SECONDS)  # until each has been told its pace
        cpu_connected = cpu()
        time.sleep(idle_seconds := max(IDLE_SECONDS, homes / 250))
        idle, cpu_idle, memories = memory(), cpu(), []

        def trained() -> bool:
            time.sleep(0.4)
            memories.append(memory())
            return all(home.models for home in fleet)

        with Provider(federation.join(Role.PROVIDER, "lock"), key) as provider, Asking(provider, names) as asking:
            federation.operator.resume()
            federation.wait_for(trained, "three rounds", seconds=600 + homes)
        rounds = [event for replica in federation.replicas for event in replica.events("round applied")]
        in_a_round = mean(each["homes"] for each in rounds)
        outcomes = [each.outcome for each in asking.asked]
        times = [1000 * each.seconds for each in asking.asked]
        return Figures(
            homes=homes,
            weights=weights,
            connect_seconds=connect_seconds,
            reconnections=sum(len(home.endings) for home in fleet),
            rounds_finished=min(len(home.finished) for home in fleet),
            right_models=sum(map(_counts_each_round_once, fleet)),
            homes_in_a_round=in_a_round,
            round_seconds=mean(each["seconds"] for each in rounds),
            round_bytes=mean(home.round_bytes[serial] for home in fleet for serial in home.finished),
            queries=len(outcomes),
            answered=outcomes.count("answered"),
            wrong=outcomes.count("wrong"),
            median_ms=median(times),
            p99_ms=quantiles(times, n=100, method="inclusive")[-1],
            empty_memory=empty,
            idle_memory_per_home=(idle - empty) / homes,
            round_memory_per_home=(max(memories) - idle) / in_a_round,
            idle_cpu_per_home=(cpu_idle - cpu_connected) / idle_seconds / homes,
            round_cpu_per_home=(cpu() - cpu_idle) / sum(each["homes"] for each in rounds),
        )


def report(fleets: Sequence[Figures]) -> list[list[str]]:
    """A row for each figure, with a column for each fleet."""
    lines = {
        "weights in the model": "{0.weights:,}",
        "seconds until all are connected": "{0.connect_seconds:.1f}",
        "streams that had to reconnect": "{0.reconnections:,}",
        "homes in a round": "{0.homes_in_a_round:,.0f}",
        "homes that got the right model": "{0.right_models:,}",
        "seconds for a round": "{0.round_seconds:.1f}",
        "a home's bytes in a round, both ways": "{0.round_bytes:,.0f}",
        "queries answered during the rounds": "{0.answered:,} of {0.queries:,}",
        "wrong answers": "{0.wrong}",
        "query time in ms, median and 99th percentile": "{0.median_ms:.0f}, {0.p99_ms:.0f}",
        "bytes of memory with no home": "{0.empty_memory:,.0f}",
        "bytes of memory for each connected home": "{0.idle_memory_per_home:,.0f}",
        "more bytes of memory for each home in a round": "{0.round_memory_per_home:,.0f}",
        "cores for each connected home": "{0.idle_cpu_per_home:.5f}",
        "CPU seconds for each home in a round": "{0.round_cpu_per_home:.4f}",
    }
    return [[what, *map(template.format, fleets)] for what, template in lines.items()]


def _wait_for_homes(federation: Federation, homes: int) -> None:
    federation.wait_for(lambda: [each.homes for each in federation.operator.training().families] == [homes], "homes")


def _usage(pid: int) -> tuple[float, float]:
    """A process's resident bytes and CPU seconds, read without giving it work. The places are those of proc(5)."""
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return int(fields[21]) * os.sysconf("SC_PAGE_SIZE"), (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def _counts_each_round_once(home: LightHome) -> bool:
    (model,) = home.models.values()
    return bool((model[:ROUNDS] == 1).all() and not model[ROUNDS:].any())
