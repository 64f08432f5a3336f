"""The running household on simulated radios."""

import asyncio
from contextlib import ExitStack

from hushwave_client.agent.household import Household
from hushwave_client.home.describing import describe_files
from hushwave_client.home.enrolling import enroll, keep_empty
from hushwave_client.home.folder import Home
from hushwave_lab.simulator.body import ACTIVITIES, Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.room import Room
from tests.live.ears import TIMEOUT

ROOMS = {"hall": Room(1), "den": Room(5), "porch": Room(0)}
ADA, BEN = Body.of("Ada"), Body.of("Ben")


def set_up_room(home, name, room, folder):
    def described(bodies, takes):
        paths = [folder / f"{number}.csv" for number in range(len(takes))]
        for path, (take, activity) in zip(paths, takes, strict=True):
            path.write_bytes(room.capture(bodies, activity, 4, take))
        return describe_files(home, name, paths)

    for body in (ADA, BEN):
        enroll(home, body.name, described([body], list(enumerate(3 * ACTIVITIES))))
    keep_empty(home, described([], [(0, "stand"), (1, "stand")]))


async def test_with_one_of_three_rooms_unplugged_the_others_go_on_and_an_empty_room_is_nobody(tmp_path):
    with Home(tmp_path / "home") as home, ExitStack() as plugged:
        for name, room in ROOMS.items():
            set_up_room(home, name, room, tmp_path)
        radios = {name: plugged.enter_context(SimulatedRadio(room, speed=2)) for name, room in ROOMS.items()}
        for name, radio in radios.items():
            home.change_setting("rooms", name, "source", to=radio.source)
        household = Household(home)

        async def until(**expected):
            for _ in range(10 * TIMEOUT):
                seen = {name: watch.verdict.name or watch.verdict.kind for name, watch in household.watches.items()}
                if seen == expected:
                    break
                await asyncio.sleep(0.1)
            assert seen == expected

        running = asyncio.create_task(household.run())
        try:
            await until(hall="nobody", den="nobody", porch="nobody")
            radios["den"].show([ADA])
            await until(hall="nobody", den="Ada", porch="nobody")
            radios["den"].cable.unplug()
            await until(hall="nobody", den="no_signal", porch="nobody")
            radios["hall"].show([ADA])
            radios["porch"].show([BEN])
            await until(hall="Ada", den="no_signal", porch="Ben")
            radios["hall"].show([])
            radios["den"].show([BEN])
            radios["den"].cable.plug()
            await until(hall="nobody", den="Ben", porch="Ben")
        finally:
            running.cancel()
            await asyncio.wait([running])
