"""Crashes, a full disk, a clock that jumps, and a long day. HUSHWAVE_SOAK=1 runs them at full size."""

import os
import re
import resource
import shutil
import subprocess
import sys
import time
from datetime import datetime
from pathlib import Path

import pytest

from hushwave_client.agent.page.client import agent_status, ask
from hushwave_client.storage.rooms import residents, takes
from hushwave_common.errors import HushwaveError
from hushwave_lab.bench import crashes
from hushwave_lab.bench.agent import RESIDENTS, measure
from hushwave_lab.simulator.body import Body
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home, enrollment_files
from tests.household.broker import assistant, connected
from tests.household.running import agent, lived_in, room_of, sees, until, visit

pytestmark = pytest.mark.slow
SOAK = bool(os.environ.get("HUSHWAVE_SOAK"))
YEAR = 365 * 24 * 3600
JUMPING = """
import os, pathlib, time
real, jump = time.time, pathlib.Path(os.environ["JUMP"])
time.time = lambda: real() + float(jump.readlink().name)
from hushwave_common.cli import main
main()
"""
FAULTY = """
import asyncio, contextlib, hushwave_client.agent.run as run
async def deaf(household):
    with contextlib.suppress(asyncio.CancelledError):
        await asyncio.Future()
    await asyncio.Future()
async def broken(household):
    raise RuntimeError
run.announce, run._federate = deaf, broken
from hushwave_common.cli import main
main()
"""


@pytest.mark.timeout(7200)
def test_kill_9_loses_nothing_that_was_acknowledged(tmp_path):
    with enrolled_home(tmp_path / "home", *RESIDENTS) as home:
        pass
    earlier = shutil.copy(home.store.path, tmp_path / "earlier.db")
    done, lost = crashes.crash(home.folder, 100 if SOAK else 6)
    assert lost == []

    shutil.copy(earlier, home.store.path)  # the control: a home that did lose it all
    assert {"an enrollment is gone", "a model is gone"} < set(crashes.losses(home.folder, done))


@pytest.mark.timeout(7200)
def test_a_day_of_signal():
    """Delays are counted in signal, the same on any machine. Growth counts only at full size, and load never."""
    figures = list(measure(24, 60, 60) if SOAK else measure(0.25, 0, 12))
    print(*figures, sep="\n")
    unjudged = "core" if SOAK else "core|more than"
    assert [each for each in figures if not (each.met or re.search(unjudged, each.what))] == []


def no_room_past(size):
    return lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (size, resource.RLIM_INFINITY))


@pytest.mark.parametrize("size", [0, 40_000])
def test_a_full_disk_refuses_a_command_and_loses_nothing(tmp_path, size):
    with lived_in(tmp_path / "home", "Ada") as (home, _):
        before, settings = takes(home, "main").keys(), home.settings_path.read_text()
        home.store.close()
        enroll = ["enroll", "Ben", *enrollment_files(tmp_path, "Ben"), "--home", home.folder]
        assert "disk has room" in refusal(*enroll, preexec_fn=no_room_past(size))
        refusal("room", "set", "Hall", "/dev/ttyUSB0", "--home", home.folder, preexec_fn=no_room_past(0))
        refusal("backup", tmp_path / "home.backup", "--home", home.folder, preexec_fn=no_room_past(size // 10))
        assert (takes(home, "main").keys(), home.settings_path.read_text()) == (before, settings)
        assert not list(tmp_path.glob("*.backup*"))
        hushwave(*enroll)
        assert residents(home) == ["Ada", "Ben"]


def test_verdicts_go_on_while_the_disk_is_full(tmp_path):
    with lived_in(tmp_path / "home", "Ada") as (home, radio), agent(home, stderr=subprocess.DEVNULL) as process:
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, resource.RLIM_INFINITY))
        first = visit(home, radio, "Ada")
        with pytest.raises(HushwaveError, match="disk has room"):
            ask(home, "label", {"room": "main", "visit": first["id"], "name": "Ada"})
        assert visit(home, radio, "Ada")["name"] == "Ada"
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (resource.RLIM_INFINITY,) * 2)
        ask(home, "label", {"room": "main", "visit": first["id"], "name": "Ada"})
        assert [take.origin for take in takes(home, "main").values()].count("confirmed") == 1


def test_a_clock_that_jumps(tmp_path, broker):
    def jump(seconds):
        (draft := tmp_path / "draft").symlink_to(str(seconds))
        draft.replace(tmp_path / "jump")

    def seen_at():
        return datetime.fromisoformat(ha.state("Ben", "Last seen")).timestamp()

    jump(-10 * YEAR)
    command, env = [sys.executable, "-c", JUMPING, "agent"], {"JUMP": str(tmp_path / "jump")}
    with connected(tmp_path, broker) as (home, radio), assistant(broker) as ha, agent(home, command, env):
        visit(home, radio, "Ben")
        ha.reads("Ben", "Last room", "main")
        for seconds in (0, 20 * YEAR, -YEAR):
            jump(seconds)
            until(lambda seconds=seconds: abs(seen_at() - seconds - time.time()) < 600, "the time in the new clock")
            assert 0 <= room_of(home)["visits"][0]["ago"] < 600
            assert visit(home, radio, "Ben")["name"] == "Ben"
        assert [each["check"] for each in ask(home, "health")["findings"] if not each["ok"]].count("clock") == 1
        assert ask(home, "privacy")["left"]
        assert "Connected" in agent_status(home)["mqtt"]


def test_a_faulty_part_stops_neither_verdicts_nor_the_agent_from_ending(tmp_path):
    with lived_in(tmp_path / "home", "Ada") as (home, radio):
        with agent(home, [sys.executable, "-c", FAULTY, "agent"]) as process:
            assert visit(home, radio, "Ada")["name"] == "Ada"
        assert process.returncode == 0


def test_a_lone_agent_stays_light_and_says_a_trouble_once(tmp_path):
    with lived_in(tmp_path / "home", "Ada") as (home, radio), (log := tmp_path / "log").open("w") as output:
        with agent(home, stderr=output) as process:
            radio.show([Body.of("Ada")])
            for _ in range(2):
                sees(home, "Ada")
                radio.cable.unplug()
                until(lambda: "no serial port" in room_of(home)["trouble"])
                radio.cable.plug()
            for view in ("setup", "privacy", "health"):
                ask(home, view)
            loaded = Path(f"/proc/{process.pid}/maps").read_text()
        assert process.returncode == 0
    assert [name for name in ("numpy", "torch", "scipy", "matplotlib", "grpc") if f"/{name}/" in loaded] == ["numpy"]
    assert log.read_text().count("no serial port") == 1
