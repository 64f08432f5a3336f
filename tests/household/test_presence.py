"""From windows to visits. A window here is a letter: a resident, ? for someone else, a dot for the empty room."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.presence import KEPT_WINDOWS, POOL, Presence
from hushwave_client.recognition.recipe import Verdict

STEP = 0.3


def judge(windows):
    letters = [chr(int(code)) for code in windows[:, 0]]
    most = max(sorted(letters), key=letters.count)
    if most == ".":
        return Verdict("nobody")
    return (
        Verdict("resident", most) if most != "?" and letters.count(most) > len(letters) / 2 else Verdict("unknown", "A")
    )


def play(letters):
    """The name after each window, and the visits."""
    presence, names, visits = Presence(), "", {}
    for place, letter in enumerate(letters):
        presence.observe(np.array([[ord(letter)]], np.float32), judge, STEP, place * STEP)
        names += presence.verdict.name or "-"
        visits[presence.visit] = None
    return names, [visit for visit in visits if visit and visit.real]


def test_a_name_comes_with_the_second_window_and_outlasts_a_bad_one():
    assert play("..AAAA?AAA..")[0] == "---AAAAAAA--"


def test_only_someone_who_comes_into_an_empty_room_is_a_stranger():
    def strangers(letters):
        return sum(visit.stranger for visit in play(letters)[1])

    assert strangers("....." + "?" * 30) == 1
    assert strangers(".....?.." + "?" * 30) == 1
    assert strangers("?" * 30) == 0
    assert strangers(".....AAAA" + "?" * 60) == 0
    assert strangers(".....AAAA." + "?" * 60) == 0


def test_a_blink_is_no_visit():
    assert play("....?....")[1] == []


@given(st.lists(st.tuples(st.sampled_from("AB?."), st.integers(1, 50)), max_size=12))
def test_a_name_rests_on_fresh_windows_of_that_person(stays):
    letters = "".join(letter * length for letter, length in stays)
    names, visits = play(letters)
    for place, name in enumerate(names):
        assert name == "-" or name in letters[max(0, place - POOL + 1) : place + 1]
        assert name == "-" or letters[place] in (name, "?")
    for visit in visits:
        assert len(visit.pieces) <= KEPT_WINDOWS
        assert visit.name is None or set(visit.windows[:, 0]) <= {ord(visit.name), ord("?")}
