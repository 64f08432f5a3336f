"""What the reader of a Watch is handed, with the clock in the test's hands."""

import queue
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave.v1.identity_pb2 import Findings, Statement
from hushwave_common.answers import Opened
from hushwave_provider import watching
from hushwave_provider.watching import DRIFT, FellBehind, Newest, Timeline


@pytest.fixture
def watch(monkeypatch):
    """`arrive` returns once the reading thread has dealt with that answer."""
    clock, line = SimpleNamespace(now=0, monotonic=lambda: clock.now), queue.Queue()
    monkeypatch.setattr(watching, "time", clock)

    def answers():
        while opened := line.get():
            try:
                yield opened
            finally:
                line.task_done()

    def arrive(signed, at, every=60):
        clock.now = at
        line.put(Opened(Findings(), Statement(watched_ms=1000 * signed, watch_seconds=every), b""))
        line.join()

    yield SimpleNamespace(clock=clock, arrive=arrive, replies=iter(Newest(answers(), asked=0, patience=10)))
    line.put(None)


def test_a_slow_reader_gets_the_newest_answer_with_its_true_age(watch):
    for second in range(0, 600, 60):
        watch.arrive(signed=second, at=second)
    watch.clock.now = 540 + 55
    opened, age = next(watch.replies)
    assert (opened.statement.watched_ms, age) == (540_000, pytest.approx(55))


def test_a_watch_that_falls_silent_says_so_and_hands_over_nothing_old(watch):
    watch.arrive(signed=0, at=0, every=10)
    watch.clock.now = 55
    with pytest.raises(FellBehind):
        next(watch.replies)


@given(st.floats(-0.9 * DRIFT, 0.9 * DRIFT), st.lists(st.floats(0, 1), min_size=1, max_size=50))
def test_drift_between_the_clocks_does_not_add_up(drift, delays):
    timeline = Timeline(asked=0)
    for day, delay in enumerate(delays):
        signed = 86400 * day
        assert timeline.signed_at(signed * (1 + drift), signed + delay) == pytest.approx(signed, abs=1.001)


def test_answers_that_are_held_back_ever_longer_are_noticed():
    timeline = Timeline(asked=0)
    delays = [1.1 * second - timeline.signed_at(second, 1.1 * second) for second in range(200)]
    assert delays[-1] > watching.MAX_DELAY_SECONDS
