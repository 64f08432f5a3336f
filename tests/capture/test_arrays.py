"""Arrays are read where they leave one reading, and refused where they leave several."""

import functools
import io
import itertools
import struct
import zipfile

import h5py
import numpy as np
import psutil
import pytest

from hushwave_client.capture.files import ArrayOptions
from hushwave_client.capture.formats import nested, saved
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.captures import channel_state
from tests.capture.samples import (
    LOGS,
    assert_same,
    assert_same_but_for_gain,
    cells,
    hdf5,
    mat,
    npy,
    npz,
    read,
    smooth_channel,
)

CSI, TIME = channel_state(20, 3, 30), np.arange(20) / 50
PAIRS = np.stack([CSI.real, CSI.imag], -1).astype(np.int8)
TRACE = [
    {"timestamp_low": (20_000 * place - 100_000) % 2**32, "Nrx": 3, "Ntx": 2, "csi": np.stack([packet, 2 * packet])}
    for place, packet in enumerate(CSI)
]
"""As the Intel tool's reader gives it, with a clock that wraps."""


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
        (npz(csi=CSI, time=TIME * 1e6), {}),
        (npz(csi=CSI, stamps=TIME * 1e3 + 1.7e12), {}),
        (npz(csi=CSI, when=np.arange(20) * 20), {"time": "when:ms"}),
        (npz(csi_real=CSI.real, csi_imag=CSI.imag, time=TIME), {}),
        (npz(csi=PAIRS.reshape(20, 3, 60), time=TIME), {"values": "pairs"}),
        (npz(csi=np.concatenate([CSI.real, CSI.imag], -1), time=TIME), {"values": "halves"}),
        (npz(csi=CSI, fs=50), {"axes": "packets,antennas,tones"}),
        (hdf5(csi=CSI, time=TIME), {}),
        (hdf5(run={"csi": CSI, "timestamps": TIME, "note": "hall"}, other={"time": TIME[:5]}), {}),
        (hdf5(matlab=True, csi=CSI, time=TIME), {}),
        (hdf5(matlab=True, csi_trace=TRACE), {}),
        (mat(csi_trace=cells(*TRACE, [])), {}),
        (mat(packets=cells(*CSI)), {"rate": 50}),
        (mat(take={"csi": CSI, "time": TIME}), {}),
    ],
    ids=itertools.count(),
)
def test_each_way_of_saving_gives_the_same_packets(tmp_path, content, options):
    recording, stats = read(tmp_path, content, ArrayOptions(**options))
    np.testing.assert_array_equal(recording.csi, CSI.astype(np.complex64), strict=True)
    np.testing.assert_array_equal(recording.time, TIME)
    assert stats.records == 20


def test_amplitudes_need_no_options_and_lose_only_packets_that_are_not_numbers(tmp_path):
    amplitudes = np.abs(CSI[:, 0]).astype(np.float32)
    amplitudes[0, 3] = np.nan
    recording, stats = read(tmp_path, npz(csi=amplitudes, time=TIME))
    np.testing.assert_array_equal(recording.csi, amplitudes[1:, None], strict=True)
    assert (stats.format, stats.dropped) == ("npz", {"no signal": 1})


def test_an_esp32s_interleaved_values_are_paired_and_lose_their_nulls(tmp_path):
    live = np.r_[6:32, 33:59]
    csi = smooth_channel(21) * np.isin(np.arange(64), live)
    values = np.stack([csi.imag, csi.real], -1).reshape(21, 128).astype(np.int8)
    for options in (ArrayOptions(), ArrayOptions(axes="packets,tones")):
        recording, _ = read(tmp_path, npz(csi_data=values, duration_ms=400), options)
        assert_same_but_for_gain(recording.csi, csi[:, None, live])
        assert recording.time[-1] == 0.4


def test_amplitudes_around_zero_are_not_taken_for_pairs(tmp_path):
    centred = (np.abs(smooth_channel(20)) - 30).astype(np.float32)
    for values in (centred, centred.round()):
        np.testing.assert_array_equal(read(tmp_path, npz(csi=values, time=TIME))[0].csi[:, 0], values)


def test_cells_of_another_shape_are_counted_as_dropped(tmp_path):
    _, stats = read(tmp_path, mat(trace=cells({**TRACE[0], "csi": CSI[0]}, *TRACE)))
    assert (stats.records, stats.dropped) == (21, {"other shape": 1})


