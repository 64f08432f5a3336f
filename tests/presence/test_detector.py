"""Presence in simulated rooms, where the truth is known to the second."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.slices import between
from hushwave_client.presence.detector import SLICE_SECONDS
from hushwave_client.presence.recordings import by_second, readings
from hushwave_lab.simulator.body import WALK, Body
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.visits import WALK_SECONDS, Visit

ADA, BEN = Body.of("Ada"), Body.of("Ben")
SEEDS = range(1, 5)


def story(*pieces):
    """A letter for each second: motion, someone still, or an empty room."""
    return "".join("M" if each.motion else "s" if each.occupied else "." for each in by_second(pieces))


def long_story(room, visits, seconds):
    return story(*(between(each, each.time[0], np.inf) for each in room.timeline(visits, seconds, piece=60)))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("signal", ["packets", "reads"])
def test_someone_comes_stands_still_and_goes(seed, signal):
    told = story(getattr(Room(seed), signal)([Visit(ADA, 10, 50)], 70))
    assert set(told[:10] + told[59:]) == {"."}
    assert "M" in told[10:13]
    assert "." not in told[12:50]


@pytest.mark.parametrize("seed", SEEDS)
def test_motion_shows_by_the_time_someone_has_walked_in(seed):
    walking_in = Room(seed).packets([Visit(ADA, 5)], 10)
    first = next(place for place, each in enumerate(readings([walking_in])) if each.motion)
    assert 5 < (first + 1) * SLICE_SECONDS <= 5 + WALK_SECONDS + 0.5


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("rate", [100, 20])
def test_a_pass_of_two_seconds_is_seen(seed, rate):
    told = story(Room(seed, rate=rate).packets([Visit(ADA, 10, 12)], 40))
    assert ("M" in told[10:13], set(told[:10] + told[30:])) == (True, {"."})


@pytest.mark.parametrize("seed", SEEDS)
def test_twenty_packets_a_second_show_someone_who_walks_about(seed):
    told = story(Room(seed, rate=20).packets([Visit(ADA, 10, 40, WALK)], 40))
    assert (told.count("M") >= 5, set(told[:10])) == (True, {"."})


@pytest.mark.parametrize("seed", SEEDS)
def test_occupancy_holds_while_people_change_places(seed):
    assert "." not in story(Room(seed).packets([Visit(ADA, 5, 20), Visit(BEN, 21, 40)], 30))[7:]


@settings(max_examples=15)
@given(st.integers(0, 1000), st.floats(0, 0.6), st.lists(st.tuples(st.floats(0, 30), st.floats(-20, 20)), max_size=30))
def test_lost_packets_and_gain_steps_are_not_motion(seed, loss, steps):
    packets = Room(seed, loss=loss).packets([], 30)
    decibels = sum((size * (packets.time > at) for at, size in steps), np.zeros(len(packets.time)))
    assert set(story(replace(packets, csi=packets.csi * 10 ** (decibels / 20)[:, None, None]))) == {"."}


def test_a_second_transmitter_is_not_motion(tmp_path):
    room = Room(1, transmitters=2)
    (log := tmp_path / "log.csv").write_bytes(room.printed([], 20))
    assert set(story(*read_pieces(log))) == {"."}

    first, second = (room.packets([], 20, transmitter=number) for number in (0, 1))
    assert "M" not in story(between(first, 0, 10), between(second, 10, 20))  # even if nothing tells them apart


def test_a_reader_that_hops_is_not_motion():
    def hopping(visits):
        reads = Room(1).reads(visits, 60)
        channel = (reads.time // 0.4 % 5).astype(np.intp)
        offsets = (
            np.random.default_rng(0).normal(0, 3, (len(reads.radio.tags), 5)).astype(np.float32)[reads.tag, channel]
        )
        return replace(
            reads, rssi=reads.rssi + offsets, phase=reads.phase + offsets, channel=channel.astype(np.float32)
        )

    assert set(story(hopping([]))) == {"."}
    assert "M" in story(replace(hopping([]), channel=None))  # the control
    assert "M" in story(hopping([Visit(ADA, 30, 60, WALK)]))[30:]


def test_each_second_is_judged_from_the_signal_so_far():
    packets = Room(2).packets([Visit(ADA, 6, 14)], 30)
    whole = story(packets)
    assert [story(between(packets, 0, end))[-1] for end in range(1, 30)] == list(whole[:29])


def test_moved_furniture_is_soon_part_of_the_room():
    told = long_story(Room(1, rate=50).rearranged(at=25), [Visit(ADA, 20, 30), Visit(BEN, 200, 220)], 240)
    assert set(told[170:200] + told[230:]) == {"."}
    assert "." not in told[203:220]


@pytest.mark.slow
def test_a_fan_does_not_hold_the_room_for_good_and_hides_nobody():
    told = long_story(Room(1, rate=50).with_fan(on=20), [Visit(ADA, 30, 40), Visit(BEN, 900, 930, WALK)], 1000)
    assert set(told[800:900] + told[950:]) == {"."}
    assert "." not in told[910:930]


@pytest.mark.slow
def test_an_empty_room_that_drifts_is_never_stuck(soak):
    seconds = 24 * 3600 if soak else 3600
    told = long_story(Room(1, rate=20), [], seconds)
    assert told.count(".") > 0.99 * seconds
    assert max(map(len, told.split("."))) < 120
