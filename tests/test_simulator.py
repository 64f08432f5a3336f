import os
from dataclasses import replace
from select import select

import numpy as np
import pytest

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.feed import Feed
from hushwave_client.capture.files import ReadStats, read_pieces
from hushwave_lab.simulator import realism
from hushwave_lab.simulator.body import ACTIVITIES, PET, WALK, Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.visits import ASIDE, WALK_SECONDS, Visit

ROOM, ADA, BEN = Room(1), Body.of("Ada"), Body.of("Ben")
CLEAR = Room(1, noise=0, loss=0)


@pytest.fixture
def read(tmp_path):
    def recording(content):
        (tmp_path / "take").write_bytes(content)
        (piece,) = read_pieces(tmp_path / "take", stats=(stats := ReadStats()))
        assert not stats.skipped
        assert not stats.dropped
        return piece

    return recording


def shapes(packets):
    """Each packet's amplitudes, whatever its gain."""
    amplitudes = np.abs(packets.csi[:, 0])
    return amplitudes / amplitudes.mean(axis=1, keepdims=True)


def look(room, visits=(), at=0.0, seconds=2.0):
    return shapes(room.packets(visits, seconds, at)).mean(axis=0)


def distance(one, other):
    return np.sqrt(np.mean((one - other) ** 2, axis=-1))


def stir(packets):
    return shapes(packets).std(axis=0).mean()


@pytest.fixture(scope="module")
def simulated():
    return realism.summary(realism.simulated_streams())


@pytest.mark.slow
def test_every_figure_of_the_simulator_lies_among_those_of_real_rooms(real_set, simulated):
    real = realism.summary(realism.real_streams(real_set("rooms")))

    def misfits(figures):
        return {
            name
            for name, (least, median, most) in real.items()
            if not max(least, median / 2) <= figures[name][1] <= min(most, 2 * median)
        }

    assert not misfits(simulated)
    time, csi, labels = next(realism.simulated_streams(1))
    frozen = np.resize(csi[:100], csi.shape)
    assert {"empty: change in 5 minutes", "moving: change in 1 s"} <= misfits(realism.summary([(time, frozen, labels)]))


def test_the_same_arguments_give_the_same_bytes_and_another_take_gives_others():
    assert Room(1).capture([Body.of("Ada")]) == ROOM.capture([ADA]) != ROOM.capture([ADA], take=1)
    assert Room(1).tag_reads([Body.of("Ada")]) == ROOM.tag_reads([ADA]) != ROOM.tag_reads([ADA], take=1)


def test_what_it_prints_is_read_as_a_radios_output_with_the_loss_that_was_asked_for(read):
    packets = read(Room(1, loss=0.2).capture([ADA], seconds=10))
    assert (packets.radio.family, packets.radio.tones) == ("esp32", 52)
    assert 750 < len(packets.time) < 850
    assert 10 <= len(read(ROOM.tag_reads([ADA])).radio.tags) <= 12
    assert Room(1, loss=1).capture([ADA]) == b""
    assert len(Room(1, loss=0, rate=20).packets([], 10).time) == 200


def test_packets_and_reads_are_what_the_text_is_read_as(read):
    visits = [Visit(ADA, 1, 5)]
    made, parsed = ROOM.packets(visits, 6), read(ROOM.printed(visits, 6))
    assert made.radio == parsed.radio
    assert np.allclose(made.time - made.time[0], parsed.time, atol=2e-6)
    ours, theirs = (each.csi / np.linalg.norm(each.csi, axis=2, keepdims=True) for each in (made, parsed))
    assert np.allclose(ours, theirs, atol=1e-5)
    made, parsed = ROOM.reads(visits, 6), read(ROOM.logged(visits, 6))
    assert (made.radio, made.tag.tolist(), made.rssi.tolist()) == (
        parsed.radio,
        parsed.tag.tolist(),
        parsed.rssi.tolist(),
    )
    assert np.allclose(np.exp(2j * made.phase), np.exp(2j * parsed.phase), atol=0.01)


def test_nobody_stands_twice_in_the_same_place_yet_all_are_most_like_themselves():
    first = look(CLEAR, [Visit(ADA, take=0)])
    again = [distance(first, look(CLEAR, [Visit(ADA, take=take)])) for take in range(1, 10)]
    others = [look(CLEAR, visits) for visits in ([Visit(BEN)], [], [Visit(PET)])]
    others += [look(room, [Visit(ADA)]) for room in (CLEAR.moved(), replace(CLEAR, seed=2))]
    same_visit = distance(first, look(CLEAR, [Visit(ADA, take=0)], at=0.3))
    assert 2 * same_visit < np.median(again) < min(distance(first, each) for each in others)


