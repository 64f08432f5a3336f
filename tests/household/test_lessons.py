"""What visits teach, and taking it back. The signal is fed by hand, so no test waits for it."""

import asyncio
import gc
import tracemalloc

import pytest

from hushwave_client.agent.watch import Watch
from hushwave_client.capture.files import read_pieces
from hushwave_client.presence.recordings import slices
from hushwave_client.services.enrolling import unlearn
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import PET, Body
from hushwave_lab.simulator.visits import Visit, side_by_side
from tests.home.simulated import ROOM, enrolled_home

ADA, BEN, DEV = map(Body.of, ("Ada", "Ben", "Dev"))


class Hall:
    def __init__(self, home):
        self.home, self.watch, self._now = home, Watch(home, "main", ["by hand"]), 0.0

    def slices(self, bodies, seconds, room=ROOM):
        """They walk in, stay that long and walk out, and the room is then empty for a while."""
        places, start = side_by_side(bodies), self._now
        visits = [
            Visit(body, start + 4, start + 7 + seconds, place=at) for body, at in zip(bodies, places, strict=True)
        ]
        self._now += seconds + 17
        (log := self.home.folder.with_name("signal.csv")).write_bytes(room.printed(visits, seconds + 17, start))
        return list(slices(read_pieces(log)))

    def hear(self, signal):
        """The names that were shown meanwhile."""
        shown = set()
        for heard in signal:
            self.watch.hear(heard, self.watch.receivers[0])
            shown.add(self.watch.verdict.name)
        return shown - {None}

    async def visit(self, *bodies, room=ROOM):
        shown = self.hear(self.slices(bodies, 12, room))
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return shown

    @property
    def last(self):
        return self.watch.history.visits[-1]

    def lessons(self, name):
        return len(self.watch.room.lessons[name])


@pytest.fixture
def hall(tmp_path):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=3) as home:
        yield Hall(home)


async def test_a_sure_visit_refreshes_once_an_hour_and_can_be_taken_back(hall):
    before = hall.watch.room.record
    await hall.visit(ADA)
    first = hall.last
    await hall.visit(ADA)
    assert hall.lessons("Ada") == 1
    await hall.watch.correct(first.id, None)
    assert (hall.lessons("Ada"), hall.watch.room.takes["Ada"]) == (0, 15)
    assert hall.watch.room.record.partition(b"\n")[0] == before.partition(b"\n")[0]

    hall.watch.seconds += 3600
    await hall.visit(ADA)
    assert hall.lessons("Ada") == 1
    unlearn(hall.home, "Ada")
    assert hall.lessons("Ada") == 0


async def test_a_confirmed_visit_that_goes_on_is_still_found(hall):
    signal = hall.slices([ADA], 20)
    assert hall.hear(signal[:50]) == {"Ada"}
    visit = hall.last
    await hall.watch.correct(visit.id, "ada")
    hall.hear(signal[50:70])
    assert (hall.lessons("Ada"), hall.last) == (1, visit)
    await hall.watch.correct(visit.id, None)
    assert hall.hear(signal[70:]) == set()
    assert (hall.lessons("Ada"), hall.watch.history.last("Ada"), visit.stranger) == (0, None, False)


async def test_a_lesson_moves_to_whoever_it_really_was(hall):
    await hall.visit(DEV)
    visit = hall.last
    for name, counts in (("Ada", (1, 0)), ("Ben", (0, 1)), (None, (0, 0))):
        await hall.watch.correct(visit.id, name)
        assert (hall.lessons("Ada"), hall.lessons("Ben")) == counts
        assert [who for who in ("Ada", "Ben") if hall.watch.history.last(who)] == ([name] if name else [])


async def test_guest_mode_learns_nothing(hall):
    hall.home.switch(guest=True)
    assert await hall.visit(ADA) == {"Ada"}
    with pytest.raises(HushwaveError, match="Guest mode"):
        await hall.watch.correct(hall.last.id, "Ada")
    assert hall.lessons("Ada") == 0


async def test_a_stranger_a_pet_and_a_pair_teach_nothing(hall):
    for bodies in ([DEV], [PET], [ADA, BEN]):
        assert await hall.visit(*bodies) == set()
    assert hall.lessons("Ada") == hall.lessons("Ben") == 0


async def test_visits_end_in_a_room_whose_empty_record_is_days_old(hall):
    for _ in range(2):
        assert await hall.visit(DEV, room=ROOM.later(days=5).moved()) == set()
    assert [(visit.left, visit.stranger) for visit in hall.watch.history.visits] == [(True, True)] * 2
    assert hall.watch.verdict.kind == "nobody"
    await hall.watch.correct(hall.last.id, "Ada")
    assert hall.lessons("Ada") == 1


async def test_someone_unknown_is_taught_only_once_they_have_left(hall):
    hall.hear(hall.slices([DEV], 12)[:60])
    with pytest.raises(HushwaveError, match="not been seen to end"):
        await hall.watch.correct(hall.last.id, "Ada")


@pytest.mark.slow
def test_a_watch_holds_no_more_after_many_visits(hall):
    def held_after(rounds):
        hall.hear(comings * rounds)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    hall.home.switch(guest=True)
    comings = hall.slices([ADA], 1) + hall.slices([DEV], 1)
    tracemalloc.start()
    try:
        settled = held_after(11)
        assert held_after(4) - settled < 10_000
        with hall.watch.tap():  # the control: something that does keep a little of each window
            assert held_after(4) - settled > 10_000
    finally:
        tracemalloc.stop()
