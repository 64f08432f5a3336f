"""What a home's health says, and how an operator reads it."""

import pytest

from hushwave_client.federation.health import HealthCheck
from hushwave_server.health import problems


def test_a_radio_counts_as_dead_only_after_a_whole_minute():
    check = HealthCheck(1000, 0)
    lives = {0: False, 59: False, 60: True, 61: False, 120: False, 121: False, 122: True}
    dead = [check.health({"a": live, "b": True}, 0, 1000 + at, at).dead_radios for at, live in lives.items()]
    assert dead == [0, 0, 0, 0, 0, 1, 0]


@pytest.mark.parametrize(
    ("live", "held", "ahead", "words"),
    [
        ({"a": True}, 0, 59, []),
        ({"a": True}, 0, -59, []),
        ({"a": True}, 2, 90, ["clock 1 min ahead", "grants on hold: 2"]),
        ({}, 0, -3600, ["no radio", "clock 60 min behind"]),
    ],
)
def test_problems_are_put_in_words(live, held, ahead, words):
    assert list(problems(HealthCheck(1000, 5).health(live, held, 1010 + ahead, 15)).values()) == words
