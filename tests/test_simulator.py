import numpy as np
import pytest

from hushwave_client.capture.files import Tally, read_pieces
from hushwave_lab.simulator.body import ACTIVITIES, PET, Body
from hushwave_lab.simulator.room import Room

ROOM, ADA, BEN = Room(1), Body.of("Ada"), Body.of("Ben")


@pytest.fixture
def read(tmp_path):
    def recording(content):
        (tmp_path / "take").write_bytes(content)
        (piece,) = read_pieces(tmp_path / "take", tally=(tally := Tally()))
        assert not tally.skipped
        assert not tally.dropped
        return piece

    return recording


@pytest.fixture
def shape(read):
    """Each packet's amplitudes, whatever its gain."""

    def shapes(content):
        amplitudes = np.abs(read(content).csi[:, 0])
        return amplitudes / amplitudes.mean(axis=1, keepdims=True)

    return shapes


def test_the_same_arguments_give_the_same_bytes_and_another_take_gives_others():
    assert Room(1).capture([Body.of("Ada")]) == ROOM.capture([ADA]) != ROOM.capture([ADA], take=1)
    assert Room(1).tag_reads([Body.of("Ada")]) == ROOM.tag_reads([ADA]) != ROOM.tag_reads([ADA], take=1)


def test_what_it_prints_is_read_as_a_radios_output_with_the_loss_that_was_asked_for(read):
    packets = read(Room(1, loss=0.2).capture([ADA], seconds=10))
    assert (packets.radio.family, packets.radio.tones) == ("esp32", 52)
    assert 750 < len(packets.time) < 850
    assert 10 <= len(read(ROOM.tag_reads([ADA])).radio.tags) <= 12


def test_someone_is_more_like_themselves_on_another_visit_than_like_anything_else(shape):
    def distance(content):
        return np.linalg.norm(shape(content).mean(axis=0) - shape(ROOM.capture([ADA])).mean(axis=0))

    again = max(distance(ROOM.capture([ADA], take=take)) for take in range(1, 6))
    others = [*map(ROOM.capture, ([BEN], [], [PET], [ADA, BEN])), ROOM.moved().capture([ADA]), Room(2).capture([ADA])]
    assert 0 < again < min(map(distance, others))


def test_every_movement_stirs_the_signal_more_than_standing(shape):
    standing, *moving = (shape(Room(1, noise=0).capture([ADA], each)).std(axis=0).mean() for each in ACTIVITIES)
    assert standing < min(moving)


def test_a_capture_made_in_steps_goes_on_where_the_last_step_ended(shape):
    room = Room(1, noise=0, loss=0)
    steps = b"".join(room.capture([ADA], "squat", 0.5, start=step / 2) for step in range(4))
    assert np.abs(shape(steps) - shape(room.capture([ADA], "squat", 2))).mean() < 0.02
