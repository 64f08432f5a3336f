"""Live enrollment and its checks, from the terminal with and without an agent."""

import json
import signal
import subprocess

import pytest

from hushwave_client.agent.guide import PROMPTS
from hushwave_client.agent.page.client import ask
from hushwave_client.services.describing import describe_files
from hushwave_client.services.quality import check_empty, check_enrollment
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import residents, rooms, takes
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from tests.command import HUSHWAVE, hushwave, refusal
from tests.home.simulated import ROOM, enrolled_home, recording
from tests.household.running import SPEED, agent, following_prompts, lived_in, room_of, until


def identified(home):
    found = json.loads(hushwave("identify", "--json", "--home", home.folder))
    return found["name"] or found["verdict"]


def test_the_terminal_alone(tmp_path):
    with SimulatedRadio(ROOM, 2 * SPEED) as radio, Home(tmp_path / "home") as home:
        assert "has no radio" in refusal("enroll", "Ada", "--home", home.folder)
        hushwave("room", "set", "Hall", radio.source, "--home", home.folder)
        hushwave("room", "empty", "--home", home.folder)
        assert "looked empty" in refusal("enroll", "Ada", "--home", home.folder)
        assert residents(home) == []

        radio.show([Body.of("Ada")])
        activities = {words: activity for activity, words in PROMPTS.items()}
        command = [HUSHWAVE, "enroll", "Ada", "--home", home.folder]
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as enrolling:
            for line in enrolling.stdout:
                radio.show([Body.of("Ada")], activities.get(line.strip(), "stand"))
        assert enrolling.returncode == 0
        assert [take.activity for take in takes(home, "Hall").values()] == list(PROMPTS)

        for bodies, expected in (([Body.of("Ada")], "Ada"), ([], "nobody"), ([Body.of("Dev")], "unknown")):
            radio.show(bodies)
            assert identified(home) == expected


def test_the_terminal_through_a_running_agent(tmp_path):
    with lived_in(tmp_path / "home", "Ada") as (home, radio), agent(home):
        radio.speed = 1
        with subprocess.Popen([HUSHWAVE, "enroll", "Eve", "--home", home.folder], stdout=subprocess.PIPE) as enrolling:
            enrolling.stdout.read(1)
            with pytest.raises(HushwaveError, match="under way"):
                ask(home, "start_guide", {"task": "empty", "room": "main"})
            enrolling.send_signal(signal.SIGINT)
            enrolling.communicate()
        assert ask(home, "guide")["guide"]["say"] == "Stopped. Nothing was kept."

        radio.speed = SPEED
        with following_prompts(home, radio, "Ben"):
            until(lambda: room_of(home)["verdict"] == "nobody")
            assert "Ben is enrolled" in hushwave("enroll", "Ben", "--home", home.folder)
        radio.show([Body.of("Ben")])
        until(lambda: room_of(home)["name"] == "Ben")
        assert (residents(home), identified(home)) == (["Ada", "Ben"], "Ben")

        with following_prompts(home, radio, "Ada"):
            ask(home, "start_guide", {"task": "test", "room": "main", "name": "ben"})
            until(lambda: ask(home, "guide")["guide"]["state"] in ("done", "failed"))
        assert "Ben was taken for Ada" in ask(home, "guide")["guide"]["say"]
        hushwave("forget", "Ada", "--home", home.folder)
        assert ask(home, "guide")["guide"] is None


def test_the_wrong_person_at_the_spot_changes_nothing(tmp_path):
    with lived_in(tmp_path / "home", "Ada", "Ben") as (home, radio), agent(home):
        before = rooms(home)["main"].record
        radio.show([Body.of("Ben")])
        assert "for Ben, not Ada" in refusal("enroll", "Ada", "--home", home.folder)
        assert "looked like Ben" in refusal("room", "empty", "--home", home.folder)
        assert ask(home, "guide")["guide"]["may_insist"]
        assert rooms(home)["main"].record == before
        hushwave("room", "empty", "--anyway", "--home", home.folder)
        assert rooms(home)["main"].record != before


def test_what_the_checks_warn_of(tmp_path):
    def batch(who):
        return describe_files(home, "main", [recording(tmp_path, who, activity, 9, 11) for activity in PROMPTS])

    with enrolled_home(tmp_path / "home", "Ada", takes=3) as home:
        assert check_enrollment(home, "Ben", batch("Ben")).warnings == []
        assert check_enrollment(home, "Ada", batch("Ada")).warnings == []
        assert "Twin and Ada look too alike" in check_enrollment(home, "Twin", batch("Ada")).warnings[0]
        assert check_empty(home, batch(None)).warnings == []
        assert "looked like Ada" in check_empty(home, batch("Ada"), anyway=True).warnings[0]


def test_an_rfid_room_is_guided_and_pictured_too(tmp_path):
    (reads := tmp_path / "reads.csv").write_bytes(ROOM.tag_reads([Body.of("Ada")], seconds=120))
    with Home(tmp_path / "home") as home, agent(home):
        hushwave("room", "set", "Hall", f"replay:{reads}?speed=30&loop=yes", "--home", home.folder)
        assert "Ada is enrolled" in hushwave("enroll", "Ada", "--home", home.folder)
        until(lambda: (room := room_of(home))["name"] == "Ada" and room["picture"]["rows"] == 12)
