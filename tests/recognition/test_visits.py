"""From windows to visits. A window here is a letter: a resident, ? for someone else, a dot for the empty room."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.visits import DOUBTS, POOLED, RECENT, VisitTracker

STEP = 0.5


def judge(heard):
    letters = [chr(int(code)) for code in heard[FIRST][:, 0]]
    most = max(sorted(letters), key=letters.count)
    named = most != "?" and letters.count(most) > len(letters) / 2
    return Verdict("resident", most) if named else Verdict("unknown", "A")


def play(letters):
    """The name after each window, and the visits."""
    tracker, names, visits = VisitTracker(), "", {}
    for place, letter in enumerate(letters):
        tracker.follow(STEP, place * STEP, occupied=letter != ".", evident=letter != ".")
        if letter != ".":
            tracker.observe({FIRST: np.array([[ord(letter)]], np.float32)}, judge, STEP, evident=True)
        names += tracker.verdict.name or "-"
        visits[tracker.visit] = None
    return names, [visit for visit in visits if visit]


def test_a_name_comes_with_the_fourth_window_and_outlasts_a_bad_one():
    assert play("..AAAA?AAA..")[0] == "-----AAAAA--"


@pytest.mark.parametrize("walk", ["B", "BB", "BBB", "?BB"])
def test_a_walk_in_that_looks_like_a_housemate_gives_no_name(walk):
    names, visits = play(f"..{walk}AAAAAA..")
    assert set(names) == {"-", "A"}
    assert [visit.name for visit in visits] == ["A"]


def test_walking_in_delays_a_name_only_a_little():
    assert play("..???" + "A" * 10)[0].endswith("A" * 6)


def test_a_stranger_who_stays_gets_no_lucky_chances():
    lucky = "???AAA" * 50
    assert set(play("...." + "?" * 20 + lucky)[0]) == {"-"}
    assert any(judge({FIRST: np.array([[ord(each)] for each in lucky[at : at + RECENT]])}).name for at in range(6))


def test_only_someone_who_comes_into_an_empty_room_is_a_stranger():
    def strangers(letters):
        return sum(visit.stranger for visit in play(letters)[1])

    assert strangers("....." + "?" * 30) == 1
    assert strangers(".....?.." + "?" * 30) == 1
    assert strangers(".....????.") == 0
    assert strangers("?" * 30) == 0
    assert strangers(".....AAAA" + "?" * 60) == 0


def test_a_resident_who_wanders_off_the_spot_makes_one_visit_and_two_who_change_places_make_two():
    assert [visit.name for visit in play(".." + "A" * 20 + "?" * 40 + "A" * 40)[1]] == ["A"]
    names, visits = play(".." + "A" * 200 + "B" * 30)
    assert [visit.name for visit in visits] == ["A", "B"]
    assert names.endswith("B" * 5)


@given(st.lists(st.tuples(st.sampled_from("AB?."), st.integers(1, 150)), max_size=12))
def test_a_name_rests_on_fresh_windows_of_that_person(stays):
    letters = "".join(letter * length for letter, length in stays)
    names, visits = play(letters)
    for place, name in enumerate(names):
        assert name == "-" or name in letters[max(0, place - RECENT - DOUBTS + 2) : place + 1]
        assert name == "-" or letters[place] != "."
    for visit in visits:
        assert len(visit.pool) <= POOLED
        assert visit.name is None or judge(visit.pool.heard).name == visit.name
