"""`hushwave inspect`, as a user calls it."""

import json

import pytest
from matplotlib.image import imread

from hushwave_lab.simulator.captures import TOOL_HEADER, channel_state, ethernet_frame, pcap_records
from tests.capture.samples import COUNT, LOGS, npy
from tests.command import hushwave, refusal


def test_it_says_what_was_skipped_and_dropped(tmp_path):
    rows = LOGS["esp32"][1]
    (path := tmp_path / "log.txt").write_bytes(b"".join([rows[0], *rows, rows[0][:99]]))
    facts = json.loads(hushwave("inspect", path, "--json"))
    expected = {"format": "esp32", "records": COUNT + 1, "skipped": 1, "dropped": {"repeated": 1}, "kept": COUNT}
    assert expected.items() <= facts.items()
    assert facts["rate"] == pytest.approx(100, abs=1)
    assert "13 whole, 1 skipped" in hushwave("inspect", path)


def test_it_takes_the_array_options(tmp_path):
    (path := tmp_path / "a.npy").write_bytes(npy(channel_state(30, 11)))
    facts = json.loads(hushwave("inspect", path, "--json", "--axes", "tones,packets", "--rate", 5))
    assert (facts["records"], facts["tones"], facts["seconds"]) == (11, 30, 2)
    assert "no packet rate" in refusal("inspect", path, "--rate", 0)


@pytest.mark.parametrize("name", ["intel", "rfid"])
def test_it_draws_the_signal_in_colour(tmp_path, name):
    (path := tmp_path / "$\\x$").write_bytes(b"".join(LOGS[name][1]))
    hushwave("inspect", path, "--plot", tmp_path / "out.png")
    pixels = imread(tmp_path / "out.png")[:, 200:900]
    assert (abs(pixels[..., 0] - pixels[..., 2]) > 0.2).sum() > 50


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "no such file"),
        (b"", "is empty"),
        (LOGS["intel"][1][0][:99], "intel capture has no whole record: 1 cut"),
        (LOGS["esp32"][1][0][:99], "esp32 capture has no whole record: 1 cut"),
        (TOOL_HEADER.encode(), "but for a header"),
        (b"".join(pcap_records([ethernet_frame(bytes(400), port=53)], [0])), "no UDP packet to Nexmon's port"),
        (b"path,person\na.dat,Ada\n", "not a capture"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 40, "not a capture"),
        (b"\x1f\x8b\x08" + bytes(99), "Unpack it"),
    ],
    ids=range(9),
)
def test_a_file_that_cannot_be_read_is_named_with_the_cause(tmp_path, content, cause):
    path = tmp_path / "take.dat"
    if content is not None:
        path.write_bytes(content)
    message = refusal("inspect", path)
    assert cause in message
    assert "take.dat" in message


def test_a_folder_is_refused(tmp_path):
    assert "is a folder" in refusal("inspect", tmp_path)
