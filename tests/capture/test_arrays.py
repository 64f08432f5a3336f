"""Arrays are read where they leave one reading, and refused where they leave several."""

import io
import zipfile

import numpy as np
import pytest

from hushwave_client.capture.files import ArrayOptions
from hushwave_client.capture.formats import saved
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.captures import channel_state
from tests.capture.samples import LOGS, assert_same, mat, npy, npz, read

CSI, TIME = channel_state(20, 3, 30), np.arange(20) / 50
PAIRS = np.stack([CSI.real, CSI.imag], -1).astype(np.int8)


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (npz(csi=CSI, time=TIME), {}),
        (npz(CSI=CSI.T, Timestamps=TIME + 1.7e9, note=np.array("hall")), {}),
        (npz(h=CSI.transpose(0, 2, 1), t=TIME), {}),
        (npz(one=CSI, other=2 * CSI, time=TIME), {"variable": "one"}),
        (npy(np.asfortranarray(CSI).astype(">c16")), {"axes": "time, antenna, subcarrier", "rate": 50}),
        (npy(PAIRS), {"axes": "packets,antennas,tones,parts", "rate": 50}),
        (npy(np.stack([CSI, 2 * CSI])), {"axes": "streams,packets,antennas,tones", "rate": 50}),
        (mat(csi=CSI, time=TIME, who="Ada", more={"a": 1}), {}),
        (mat(compressed=False, h=PAIRS), {"axes": "packets,antennas,tones,parts", "rate": 50}),
    ],
    ids=range(9),
)
def test_each_way_of_saving_gives_the_same_packets(tmp_path, content, options):
    recording, tally = read(tmp_path, content, ArrayOptions(**options))
    np.testing.assert_array_equal(recording.csi, CSI.astype(np.complex64), strict=True)
    np.testing.assert_array_equal(recording.time, TIME)
    assert tally.records == 20


def test_amplitudes_need_no_options_and_lose_only_packets_that_are_not_numbers(tmp_path):
    amplitudes = np.abs(CSI[:, 0]).astype(np.float32)
    amplitudes[0, 3] = np.nan
    recording, tally = read(tmp_path, npz(csi=amplitudes, time=TIME))
    np.testing.assert_array_equal(recording.csi, amplitudes[1:, None], strict=True)
    assert (tally.format, tally.dropped) == ("npz", {"no signal": 1})


def promising(shape):
    """An archive whose header promises more than any memory holds."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive, archive.open("csi.npy", "w") as member:
        np.lib.format.write_array_header_1_0(member, {"descr": "<f8", "fortran_order": False, "shape": shape})
    return file.getvalue()


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        (npz(one=CSI, other=CSI, time=TIME), {}, r"--variable from: one \(20, 3, 30\), other"),
        (npz(csi=CSI, time=TIME), {"variable": "h"}, "no variable 'h'"),
        (npy(CSI), {"rate": 50}, "several ways"),
        (npz(csi=PAIRS[:, 0], time=TIME), {}, "several ways"),
        (npy(CSI), {"axes": "packets,antennas,tones"}, "--rate"),
        (npy(CSI), {"axes": "packets,tones", "rate": 50}, "does not fit"),
        (npz(csi=CSI, time=TIME * 1e6), {}, "does not hold seconds"),
        (npz(csi=CSI, time=TIME[1:]), {"axes": "packets,antennas,tones"}, "19 times for 20 packets"),
        (npz(csi=CSI[:0], time=TIME[:0]), {}, "empty"),
        (npz(csi=np.array([[print] * 2] * 2, object)), {}, "no numbers"),
        (promising((10**9, 10**3)), {}, "more than 256 MB"),
        (npz(csi=CSI, time=TIME)[:-40], {}, "cut or damaged"),
        (npy(CSI)[:-40], {}, "cut or damaged"),
        (mat(csi=CSI, time=TIME)[:-40], {}, "cut or damaged"),
        (b"MATLAB 7.3 MAT-file".ljust(600), {}, "-v7"),
    ],
    ids=range(15),
)
def test_refusals_name_the_cause(tmp_path, content, options, cause):
    with pytest.raises(HushwaveError, match=cause):
        read(tmp_path, content, ArrayOptions(**options))


@pytest.mark.parametrize("name", LOGS)
def test_a_saved_recording_reads_back_as_it_was(tmp_path, name):
    recording, _ = read(tmp_path, LOGS[name][1])
    assert_same(read(tmp_path, saved.to_bytes(recording))[0], recording)


def test_a_recording_saved_by_a_later_version_is_refused(tmp_path):
    with pytest.raises(HushwaveError, match="Upgrade"):
        read(tmp_path, npz(hushwave=np.frombuffer(b'{"version": 2}', np.uint8)))
