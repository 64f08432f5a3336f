"""What the reader of a Watch is handed, with the clock in the test's hands."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave.v1.identity_pb2 import Findings, Sighting, Statement
from hushwave_common.answers import Opened
from hushwave_provider import watching
from hushwave_provider.watching import DRIFT, FellBehind, Newest, Timeline


def answer(signed, every=60):
    findings = Findings(sightings=[Sighting(age_ms=121)])
    return Opened(findings, Statement(watched_ms=1000 * signed, watch_seconds=every), b"")


def test_a_slow_reader_gets_the_newest_answer_with_its_true_age():
    newest = Newest(asked=0, patience=10)
    for second in range(0, 600, 60):
        newest.put(answer(signed=second), now=second)
    opened = newest.take(now=540 + 55)
    assert (opened.statement.watched_ms, opened.findings.sightings[0].age_ms) == (540_000, 55_121)
    assert newest.take(now=540 + 55) is None


def test_a_watch_that_falls_silent_says_so_and_hands_over_nothing_old():
    newest = Newest(asked=0, patience=10)
    newest.put(answer(signed=0, every=10), now=0)
    with pytest.raises(FellBehind):
        newest.take(now=55)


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
