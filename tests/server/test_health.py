"""What a home's health says, and how an operator reads it."""

import pytest

from hushwave_client.federation.health import HealthCheck
from hushwave_server.health import problems


def test_a_radio_counts_as_dead_only_after_a_whole_minute():
    check, dead = HealthCheck(), []
    lives = {0: False, 59: False, 60: True, 61: False, 120: False, 121: False, 122: True}
    for at, live in lives.items():
        check.hear({"a": live, "b": True}, at)
        dead.append(check.health(0, 0).dead_radios)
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
    (check := HealthCheck()).hear(live, 0)
    assert list(problems(check.health(held, ahead)).values()) == words
