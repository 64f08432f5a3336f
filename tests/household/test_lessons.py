"""What visits teach, and taking it back. The signal is fed by hand, so no test waits for it."""

import asyncio
import gc
import tracemalloc
from itertools import count

import pytest

from hushwave_client.agent.watch import CHANGED_SECONDS, Watch
from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.recording import Packets
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import keep_empty, unlearn
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import PET, Body
from tests.home.simulated import ROOM, enrolled_home, recording

ADA, BEN, DEV = map(Body.of, ("Ada", "Ben", "Dev"))


class Hall:
    def __init__(self, home, scratch):
        self.home, self.watch, self._scratch, self._takes = home, Watch(home, "main", ""), scratch, count(100)

    def stay(self, bodies, seconds=4, room=ROOM):
        """The names that were shown meanwhile."""
        shown = set()
        for window in self.windows(bodies, seconds, room):
            self.watch.hear(window)
            shown.add(self.watch.verdict.name)
        return shown - {None}

    def windows(self, bodies, seconds, room=ROOM):
        self._scratch.write_bytes(room.capture(bodies, "stand", seconds, next(self._takes)))
        [signal] = read_pieces(self._scratch)
        length = self.watch.room.setup.recipe.window_seconds(signal.radio)
        for half in range(int(2 * seconds / length) - 1):
            inside = (signal.time >= half * length / 2) & (signal.time < (half + 2) * length / 2)
            yield Packets(signal.radio, signal.time[inside] - half * length / 2, signal.csi[inside])

    async def visit(self, *bodies):
        self.stay([], 2)
        shown = self.stay(bodies, 7)
        self.stay([], 2)
        await asyncio.gather(*asyncio.all_tasks() - {asyncio.current_task()})
        return shown

    def lessons(self, name):
        return len(self.watch.room.lessons[name])


@pytest.fixture
def hall(tmp_path):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=3) as home:
        yield Hall(home, tmp_path / "signal.csv")


async def test_a_sure_visit_refreshes_once_an_hour_and_can_be_taken_back(hall):
    before = hall.watch.room.record
    await hall.visit(ADA)
    first = hall.watch.visits[-1]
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
    hall.stay([ADA], 2)
    visit = hall.watch.visits[-1]
    await hall.watch.correct(visit.id, "ada")
    hall.stay([ADA])
    assert (hall.lessons("Ada"), hall.watch.visits[-1]) == (1, visit)
    await hall.watch.correct(visit.id, None)
    assert hall.stay([ADA]) == set()
    await hall.visit()
    assert (hall.lessons("Ada"), hall.watch.seen, hall.watch.strangers) == (0, {"Ada": None}, 0)


async def test_a_lesson_moves_to_whoever_it_really_was(hall):
    await hall.visit(DEV)
    visit = hall.watch.visits[-1]
    for name, counts in (("Ada", (1, 0)), ("Ben", (0, 1)), (None, (0, 0))):
        await hall.watch.correct(visit.id, name)
        assert (hall.lessons("Ada"), hall.lessons("Ben")) == counts
        assert [who for who, seen in hall.watch.seen.items() if seen] == ([name] if name else [])


async def test_guest_mode_learns_nothing(hall):
    hall.home.switch(guest=True)
    assert await hall.visit(ADA) == {"Ada"}
    with pytest.raises(HushwaveError, match="Guest mode"):
        await hall.watch.correct(hall.watch.visits[-1].id, "Ada")
    assert hall.lessons("Ada") == 0


async def test_a_stranger_a_pet_and_a_pair_teach_nothing(hall):
    for bodies in ([DEV], [PET], [ADA, BEN]):
        assert await hall.visit(*bodies) == set()
    assert hall.lessons("Ada") == hall.lessons("Ben") == 0


async def test_a_changed_room_asks_for_a_refresh_and_is_never_taught_as_a_resident(hall, tmp_path):
    moved = ROOM.moved()
    assert hall.stay([], room=moved) | hall.stay([ADA], room=moved) == set()
    assert not hall.watch.needs_refresh
    hall.watch.presence.unnamed_seconds += CHANGED_SECONDS
    assert hall.watch.needs_refresh
    with pytest.raises(HushwaveError, match="not been seen to end"):
        await hall.watch.correct(hall.watch.visits[-1].id, "Ada")

    hall.watch.lose("Unplugged.")
    hall.stay([], room=moved)
    keep_empty(hall.home, describe_files(hall.home, "main", [recording(tmp_path, None, seconds=15, room=moved)]))
    hall.stay([], room=moved)
    assert (hall.watch.verdict.kind, hall.watch.needs_refresh) == ("nobody", False)
    with pytest.raises(HushwaveError, match="looks like the empty room"):
        await hall.watch.correct(hall.watch.visits[-1].id, "Ada")


def test_a_watch_holds_no_more_after_many_visits(hall):
    def held_after(rounds):
        for window in comings * rounds:
            hall.watch.hear(window)
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    hall.home.switch(guest=True)
    comings = [window for bodies in ([], [ADA], [], [DEV]) for window in hall.windows(bodies, 2)]
    tracemalloc.start()
    try:
        settled = held_after(12)
        assert held_after(30) - settled < 20_000
        with hall.watch.tap():  # the control: something that does keep a little of each window
            assert held_after(30) - settled > 20_000
    finally:
        tracemalloc.stop()
