"""The real agent on several simulated radios."""

import json
from contextlib import ExitStack

import pytest

from hushwave_client.agent.page.client import agent_status
from hushwave_client.storage.folder import Home
from hushwave_lab.loopback.agents import ROOM, furnish
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.room import QUIET, Room
from tests.command import call
from tests.household.running import agent, until

ROOMS = {"hall": ROOM, "den": Room(401, QUIET), "porch": Room(164, QUIET)}
ADA, BEN = Body.of("Ada"), Body.of("Ben")


@pytest.mark.slow
def test_with_one_of_three_rooms_unplugged_the_others_go_on_and_an_empty_room_is_nobody(tmp_path):
    def verdicts():
        return {room["room"]: room["name"] or room["verdict"] for room in agent_status(home)["rooms"]}

    def comes_to(**expected):
        until(lambda: verdicts() == expected, expected)

    with Home(tmp_path / "home") as home, ExitStack() as running:
        for name, room in ROOMS.items():
            furnish(home, [ADA, BEN], 3, room, name)
        radios = {name: running.enter_context(SimulatedRadio(room, speed=2)) for name, room in ROOMS.items()}
        for name, radio in radios.items():
            home.change_setting("rooms", name, "source", to=radio.source)
        running.enter_context(agent(home))

        comes_to(hall="nobody", den="nobody", porch="nobody")
        radios["den"].show([ADA])
        comes_to(hall="nobody", den="Ada", porch="nobody")
        radios["den"].cable.unplug()
        radios["hall"].show([ADA])
        radios["porch"].show([BEN])
        comes_to(hall="Ada", den="no_signal", porch="Ben")

        findings = json.loads(call(["doctor", "--json", "--home", home.folder], None).stdout)["findings"]
        (problem,) = (finding for finding in findings if not finding["ok"])
        assert (problem["room"], problem["message"][:23]) == ("den", "There is no serial port")

        radios["hall"].show([])
        radios["den"].show([BEN])
        radios["den"].cable.plug()
        comes_to(hall="nobody", den="Ben", porch="Ben")
