"""A real agent process, and people who come and go in its simulated room."""

import os
import subprocess
import threading
import time
from contextlib import contextmanager

from hushwave_client.agent.page.client import agent_status, ask, page_url
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from tests.command import HUSHWAVE
from tests.home.simulated import ROOM, enrolled_home

PATIENCE = 90
SPEED = 6
ODD = 'Zoë "<b>O\'Neil</b>" a/b+#'


def until(look, what="it"):
    deadline = time.monotonic() + PATIENCE
    while not (found := look()):
        assert time.monotonic() < deadline, f"{what} did not come about"
        time.sleep(0.05)
    return found


@contextmanager
def agent(home, command=(HUSHWAVE, "agent"), env=None, **options):
    environment = {**os.environ, "HUSHWAVE_HOME": str(home.folder), "HUSHWAVE_PAGE__PORT": "0", "OMP_NUM_THREADS": "1"}
    environment["HUSHWAVE_PAGE__SEARCH_ON"] = "127.0.0.1"
    with subprocess.Popen(command, env=environment | (env or {}), **options) as process:
        try:
            until(lambda: process.poll() is not None or page_url(home), "the page")
            assert process.poll() is None
            yield process
        finally:
            process.terminate()
            try:
                process.wait(PATIENCE)
            finally:
                process.kill()


@contextmanager
def lived_in(folder, *people):
    """An enrolled home whose room `main` has a simulated radio. Its agent is not started."""
    with SimulatedRadio(ROOM, SPEED) as radio, enrolled_home(folder, *people) as home:
        home.change_setting("rooms", "main", "source", to=radio.source)
        yield home, radio


def room_of(home):
    return agent_status(home)["rooms"][0]


def sees(home, expected):
    """Waits for a name or a verdict, and gives the room as it then is."""
    return until(lambda: (room := room_of(home)) and expected in (room["name"], room["verdict"]) and room, expected)


def stays_empty(home, radio):
    """For long enough that whoever comes next has arrived."""
    radio.show([])
    sees(home, "nobody")
    since = room_of(home)["seconds"]
    until(lambda: room_of(home)["seconds"] > since + 4, "four seconds of signal")


def visit(home, radio, who, seen_as=None):
    """Someone comes into the empty room, stays twelve seconds and leaves."""
    stays_empty(home, radio)
    radio.show([Body.of(who)])
    sees(home, seen_as or who)
    until(lambda: (room := room_of(home))["visits"] and room["visits"][0]["here"] and room["visits"][0]["seconds"] > 12)
    stays_empty(home, radio)
    return room_of(home)["visits"][0]


@contextmanager
def following_prompts(home, radio, who):
    """This body does as the running agent's guide says."""
    done = threading.Event()

    def follow():
        doing = None
        while not done.wait(0.03):
            try:
                guide = ask(home, "guide")["guide"]
            except HushwaveError:
                continue
            if guide and guide["state"] in ("waiting", "recording") and guide["activity"] != doing:
                doing = guide["activity"]
                radio.show([Body.of(who)] if doing else [])

    thread = threading.Thread(target=follow)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()
