"""How the page's views grow with ten times the rooms, residents, visits and entries in the audit log."""

import asyncio
import time
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_client.agent.history import KEPT_VISITS
from hushwave_client.agent.household import Household
from hushwave_client.agent.page.client import ask, page_url
from hushwave_client.agent.page.server import serve_page
from hushwave_client.agent.receiver import Receiver
from hushwave_client.capture.recording import Recording
from hushwave_client.presence.recordings import slices
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench.figure import Figure, growth
from hushwave_lab.bench.timing import least_times
from hushwave_lab.loopback.agents import ROOM, furnish
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.visits import Visit

BODIES = ("Ada", "Ben", "Cleo")
"""Each room has residents of its own, with these bodies."""
TURN = 16
"""Seconds from one visit to the next."""
HOURS = audit.KEPT_HOURS // 10
"""Of the audit log, for each room."""
MESSAGES = [(f"kind {number}", "the coordinator", 100) for number in range(8)]
VIEWS = {"now": "live feed", "setup": "Set up", "privacy": "Privacy", "health": "Health", "export": "export"}


def measure(quick: bool) -> Iterator[Figure]:
    with TemporaryDirectory() as name:
        signal = _comings()
        usual, tenfold = (asyncio.run(_times(Path(name, str(n)), n, signal, 3 if quick else 15)) for n in (1, 10))
    for view, *times in zip(VIEWS.values(), usual, tenfold, strict=True):
        yield growth(f"the page's {view}, ten times the rooms, residents, visits and log", *times)


async def _times(folder: Path, rooms: int, signal: list[Recording], turns: int) -> list[float]:
    """The processor time of each view, served and fetched over loopback."""
    with Home(folder) as home:
        _furnish(home, rooms)
        home.switch(guest=True)
        household = Household(home)
        await household.catch_up()
        for monitor in household.monitors.values():
            monitor.receivers = [Receiver(monitor.name, "")]
            for heard in signal:
                monitor.hear(heard, monitor.receivers[0])
        async with asyncio.TaskGroup() as tasks:
            serving = tasks.create_task(serve_page(household))
            times = await asyncio.to_thread(_browse, home, rooms, turns)
            serving.cancel()
    return times


def _browse(home: Home, rooms: int, turns: int) -> list[float]:
    while not page_url(home):
        time.sleep(0.05)
    visits = sum(len(room["visits"]) for room in ask(home, "now")["rooms"])
    if (visits, len(ask(home, "export")["left"])) != (rooms * KEPT_VISITS, rooms * HOURS * len(MESSAGES)):
        raise HushwaveError("The page does not show all the visits and messages. Please report this.")
    return least_times(*(partial(ask, home, view) for view in VIEWS), turns=turns)


def _furnish(home: Home, rooms: int) -> None:
    home.change_setting("page", "port", to=0)
    for number in range(rooms):
        bodies = [replace(Body.of(name), name=f"{name} {number}") for name in BODIES]
        furnish(home, bodies, takes=1, name=f"Room {number}")
    for hours_ago in reversed(range(rooms * HOURS)):
        audit.note_together(home, MESSAGES, time.time() - hours_ago * audit.HOUR)


def _comings() -> list[Recording]:
    """As many visits as a room remembers, in slices."""
    visits = [Visit(Body.of(BODIES[n % 3]), TURN * n + TURN - 5, TURN * (n + 1)) for n in range(KEPT_VISITS)]
    return list(slices([ROOM.packets(visits, TURN * KEPT_VISITS)]))
