"""A room's radio, and recordings that do or do not come from it."""

import pytest

from hushwave_client.capture.files import radio_of
from hushwave_client.capture.radio import WrongRadio, conform, settle_radio
from hushwave_client.capture.recording import Radio
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.captures import channel_state, esp32_rows
from tests.capture.samples import LOGS, read, ticks


def take(*tags):
    rows = (f"{step / 10 + place / 100},{tag},{-50 - place}" for step in range(50) for place, tag in enumerate(tags))
    return "\n".join(["time,epc,rssi", *rows]).encode()


def test_a_hidden_tag_belongs_to_the_room_and_a_passing_one_does_not(tmp_path):
    takes = [take("AAAA", "BBBB"), take("AAAA"), take("AAAA", "FFFF"), take("AAAA"), take("BBBB", "AAAA")]
    paths = [tmp_path / f"{number}.csv" for number in range(len(takes))]
    for path, content in zip(paths, takes, strict=True):
        path.write_bytes(content)
    assert radio_of(paths) == radio_of(paths[::-1]) == Radio("rfid", tags=("AAAA", "BBBB"))


def test_a_tag_that_passes_once_through_a_single_take_does_not_belong(tmp_path):
    recording, _ = read(tmp_path, take("AAAA") + b"\n2.55,FFFF,-70")
    assert settle_radio([recording]).tags == ("AAAA",)


def test_reads_move_to_the_rooms_tags_and_foreign_ones_go(tmp_path):
    room = Radio("rfid", tags=("AAAA", "BBBB", "CCCC"))
    reads = conform(read(tmp_path, take("1111", "CCCC"))[0], room)
    assert (reads.radio, set(reads.tag), set(reads.rssi), reads.time[0]) == (room, {2}, {-51}, 0)


@pytest.mark.parametrize(
    ("name", "room", "difference"),
    [
        ("esp32", Radio("intel", 3, 30), "it is esp32, not intel"),
        ("esp32", Radio("esp32", 1, 114, 11), "tone count is 52, not 114; it is on channel 6, not 11"),
        ("intel", Radio("intel", 2, 30), "antenna count is 3, not 2"),
        ("rfid", Radio("rfid", tags=("AAAA",)), "none of the room's tags"),
    ],
)
def test_another_radio_is_refused_saying_what_differs(tmp_path, name, room, difference):
    with pytest.raises(WrongRadio, match=difference):
        conform(read(tmp_path, LOGS[name][1])[0], room)


def test_silence_fits_any_room_but_settles_none(tmp_path):
    silence, _ = read(tmp_path, esp32_rows(0 * channel_state(3, 64), ticks(3)))
    assert conform(silence, Radio("esp32", 1, 114)).csi.shape == (0, 1, 114)
    with pytest.raises(HushwaveError, match="no usable signal"):
        settle_radio([silence])
