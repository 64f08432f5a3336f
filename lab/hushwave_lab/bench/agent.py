"""What a day of watching costs a real agent, and how soon it names someone."""

import os
import random
import subprocess
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.agent.page.client import agent_status
from hushwave_client.capture.files import read_pieces
from hushwave_client.presence.recordings import slices
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench import presence
from hushwave_lab.bench.figure import Figure
from hushwave_lab.loopback.agents import ROOM, simulated_home
from hushwave_lab.loopback.processes import HUSHWAVE
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.visits import WALK_SECONDS, Visit

RESIDENTS, STRANGER = ("Ada", "Ben", "Cleo"), "Dev"
STAY_SECONDS, LEAST_PAUSE = 8, 8
USUAL_DELAY = 2
"""From reaching the spot. A name waits for four windows, since the first of a visit show the walk in."""
FLAT_MEGABYTES = 5


@dataclass(frozen=True)
class Arrival:
    who: str
    time: float
    """When they reach the spot."""


def write_comings(path: Path, count: int) -> list[Arrival]:
    """Residents and a stranger stand on the spot in turn, with the room empty for an uneven while in between."""
    chance, arrivals, now = random.Random(0), [], 0.0
    with path.open("wb") as file:
        for take in range(1, count + 1):
            who, pause = (*RESIDENTS, STRANGER)[take % 4], LEAST_PAUSE + chance.randrange(300) / 100
            visit = Visit(Body.of(who), now + pause, now + pause + STAY_SECONDS + 2 * WALK_SECONDS)
            arrivals.append(Arrival(who, visit.arrives + WALK_SECONDS))
            file.write(ROOM.printed([visit], visit.leaves - now, now))
            now = visit.leaves
    return arrivals


def verdicts(home: Home, replay: Path) -> list[tuple[float, str | None]]:
    """The name that is shown after each slice, with the signal's time at its end."""
    monitor, shown = RoomMonitor(home, DEFAULT_ROOM, [str(replay)]), []
    for heard in slices(read_pieces(replay)):
        monitor.hear(heard, monitor.receivers[0])
        shown.append((monitor.seconds, monitor.verdict.name))
    return shown


def naming(shown: list[tuple[float, str | None]], arrivals: list[Arrival]) -> Iterator[Figure]:
    delays, wrong, flickers = [], 0, 0
    for arrival in arrivals:
        since = [(round(moment - arrival.time, 6), name) for moment, name in shown if moment > arrival.time]
        during = [(after, name) for after, name in since if after <= STAY_SECONDS]
        wrong += any(name not in (None, arrival.who) for after, name in since if after <= STAY_SECONDS + LEAST_PAUSE)
        if arrival.who in RESIDENTS:
            delays.append(delay := next((after for after, name in during if name == arrival.who), float("inf")))
            flickers += any(name is None for after, name in during if after > delay)
    yield Figure("seconds of signal until a name, median", float(np.median(delays)), most=USUAL_DELAY)
    yield Figure(f"seconds of signal until a name, slowest of {len(delays)}", max(delays), most=2 * USUAL_DELAY)
    yield Figure(f"of {len(arrivals)} visits, those with a wrong name", wrong, most=0)
    yield Figure(f"of {len(delays)} residents' visits, those that flickered", flickers, most=0)


@contextmanager
def running(home: Home, source: str) -> Iterator[psutil.Process]:
    """An agent that listens to the source."""
    home.change_setting("rooms", DEFAULT_ROOM, "source", to=source)
    command = [*HUSHWAVE, "agent", "--home", str(home.folder)]
    with subprocess.Popen(command, env=os.environ | {"HUSHWAVE_PAGE__PORT": "0"}, stderr=subprocess.DEVNULL) as agent:
        try:
            yield psutil.Process(agent.pid)
        finally:
            agent.terminate()


def progress(home: Home, agent: psutil.Process, seconds: float, pause: float) -> Iterator[tuple[float, float, float]]:
    """Seconds of signal, seconds of processor and resident megabytes, until that much signal has passed."""
    heard, moved = 0.0, time.monotonic()
    while heard < seconds:
        time.sleep(pause)
        room = status["rooms"][0] if (status := agent_status(home)) else None
        if room and not room["trouble"] and room["seconds"] > heard:
            heard, moved = room["seconds"], time.monotonic()
            used = agent.cpu_times()
            yield heard, used.user + used.system, agent.memory_info().rss / 1e6
        elif time.monotonic() - moved > 120:
            raise HushwaveError("The agent under test hears nothing. Run `hushwave agent` to see why.")


def long_replay(home: Home, replay: Path, hours: float) -> Iterator[Figure]:
    with running(home, f"replay:{replay}?speed=max&loop=yes") as agent:
        samples = np.array(list(progress(home, agent, 3600 * hours, 0.25)))
    heard, processor, _ = samples[-1] - samples[0]
    quarters = [float(np.median(part)) for part in np.array_split(samples[:, 2], 4)]
    growth, load = quarters[3] - quarters[1], 100 * processor / heard
    yield Figure(f"% of a core that {hours:g} hours of replay would need", load, most=5)
    yield Figure("MB of memory in its last quarter", quarters[3], most=200)
    yield Figure("MB more than in its second quarter", growth, most=FLAT_MEGABYTES)


def real_time(home: Home, seconds: float) -> Figure:
    """Also counts what a replay at full speed hides: waiting on the port, and following the settings."""
    with SimulatedRadio(ROOM) as radio, running(home, radio.source) as agent:
        radio.show([Body.of(RESIDENTS[0])])
        samples = np.array(list(progress(home, agent, seconds, seconds / 5)))
    heard, processor, _ = samples[-1] - samples[0]
    load = 100 * processor / heard
    return Figure("% of a core in real time, on a serial port", load, most=1.2)


def measure(hours: float, live_seconds: float, visits: int) -> Iterator[Figure]:
    with TemporaryDirectory() as name, simulated_home(Path(name, "home"), RESIDENTS, takes=3) as home:
        replay = Path(name, "signal.csv")
        yield from presence.measure()
        home.switch(guest=True)
        arrivals = write_comings(replay, visits)
        yield from naming(verdicts(home, replay), arrivals)
        home.switch(guest=False)
        if live_seconds:
            yield real_time(home, live_seconds)
        if hours:
            yield from long_replay(home, replay, hours)
