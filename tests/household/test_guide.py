"""Live enrollment and its checks: fed by hand, and from the terminal with and without an agent."""

import asyncio
import json
import signal
import subprocess
import time
from dataclasses import replace

import pytest

from hushwave_client.agent.guide import COME, GO, PASSES, Guide, last_outcome
from hushwave_client.agent.page.client import ask
from hushwave_client.capture.live.sources import Silence
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import forget
from hushwave_client.services.quality import check_empty, check_enrollment
from hushwave_client.services.visits import wants_another_day
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import residents, rooms, takes
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from tests.command import HUSHWAVE, hushwave, refusal
from tests.home.simulated import ROOM, enrolled_home, recording
from tests.household.by_hand import Hall
from tests.household.running import SPEED, agent, following_prompts, lived_in, room_of, stays_empty, until

ADA, BEN, DEV = map(Body.of, ("Ada", "Ben", "Dev"))
pytestmark = pytest.mark.slow


async def guided(hall, name, bodies, *, passes=PASSES, anyway=False):
    """These bodies make so many passes, after which the room stays empty."""
    guide, empty = Guide(hall.monitor, "enroll", name, anyway=anyway), None
    await asyncio.sleep(0)
    for number in range(100):
        if guide.progress.state not in ("waiting", "recording"):
            break
        coming = bodies and 0 < number <= passes
        empty = empty or hall.slices([], 0)
        for together in hall.slices(bodies, 7) if coming else empty:
            if guide.progress.state in ("waiting", "recording"):
                hall.hear([together])
            await asyncio.sleep(0)
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    return guide.progress


@pytest.fixture
def home(tmp_path):
    with Home(tmp_path / "home") as home:
        yield home


async def test_passes_are_kept_as_visits_whose_windows_are_those_of_live_visits(home):
    hall = Hall(home)
    done = await guided(hall, "Ada", [ADA])
    assert (done.state, done.passes, done.of, "another day" in done.advice) == ("done", 8, 8, True)
    assert "of 8 passes that were left out" in done.say
    assert (await hall.visit(ADA), await hall.visit(DEV)) == ({"Ada"}, set())
    assert [each.labelled_by for each in Hall(home).log.of("main")].count("enrolled") == 8
    assert [wants_another_day(home, "main", time.time() + hours * 3600) for hours in (1, 20)] == [[], ["Ada"]]

    more = await guided(hall, "Ada", [ADA], anyway=True)
    live, kept = hall.last.pool.heard[""], list(takes(home, "main").values())[-1].windows
    assert (more.passes, more.advice, len(kept) > 12) == (4, "", True)
    assert len({row.tobytes() for row in live} & {row.tobytes() for row in kept}) > 4

    assert last_outcome(Home(home.folder)) == more
    forget(home, "Ada")
    assert last_outcome(home) is None


async def test_the_room_between_passes_is_kept_so_that_it_gets_no_name_after_someone_has_left(home):
    hall = Hall(home)
    for body in (ADA, BEN):
        await guided(hall, body.name, [body])
    for body, names in ((BEN, {"Ben"}), (DEV, set()), (ADA, {"Ada"})):
        assert hall.hear(hall.slices([body], 12)) | hall.hear(hall.slices([], 0)) == names
    assert rooms(home)["main"].has_empty


async def test_each_pass_is_listed_once(home):
    hall = Hall(home)
    for body in (ADA, BEN):
        await guided(hall, body.name, [body], passes=3)
        await hall.log.catch_up()
    assert [each.who for each in hall.log.of("main")] == ["Ben"] * 3 + ["Ada"] * 3
    listed = hushwave("visits", "--home", home.folder).splitlines()
    assert ["enrolled" in line for line in listed] == [True] * 6


@pytest.mark.parametrize(("passes", "said"), [(0, "nobody come"), (2, "only 2 whole passes"), (3, "Ada is enrolled")])
async def test_whoever_stops_coming_keeps_three_passes_or_more(home, passes, said):
    assert said in (await guided(Hall(home), "Ada", [ADA], passes=passes)).say
    assert residents(home) == ["Ada"] * (passes == 3)


async def test_a_radio_that_goes_away_ends_the_guide_and_a_restart_says_what_became_of_it(home):
    hall = Hall(home)
    guide = Guide(hall.monitor, "enroll", "Ada")
    await asyncio.sleep(0)
    hall.hear([*hall.slices([], 0)[:8], [Silence("The cable is out.")]])
    await asyncio.sleep(0.01)
    assert (guide.progress.say, last_outcome(home).state) == ("Waiting for the radio's signal.", "failed")
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    assert "gave no signal, so nothing was kept. The cable is out." in last_outcome(home).say


