"""What live visits teach, and taking it back."""

import gc
import shutil
import time
import tracemalloc

import pytest

from hushwave_client.federation.families import families
from hushwave_client.federation.shard import Shard
from hushwave_client.services.arrivals import report_arrival, settle_arrivals
from hushwave_client.services.enrolling import unlearn
from hushwave_client.services.overview import spending
from hushwave_client.services.visits import scorecard
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import PET, Body
from tests.home.simulated import ROOM, enrolled_home
from tests.household.by_hand import Hall

ADA, BEN, DEV = map(Body.of, ("Ada", "Ben", "Dev"))
pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    with enrolled_home(tmp_path_factory.mktemp("enrolled") / "home", "Ada", "Ben", takes=3) as home:
        return home.folder


@pytest.fixture
def hall(enrolled, tmp_path):
    with Home(shutil.copytree(enrolled, tmp_path / "home")) as home:
        home.switch(paused=False)
        yield Hall(home)


async def test_a_sure_visit_is_learned_once_an_hour_and_can_be_taken_back(hall):
    before = hall.monitor.room.record
    await hall.visit(ADA)
    first = hall.last
    hall.restart()
    await hall.visit(ADA)
    assert (hall.learned("Ada"), scorecard(hall.home, "main", time.time()).overall.visits) == (1, 0)
    await hall.log.label("main", first.id, None)
    assert hall.monitor.room.record == before

    await hall.visit(ADA)
    assert hall.learned("Ada") == 1
    unlearn(hall.home, "Ada")
    assert hall.monitor.room.record == before


async def test_a_confirmed_visit_that_goes_on_is_still_found(hall):
    signal = hall.slices([ADA], 20)
    assert hall.hear(signal[:50]) == {"Ada"}
    visit = hall.last
    assert (await hall.log.label("main", visit.id, "ada")).here
    hall.hear(signal[50:70])
    assert (hall.learned("Ada"), hall.last) == (1, visit)
    await hall.log.label("main", visit.id, None)
    assert hall.hear(signal[70:]) == set()
    await hall.log.catch_up()
    assert (hall.learned("Ada"), hall.monitor.history.last("Ada"), visit.stranger) == (0, None, False)


async def test_a_confirmed_visit_is_charged_for_training_only_where_the_household_opts_in(hall):
    def in_training():
        [family] = families(hall.home).values()
        assert Shard(hall.home, family).recordings.count(f"visit {hall.last.id} ") == len(family.recordings) - 30
        return {each.resident: each.recordings for each in spending(hall.home)}

    hall.home.change_setting("privacy", "train_visits", to=1)
    await hall.visit(ADA)
    assert in_training() == {"Ada": 15, "Ben": 15}
    await hall.log.label("main", hall.last.id, "Ada")
    assert in_training() == {"Ada": 16, "Ben": 15}
    hall.home.change_setting("privacy", "train_visits", to=0)
    assert in_training() == {"Ada": 15, "Ben": 15}


async def test_a_stranger_who_is_labelled_once_is_not_named(hall):
    await hall.visit(DEV)
    visit = hall.last
    for name in ("Ben", None, "Ada"):
        assert not (await hall.log.label("main", visit.id, name)).learned
        assert [who for who in ("Ada", "Ben") if hall.monitor.history.last(who)] == ([name] if name else [])
    hall.restart()
    assert await hall.visit(DEV) == set()
    assert [each.person for each in hall.log.of("main")] == [None, "Ada"]
    await hall.log.remove("main", visit.id)
    assert (len(hall.log.of("main")), hall.home.store.all("held main")) == (1, [])


async def test_guest_mode_keeps_no_features(hall):
    hall.home.switch(guest=True)
    assert await hall.visit(ADA) == {"Ada"}
    with pytest.raises(HushwaveError, match="Guest mode"):
        await hall.log.label("main", hall.last.id, "Ada")
    hall.home.switch(guest=False)
    with pytest.raises(HushwaveError, match="no signal to learn from"):
        await hall.log.label("main", hall.last.id, "Ada")
    assert (hall.learned("Ada"), hall.home.store.all("recent features")) == (0, [])


async def test_a_stranger_a_pet_and_a_pair_teach_nothing(hall):
    for bodies in ([DEV], [PET], [ADA, BEN]):
        assert await hall.visit(*bodies) == set()
    assert hall.learned("Ada") == hall.learned("Ben") == 0


async def test_labels_bring_names_back_after_the_room_has_changed(hall):
    changed, names = ROOM.later(days=5).moved(), []
    for _ in range(2):
        assert await hall.visit(ADA, room=changed) == set()
    assert [(visit.left, visit.stranger) for visit in hall.monitor.history.visits] == [(True, True)] * 2
    for visit in hall.monitor.history.visits:
        await hall.log.label("main", visit.id, "Ada")
    while len(names) < 6 and {"Ada"} not in names:
        names.append(await hall.visit(ADA, room=changed))
        await hall.log.label("main", hall.last.id, "Ada")
    card = scorecard(hall.home, "main", time.time()).residents["Ada"]
    assert (card.named, card.wrong, card.unknown) == (1, 0, 1 + len(names))


async def test_someone_unknown_is_labelled_only_once_they_have_left(hall):
    hall.hear(hall.slices([DEV], 12)[:60])
    with pytest.raises(HushwaveError, match="not been seen to end"):
        await hall.log.label("main", hall.last.id, "Ada")


async def test_a_phone_gives_no_name_and_takes_none_away(hall):
    await hall.visit(DEV)
    report_arrival(hall.home, "Ada", time.time())
    settle_arrivals(hall.home, time.time() + 400)
    await hall.log.catch_up()
    [visit] = hall.log.of("main")
    assert (visit.person, visit.who, hall.monitor.history.last("Ada")) == ("Ada", None, None)

    hall.hear(hall.slices([ADA], 12)[:50])
    at_home, hall.monitor.away = hall.monitor.probable, {"Ada"}
    assert (hall.monitor.verdict.name, hall.monitor.probable[0]) == ("Ada", "Ada")
    assert hall.monitor.probable[1] < at_home[1]
    told = hall.monitor.scene().verdict
    assert (told.name, told.probability, told.score, told.scores) == ("Ada", None, None, {})


def test_a_monitor_holds_no_more_after_many_visits(hall):
    def held_after(rounds):
        hall.hear(comings * rounds)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    comings = hall.slices([ADA], 1) + hall.slices([DEV], 1)
    tracemalloc.start()
    try:
        settled = held_after(11)
        assert held_after(4) - settled < 10_000
        with hall.monitor.tap():  # the control: something that does keep a little of each window
            assert held_after(4) - settled > 10_000
    finally:
        tracemalloc.stop()