def test_every_movement_stirs_the_signal_more_than_standing():
    rooms = [replace(CLEAR, seed=seed) for seed in range(5)]
    standing, *moving = (
        np.median([stir(room.packets([Visit(ADA, activity=each)], 3)) for room in rooms])
        for each in (*ACTIVITIES, WALK)
    )
    assert 1.1 * standing < min(moving)
    with pytest.raises(ValueError, match="not one of stand"):
        ROOM.capture([], "fly")


def test_a_story_made_in_pieces_goes_on_where_the_last_piece_ended():
    room = CLEAR.with_fan(on=1).rearranged(at=2)
    visits = [Visit(ADA, 0.5, 7, "squat").then(3, "wave", ASIDE), Visit(BEN, 4, 6)]
    pieces = np.concatenate([shapes(piece) for piece in room.timeline(visits, 8, piece=0.7)])
    assert np.percentile(distance(pieces, shapes(room.packets(visits, 8))), 95) < 0.05


@pytest.mark.parametrize("leaves", [3, 9], ids=["pass", "stay"])
def test_people_walk_in_and_out_without_a_jump(leaves):
    time = np.arange(0, 10, 0.01)
    pose = Visit(ADA, 1, leaves).then(4, "squat").then(4.2, "stand", ASIDE).pose(time, seed=0)
    assert time[pose.rows][[0, -1]] == pytest.approx([1, leaves], abs=0.011)
    assert pose.in_view[[0, -1]] == pytest.approx(0, abs=0.06)
    assert np.linalg.norm(np.diff(pose.parts, axis=0), axis=-1).max() < 0.04
    assert np.ptp(pose.parts[:, 0, 1]) > 3


def test_the_empty_room_drifts_further_as_minutes_and_days_pass():
    def drift(seconds):
        return np.median([distance(look(room), look(room.later(seconds))) for room in map(Room, range(9))])

    assert 1.5 * drift(2) < drift(600) < drift(86_400) / 1.5
    assert distance(look(CLEAR.later(days=1)), look(CLEAR, at=86_400)) < 0.01


def test_furniture_stays_where_it_was_moved_and_a_fan_stirs_while_it_runs():
    moved, fanned = CLEAR.rearranged(at=10), CLEAR.with_fan(10, 20)
    before, after = (distance(look(moved, at=at), look(CLEAR, at=at)) for at in (5, 50))
    assert (before, after > 0.02) == (0, True)
    assert stir(moved.packets([], 2, 50)) < 1.2 * stir(CLEAR.packets([], 2, 50))
    before, during, after = (stir(fanned.packets([], 5, at)) for at in (4, 12, 21))
    assert during > 1.3 * max(before, after)


def test_a_second_receiver_or_transmitter_has_its_own_view_of_the_same_person():
    second = replace(ROOM, receiver=1)
    assert distance(look(second), look(ROOM)) > 0.05
    assert distance(look(second), look(second, [Visit(ADA)])) > 0.02
    cleaned = clean(Feed("esp32").take(Room(1, loss=0, transmitters=2).capture()))
    assert len(cleaned.recording.time) == cleaned.dropped["other transmitter"] == 300
    assert distance(shapes(ROOM.packets([], 2, transmitter=1)).mean(axis=0), look(ROOM)) > 0.05


def test_tags_are_shaded_only_while_someone_is_there():
    empty, visited = (CLEAR.reads(visits, 10) for visits in ([], [Visit(ADA, 3, 8)]))
    assert np.array_equal(empty.rssi[empty.time < 3], visited.rssi[visited.time < 3])
    assert np.array_equal(empty.rssi[empty.time > 8], visited.rssi[visited.time > 8])
    assert visited.rssi[abs(visited.time - 5.5) < 1].mean() < empty.rssi.mean() - 2


def test_a_live_radio_lets_people_walk_in_and_out_before_all_its_receivers():
    radio = SimulatedRadio(CLEAR, speed=20, receivers=2)
    ports = [os.open(source.removeprefix("serial:"), os.O_RDONLY | os.O_NOCTTY) for source in radio.sources]
    heard = [b"", b""]

    def hear(seconds):
        while min(each.count(b"\n") for each in heard) < 100 * seconds:
            for port in select(ports, [], [])[0]:
                heard[ports.index(port)] += os.read(port, 2**16)

    radio.show([ADA])
    with radio:
        hear(3)
        radio.show([])
        hear(gone := radio.seconds + WALK_SECONDS + 1)
    for port in ports:
        os.close(port)
    for number, text in enumerate(heard):
        room, seen = replace(CLEAR, receiver=number), shapes(clean(Feed("esp32").take(text)).recording)
        door, spot, left = (
            distance(seen[round(100 * at) :][:10].mean(axis=0), look(room, at=at)) for at in (0, 2, gone - 0.5)
        )
        assert 2 * max(door, left) < spot
