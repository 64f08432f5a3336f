"""Reviewing, labelling and scoring visits from the terminal."""

import json
import time
from datetime import UTC, datetime

import pytest

from hushwave_client.agent.page.client import ask
from hushwave_client.services.describing import describe_files
from hushwave_lab.simulator.body import Body
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home, recording, visited
from tests.household.running import agent, lived_in, room_of, until

pytestmark = pytest.mark.slow


def test_a_visit_is_labelled_by_an_arrival_corrected_scored_and_removed(tmp_path, monkeypatch):
    def labels():
        return [(each["person"], each["labelled_by"]) for each in json.loads(hushwave("visits", "--json"))]

    monkeypatch.setenv("HUSHWAVE_HOME", str(tmp_path / "home"))
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=3) as home:
        [heard] = describe_files(home, "main", [recording(tmp_path, "Ada", take=9, seconds=6)]).recordings
        visit = visited(home, heard.windows, when=(then := time.time() - 3600))
        assert "is no time" in refusal("arrived", "Ada", "--at", "teatime")
        assert "agent is not running" in refusal("arrived", "Ada")
        with agent(home):
            assert "no resident called 'Eve'" in refusal("arrived", "Eve")
            hushwave("arrived", "ada", "--at", datetime.fromtimestamp(then + 60, UTC).isoformat())
            until(lambda: labels() == [("Ada", "arrival")])
        assert "Ada: 1 of 1 named (100%, likely 21% to 100%), 0 wrong" in hushwave("scorecard")
        assert "named Ada; Ben (confirmed, waits for another visit" in hushwave("label", visit, "Ben")
        [card] = json.loads(hushwave("scorecard", "--json"))
        assert (card["residents"]["Ben"]["wrong"], card["residents"]["Ada"]["visits"]) == (1, 0)
        assert "only one of them" in refusal("label", visit, "Ben", "--remove")
        hushwave("label", visit, "--remove")
        assert "no longer kept" in refusal("label", visit, "--someone-else")
        assert labels() == []


def test_a_visit_that_the_terminal_removes_leaves_the_page_too(tmp_path):
    with lived_in(tmp_path / "home", "Ada") as (home, radio), agent(home):
        radio.show([Body.of("Ada")])
        until(lambda: room_of(home)["name"] == "Ada")
        radio.show([])
        [visit] = until(lambda: json.loads(hushwave("visits", "--json", "--home", home.folder)))
        hushwave("label", visit["id"], "--remove", "--home", home.folder)
        assert ask(home, "visits")["visits"] == []
        assert ask(home, "now")["residents"][0]["room"] is None
