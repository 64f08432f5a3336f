"""Other people's captures: the counts that were established for them, and the values that other readers give."""

import json

import numpy as np
import pytest

from hushwave_client.capture.feed import Feed
from hushwave_client.capture.files import ArrayOptions, radio_of, read_pieces
from hushwave_client.capture.radio import conform
from hushwave_client.capture.raw import join
from tests.capture.samples import assert_same_but_for_gain
from tests.command import hushwave
from tests.needs import data_folder


@pytest.fixture
def formats():
    return data_folder("formats")


@pytest.fixture
def csiread():
    return pytest.importorskip("csiread")


@pytest.fixture
def csikit():
    return pytest.importorskip("CSIKit.reader")


def as_written(path):
    """Each record's antennas by bins, before cleaning."""
    feed = Feed()
    raw = join([part for part in (feed.take(path.read_bytes()), feed.finish()) if part])
    records = {
        place: values @ [1, 1j]
        for batch in raw.batches
        for place, values in zip(batch.places, batch.values, strict=True)
    }
    return [records[place] for place in range(len(raw))]


def test_inspect_gives_each_files_format_and_count(formats):
    expected = json.loads((formats / "expected.json").read_text())
    assert expected
    for entry in expected:
        found = json.loads(hushwave("inspect", formats / entry["file"], "--json"))
        assert (found["format"], found["records"]) == (entry["format"], entry["records"]), entry["file"]
        assert found["kept"] > 0
        damaged = {"tool26_one_short_row": 1, "tool26_monitor_boot_log": 2, "espcsi25_console_interleaved": 1}
        assert found["skipped"] == damaged.get((formats / entry["file"]).stem, 0), entry["file"]


def test_files_from_peoples_own_scripts_give_their_result_with_at_most_a_rate(formats):
    expected = json.loads((formats / "reported/expected.json").read_text())
    assert expected
    for entry in expected:
        rate = [] if "seconds" in entry else ["--rate", 50]
        found = json.loads(hushwave("inspect", formats / "reported" / entry["file"], "--json", *rate))
        for fact in {"records", "tones", "seconds"} & set(entry):
            assert found[fact] == pytest.approx(entry[fact]), entry["file"]
        assert 0 < found["tones"] <= entry.get("most_tones", 256)
        assert found["skipped"] == 0


def test_every_spelling_of_one_esp32_recording_gives_its_values(formats):
    rows = np.loadtxt(formats / "reported/esp32_bare_iq.csv", delimiter=",")
    csi = (rows[:, 1::2] + 1j * rows[:, ::2])[:, None, np.r_[6:32, 33:59]]
    spellings = "bare_iq c5_two_macs console_wrapped float_values host_timestamp local_timestamp_ms no_brackets"
    for name in f"{spellings} local_timestamp_seconds numpy_wrapped tuple wide_iq interleaved".split():
        [path] = formats.glob(f"reported/esp*_{name}.*")
        assert_same_but_for_gain(next(read_pieces(path, ArrayOptions(rate=50))).csi, csi)
    for name, printed in (("amplitude_table", np.abs(csi)), ("esp32_tool_amplitude_*", np.floor(np.abs(csi)))):
        for path in formats.glob(f"reported/{name}.csv"):
            assert_same_but_for_gain(next(read_pieces(path)).csi, printed)


def test_intel_values_are_scaled_as_the_tool_scales_them(formats, real_set, csiread):
    for path in (formats / "intel/monitor_with_payload_records.dat", real_set("wiar") / "p07/arm-wave-01.dat"):
        log = csiread.Intel(str(path), nrxnum=3, ntxnum=1, if_report=False)
        log.read()
        [recording] = read_pieces(path)
        np.testing.assert_allclose(recording.csi, log.get_scaled_csi()[..., 0].transpose(0, 2, 1), rtol=1e-4)


def test_intel_first_stream_is_right_whatever_the_stream_count(formats, csiread):
    path = formats / "intel/mixed_streams_29.dat"
    log = csiread.Intel(str(path), nrxnum=3, ntxnum=3, if_report=False)
    log.read()
    np.testing.assert_array_equal(as_written(path), log.csi[..., 0].transpose(0, 2, 1))


@pytest.mark.parametrize(
    ("name", "order", "antennas"), [("little_endian_3x2", "little", 3), ("big_endian_empty_records", "big", 2)]
)
def test_atheros_values_follow_the_owners_order(formats, csiread, name, order, antennas):
    path = formats / f"atheros/{name}.dat"
    log = csiread.Atheros(str(path), nrxnum=3, ntxnum=3, tones=114, if_report=False)
    log.read(order)
    in_file_order = log.csi[log.csi_len > 0, :56, :antennas, :2].reshape(-1, 56, 2 * antennas)
    np.testing.assert_array_equal(as_written(path), in_file_order[..., :antennas].transpose(0, 2, 1))


