import json

import numpy as np
import pytest

from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.live.sources import capture, parse_source
from hushwave_common.manifest import read_manifest
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.room import Room
from tests.command import hushwave, refusal

ADA = [Body.of("Ada")]


@pytest.mark.parametrize("signal", [Room(1).capture, Room(1).tag_reads], ids=["wifi", "rfid"])
async def test_a_recording_is_private_and_reads_back_as_it_was_heard(tmp_path, signal):
    (tmp_path / "radio.csv").write_bytes(signal(ADA, seconds=4))
    source, file = f"replay:{tmp_path}/radio.csv?speed=max", tmp_path / "take.npz"
    hushwave("record", file, "--source", source, "--seconds", 3)
    heard, (saved,) = await capture(parse_source(source), 3), read_pieces(file)
    assert file.stat().st_mode & 0o777 == 0o600
    assert saved.radio == heard.radio
    np.testing.assert_equal(vars(saved), vars(heard))
    assert json.loads(hushwave("inspect", file, "--json"))["records"] == len(heard.time) > 200


def test_recordings_from_the_rooms_radio_make_a_manifest_that_can_be_enrolled(tmp_path):
    with SimulatedRadio(Room(1), speed=3) as radio:
        radio.show(ADA)
        hushwave("room", "set", "hall", radio.source)
        hushwave("record", "--manifest", tmp_path / "set", "--person", "Ada, Jr.", "--activity", "stand")
        hushwave("record", "--manifest", tmp_path / "set", "--person", "ada, jr.", "--split", "test", "--seconds", 2)
    manifest = read_manifest(tmp_path / "set")
    assert [(row.path, row.person, row.activity, row.split) for row in manifest.entries] == [
        ("take-0001.npz", "Ada, Jr.", "stand", "enroll"),
        ("take-0002.npz", "Ada, Jr.", "", "test"),
    ]
    assert "1 new recording" in hushwave("enroll", "Ada", manifest.file(manifest.entries[0]))


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["old.npz"], "exists"),
        ([], "nowhere to save"),
        (["new.npz", "--person", "Ada"], "Give --manifest"),
        (["--manifest", "."], "needs a person"),
        (["new.npz", "--seconds", "0"], "cannot last"),
        (["--manifest", ".", "--person", "Ada"], "no serial port"),
    ],
)
def test_a_recording_that_fails_changes_nothing(tmp_path, words, cause):
    (tmp_path / "old.npz").write_text("kept")
    assert cause in refusal("record", "--source", "serial:unplugged", *words, cwd=tmp_path)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("old.npz", "kept")]