@pytest.mark.parametrize("body", [DEV, BEN])
async def test_another_persons_passes_are_added_only_if_the_household_insists(tmp_path, body):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=3) as home:
        hall, before = Hall(home), rooms(home)["main"].record
        refused = await guided(hall, "Ada", [body])
        assert (refused.state, refused.may_insist, rooms(home)["main"].record) == ("failed", True, before)
        assert (await guided(hall, "Ada", [], anyway=True)).state == "done"
        assert rooms(home)["main"].takes["Ada"] == 15 + 4


async def test_names_outlast_the_first_receiver_but_a_faint_one_gives_none(home):
    hall = Hall(home, replace(ROOM, receiver=1), ROOM.moved(0.05))
    for body in (ADA, BEN):
        done = await guided(hall, body.name, [body])
    assert any("by hand 1 sees Ben too faintly" in warning for warning in done.warnings)
    assert await hall.visit(ADA) == {"Ada"}
    assert (set(hall.last.pool.heard), len(rooms(home)["main"].recordings)) == ({"", "by hand 2"}, 16)
    for body, names in ((ADA, {"Ada"}), (BEN, {"Ben"}), (DEV, set())):
        assert hall.hear([(Silence("Unplugged."), *others) for _, *others in hall.slices([body], 12)]) == names
    assert hall.monitor.trouble == ""


@pytest.mark.parametrize("bodies", [[], [DEV]])
async def test_someone_whom_only_presence_sees_is_not_recorded_as_the_empty_room(home, bodies):
    hall = Hall(home)
    guide = Guide(hall.monitor, "empty")
    for together in hall.slices(bodies, 20):
        await asyncio.sleep(0)
        hall.hear([together])
    await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
    assert (guide.progress.may_insist, "main" in rooms(home)) == (bool(bodies), not bodies)


def identified(home):
    found = json.loads(hushwave("identify", "--json", "--home", home.folder))
    return found["name"] or found["verdict"]


def named_on_coming_in(home, radio, body):
    stays_empty(home, radio)
    radio.show([body])
    since = room_of(home)["seconds"]
    until(lambda: room_of(home)["seconds"] > since + 12, "twelve seconds of signal")
    return room_of(home)["name"]


def test_the_terminal_alone(home):
    with SimulatedRadio(ROOM, SPEED) as radio:
        assert "has no radio" in refusal("enroll", "Ada", "--home", home.folder)
        hushwave("room", "set", "Hall", radio.source, "--home", home.folder)
        hushwave("room", "empty", "--home", home.folder)
        command, lines = [HUSHWAVE, "enroll", "Ada", "--home", home.folder], []
        with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as enrolling:
            for line in enrolling.stdout:
                lines.append(line.strip())
                if COME in line or GO in line:
                    radio.show([ADA] if COME in line else [])
        assert (enrolling.returncode, len(takes(home, "Hall"))) == (0, 8)
        assert f"Pass 3 of 8. {COME}" in lines

        for bodies, expected in (([ADA], "Ada"), ([], "nobody")):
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
            assert "Ben is enrolled" in hushwave("enroll", "Ben", "--home", home.folder)
        until(lambda: named_on_coming_in(home, radio, BEN) == "Ben" == identified(home))  # not every visit gets a name
        assert residents(home) == ["Ada", "Ben"]
        before = rooms(home)["main"].has_empty and home.store.get("empty", "main")
        assert "nothing was changed" in refusal("room", "empty", "--home", home.folder)
        assert (ask(home, "guide")["guide"]["may_insist"], home.store.get("empty", "main")) == (True, before)
        hushwave("room", "empty", "--anyway", "--home", home.folder)
        assert home.store.get("empty", "main") != before
        radio.show([])
        until(lambda: room_of(home)["verdict"] == "nobody")

        with following_prompts(home, radio, "Ada"):
            ask(home, "start_guide", {"task": "test", "room": "main", "name": "ben"})
            until(lambda: ask(home, "guide")["guide"]["state"] in ("done", "failed"))
        assert "Ben was taken for Ada" in ask(home, "guide")["guide"]["say"]
        hushwave("forget", "Ada", "--home", home.folder)
        assert ask(home, "guide")["guide"] is None


def test_what_the_checks_warn_of(tmp_path):
    def batch(who):
        return describe_files(home, "main", [recording(tmp_path, who, take=take, seconds=8) for take in range(1, 13)])

    with enrolled_home(tmp_path / "home", "Ada", takes=3) as home:
        assert check_enrollment(home, "Ben", batch("Ben")).warnings == []
        assert check_enrollment(home, "Ada", adas := batch("Ada")).warnings == []
        assert "Twin and Ada look too alike" in check_enrollment(home, "Twin", adas).warnings[0]
        assert check_empty(home, batch(None)).warnings == []
        assert "looked like Ada" in check_empty(home, adas, anyway=True).warnings[0]


async def test_an_rfid_room_is_guided_and_pictured_too(home):
    hall = Hall(home, rfid=True)
    assert "Ada is enrolled" in (await guided(hall, "Ada", [ADA])).say
    assert (await hall.visit(ADA), hall.monitor.waterfall.picture().shape[1]) == ({"Ada"}, 12)