@pytest.mark.parametrize(
    ("name", "chip", "megahertz"),
    [
        ("bcm43455c0_20mhz", "43455c0", 20),
        ("bcm43455c0_80mhz", "43455c0", 80),
        ("bcm4358_2x2_packed_float", "4358", 80),
        ("bcm4366c0_packed_float", "4366c0", 80),
    ],
)
def test_nexmon_values(formats, csiread, name, chip, megahertz):
    path = formats / f"nexmon/{name}.pcap"
    log = csiread.Nexmon(str(path), chip, megahertz, if_report=False)
    log.read()
    ours = np.array(as_written(path))[:, 0]
    if "packed" in name:  # csiread, like the owner, brings each packet to eleven bits by a power of two and truncates
        ours *= 2 ** np.round(np.log2(np.abs(log.csi).max(1) / np.abs(ours).max(1)))[:, None]
        ours = np.trunc(ours.real) + 1j * np.trunc(ours.imag)
    np.testing.assert_array_equal(ours, log.csi)


def test_nexmon_status_words_are_gone(formats):
    [recording] = read_pieces(formats / "nexmon/bcm43455c0_20mhz.pcap")
    strength = np.abs(recording.csi).mean(axis=(0, 1))
    assert strength.max() < 2 * strength.min()


@pytest.mark.parametrize("name", ["ht20.csi", "he160.dat"])
def test_feitcsi_values_and_pilots(formats, csikit, name):
    path = formats / "feitcsi" / name
    frames = csikit.FeitCSIBeamformReader().read_file(str(path), interpolate=False).frames
    theirs = np.array([frame.csi_matrix[:, :, 0].T for frame in frames])
    [recording] = read_pieces(path)
    assert_same_but_for_gain(recording.csi, theirs[:, :, np.abs(theirs).mean(axis=(0, 1)) > 3])


@pytest.mark.parametrize("name", ["qca9300", "ax200_mixed_tones"])
def test_picoscenes_values(formats, csiread, name):
    path = formats / f"picoscenes/{name}.csi"
    log = csiread.Picoscenes(str(path), {"CSI": (64, 3, 3)}, if_report=False)
    log.read()
    values = log.raw["CSI"]["CSI"]
    if name.startswith("ax200"):  # csiread takes the real part first, PicoScenes itself the imaginary
        values = 1j * values.conj()
    for ours, theirs in zip(as_written(path), values, strict=True):
        tones = 5 if name.startswith("ax200") else 56  # after the first pilot, csiread leaves out the wrong tones
        np.testing.assert_array_equal(ours[:, :tones], theirs[:tones, : len(ours), 0].T)
        assert np.isin(theirs[theirs != 0], ours).all()


def test_esp32_values(formats, csikit, tmp_path):
    path = tmp_path / "rows.csv"  # up to the damaged row, on which CSIKit fails
    lines = (formats / "esp32/tool26_one_short_row.csv").read_text().splitlines()
    path.write_text("\n".join([lines[0], *(line for line in lines[1:100] if line.count(" ") == 128), ""]))
    frames = csikit.CSVBeamformReader().read_file(str(path)).frames
    theirs = np.array([frame.csi_matrix.reshape(1, 64) for frame in frames])
    assert len(theirs) > 90
    np.testing.assert_array_equal(as_written(path), 1j * theirs.conj())  # CSIKit takes the real part first


def test_rfid_units(formats):
    [itemtest] = read_pieces(formats / "rfid/itemtest_decimal_commas.csv")
    assert (itemtest.rssi[0], itemtest.time[1]) == (-63, 0.001555)
    assert itemtest.phase[0] == pytest.approx(4.147884 - np.pi, abs=1e-5)
    [semicolons] = read_pieces(formats / "rfid/itemtest_semicolons_no_phase.csv")
    assert semicolons.rssi[1] == -54.5
    assert np.isnan(semicolons.phase).all()
    [sllurp] = read_pieces(formats / "rfid/sllurp_log_raw_units.csv")
    assert {-683 / 16, 3583 / 16} <= set(sllurp.doppler.tolist())
    assert (np.diff(sllurp.time) >= 0).all()


@pytest.mark.parametrize("name", ["csinet", "cwnu", "wiar", "wibasl", "wifall"])
def test_whoever_enrolls_first_the_room_gets_a_radio_that_fits_everyone(real_set, name):
    people = [sorted(folder.iterdir()) for folder in real_set(name).glob("p*")]
    [radio] = {radio_of(files) for files in people}
    for path in (path for files in people for path in files[::9]):
        [recording] = read_pieces(path)
        assert len(conform(recording, radio).time) >= 10
