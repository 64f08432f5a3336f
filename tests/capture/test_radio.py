"""A room's radio, and recordings that do or do not come from it."""

import pytest

from hushwave_client.capture.files import radio_of
from hushwave_client.capture.formats import saved
from hushwave_client.capture.radio import WrongRadio, conform, settle_radio
from hushwave_client.capture.recording import Radio
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import enroll
from hushwave_client.storage.rooms import rooms
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.captures import channel_state, esp32_rows
from hushwave_lab.simulator.room import Room
from tests.capture.samples import LOGS, read, ticks
from tests.home.simulated import enrolled_home

OWN = b"1a:00:00:00:00:00"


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
        ("esp32", Radio("array", 1, 52), "it is esp32, not an array or a table that does not show its radio"),
        ("esp32", Radio("esp32", 1, 114, 11), "tone count is 52, not 114; it is on channel 6, not 11"),
        ("intel", Radio("intel", 2, 30), "antenna count is 3, not 2"),
        ("rfid", Radio("rfid", tags=("AAAA",)), "none of the room's tags"),
    ],
)
def test_another_radio_is_refused_saying_what_differs(tmp_path, name, room, difference):
    with pytest.raises(WrongRadio, match=difference):
        conform(read(tmp_path, LOGS[name][1])[0], room)


def test_a_neighbours_transmitter_cannot_stand_in_for_a_resident(tmp_path):
    """Its path does not cross the spot, so what it sends while Ben enrolls is what it sends when nobody is there."""

    def from_next_door(take, sender):
        (path := tmp_path / f"{sender}-{take}.csv").write_bytes(Room(2).capture(take=take).replace(OWN, sender))
        return path

    def name_with_nobody_there(folder, sender):
        with enrolled_home(folder, "Ada") as home:
            enroll(home, "Ben", describe_files(home, "main", [from_next_door(take, sender) for take in range(10)]))
            [visit] = describe_files(home, "main", [from_next_door(10, sender)]).recordings
            return rooms(home)["main"].judge(visit.windows).name

    assert name_with_nobody_there(tmp_path / "control", OWN) == "Ben"
    with pytest.raises(WrongRadio, match="its transmitter is 3c:00:00:00:00:00, not 1a:"):
        name_with_nobody_there(tmp_path / "home", b"3c:00:00:00:00:00")


def test_a_saved_recording_keeps_its_transmitter_and_a_table_that_names_none_fits_any(tmp_path):
    heard = read(tmp_path, Room(1).capture())[0]
    assert read(tmp_path, saved.to_bytes(heard))[0].radio.transmitter == OWN.decode()
    rows = [f'-50,{tick},"[{",".join(["9"] * 128)}]"' for tick in ticks()]
    unnamed = read(tmp_path, "\n".join(["rssi,local_timestamp,data", *rows]).encode())[0]
    assert conform(unnamed, heard.radio).radio == heard.radio


def test_silence_fits_any_room_but_settles_none(tmp_path):
    silence, _ = read(tmp_path, esp32_rows(0 * channel_state(3, 64), ticks(3)))
    assert conform(silence, Radio("esp32", 1, 114)).csi.shape == (0, 1, 114)
    with pytest.raises(HushwaveError, match="no usable signal"):
        settle_radio([silence])