def test_hdf5_that_points_into_other_files_or_promises_too_much_is_not_followed(tmp_path):
    (tmp_path / "other.h5").write_bytes(hdf5(csi=CSI))
    with h5py.File(file := io.BytesIO(), "w") as root:
        root["csi"] = h5py.ExternalLink(str(tmp_path / "other.h5"), "csi")
        root.create_dataset("raw", (20, 30), "u1", external=[(str(tmp_path / "other.h5"), 0, 600)])
    with pytest.raises(HushwaveError, match="no numbers at all"):
        read(tmp_path, file.getvalue(), ArrayOptions(rate=50))
    with h5py.File(file := io.BytesIO(), "w") as root:
        root.create_dataset("csi", (10**9, 64), "f4", chunks=True)
    with pytest.raises(HushwaveError, match="more than 256 MB"):
        read(tmp_path, file.getvalue())


def test_a_file_that_was_written_anew_gives_its_new_values(tmp_path):
    for count in (20, 11):
        recording, _ = read(tmp_path, hdf5(csi=count * CSI[:count], time=TIME[:count]))
        np.testing.assert_array_equal(recording.csi, count * CSI[:count])


def test_cells_that_promise_more_than_the_memory_limit_are_refused(tmp_path):
    one, billions = (struct.pack("<4i", 5, 8, side, side) for side in (1, 40_000))
    with pytest.raises(HushwaveError, match="too large"):
        read(tmp_path, mat(compressed=False, trace=cells(np.ones(2))).replace(one, billions, 1))


def test_a_reader_that_dies_costs_one_file(tmp_path):
    content = hdf5(csi=CSI, time=TIME)
    read(tmp_path, content)
    [worker] = [child for child in psutil.Process().children() if nested.WORKER in child.cmdline()]
    worker.kill()
    with pytest.raises(HushwaveError, match="crashed"):
        read(tmp_path, content)
    assert read(tmp_path, content)[1].records == 20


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
        (npz(csi=CSI, time=np.arange(20)), {}, "--time s for 1 packets a second, or --time ms for 1000"),
        (npz(csi=CSI, time=TIME * np.nan), {}, "does not hold times"),
        (npz(csi=CSI, time=TIME), {"time": "us"}, "By its clock .* cannot be right"),
        (
            npy(CSI.transpose(1, 2, 0)),
            {"rate": 50},
            "3 antennas by 30 tones by 20 packets, give --axes antennas,tones,packets",
        ),
        (npy(CSI.transpose(1, 2, 0)), {"axes": "packets,antennas,tones"}, "No radio .* --axes antennas,tones,packets"),
        (hdf5(csi=CSI, time=TIME)[:-40], {}, "cut, damaged"),
        (hdf5(**functools.reduce(lambda inner, _: {"a": inner}, range(20), {"csi": CSI})), {}, "more than 8 deep"),
        (npz(csi=CSI, time=TIME[1:]), {"axes": "packets,antennas,tones"}, "19 times for 20 packets"),
        (npz(csi=CSI[:0], time=TIME[:0]), {}, "empty"),
        (npz(csi=np.array([[print] * 2] * 2, object)), {}, "no numbers"),
        (promising((10**9, 10**3)), {}, "more than 256 MB"),
        (npz(csi=CSI, time=TIME)[:-40], {}, "cut or damaged"),
        (npy(CSI)[:-40], {}, "cut or damaged"),
        (mat(csi=CSI, time=TIME)[:-40], {}, "cut or damaged"),
        (b"MATLAB 7.3 MAT-file".ljust(600), {}, "cut, damaged"),
    ],
    ids=itertools.count(),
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


@pytest.mark.parametrize("start", [np.datetime64("2026-03-04T10:15", "ns"), np.timedelta64(5, "s")])
def test_numpys_dates_and_durations_are_times(tmp_path, start):
    times = start + np.arange(40) * np.timedelta64(20, "ms")
    recording, _ = read(tmp_path, npz(csi=smooth_channel(40), time=times))
    np.testing.assert_allclose(recording.time, np.arange(40) / 50, atol=2e-6)
    with pytest.raises(HushwaveError, match="Sort them by time"):
        read(tmp_path, npz(csi=smooth_channel(40), time=times[::-1]))
