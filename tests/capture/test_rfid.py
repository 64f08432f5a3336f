"""RFID logs in anybody's columns and units."""

from datetime import UTC, datetime

import numpy as np
import pytest

from hushwave_common.errors import HushwaveError
from tests.capture.samples import assert_same, read

START = 1_747_699_199.5  # half a second before midnight
READS = [(read * 0.025, f"00{read % 3}A", -60.5 - read % 5, read * 197 % 4096, read % 9 - 4) for read in range(40)]


def moment(seconds, form):
    return datetime.fromtimestamp(START + seconds, UTC).strftime(form)


def radians(steps):
    return steps * np.pi / 2048


def log(header, row, reads=READS):
    return "\n".join([header, *(row(*values) for values in reads)]).encode()


def plain(t, epc, rssi, phase, doppler):
    return f"{t},{epc},{rssi},{radians(phase)},{doppler / 16}"


HEADER = "time,epc,rssi,phase,doppler"
SPELLINGS = {
    "title and capitals": ("Hall, Monday\n\nTime, EPC, RSSI (dBm), Phase Angle (Radian), Doppler Shift (Hz)", plain),
    "German spreadsheet": (
        "\ufeffsep=;\ntime;epc;rssi;phase;doppler;;",
        lambda *v: plain(*v).replace(",", ";").replace(".", ",") + ";;\r\n;;;;",
    ),
    "quoted commas": (HEADER, lambda *v: ",".join(f'"{cell.replace(".", ",")}"' for cell in plain(*v).split(","))),
    "tabs, reordered": ("doppler\tphase\trssi\tepc\ttime", lambda *v: "\t".join(plain(*v).split(",")[::-1])),
    "lost zeros": (HEADER, lambda t, epc, *v: plain(t, epc.lstrip("0").lower(), *v)),
    "degrees": (HEADER, lambda t, e, r, p, d: f"{t},{e},{r},{p * 360 / 4096},{d / 16}"),
    "milliseconds": (HEADER, lambda t, *v: plain(round(t * 1e3), *v)),
    "microseconds": (HEADER, lambda t, *v: plain(round(t * 1e6), *v)),
    "a plural that ends in s": ("timestamps,epc,rssi,phase,doppler", lambda t, *v: plain(round(t * 1e3), *v)),
    "signs for units": (
        "time (\N{GREEK SMALL LETTER MU}s),epc,rssi,phase (°),doppler",
        lambda t, e, r, p, d: f"{t * 1e6 + 0.001},{e},{r},{p * 360 / 4096},{d / 16}",
    ),
    "Unix milliseconds": (HEADER, lambda t, *v: plain(round((START + t) * 1e3), *v)),
    "ISO": (HEADER, lambda t, *v: plain(moment(t, "%Y-%m-%dT%H:%M:%S.%f0+03:00"), *v)),
    "American dates": (HEADER, lambda t, *v: plain(moment(t, "%m/%d/%Y %I:%M:%S.%f %p"), *v)),
    "minutes only": (HEADER, lambda t, *v: plain(moment(t, "%M:%S.%f"), *v)),
    "sllurp": (
        "FirstSeenTimestampUTC,EPC-96,AntennaID,ImpinjPeakRSSI,ImpinjRFPhaseAngle,ImpinjRFDopplerFrequency",
        lambda t, e, r, p, d: f"{round((START + t) * 1e6)},b'{e.lower()}',1,{round(r * 100)},{p},{d}",
    ),
}


@pytest.mark.parametrize("spelling", SPELLINGS)
def test_every_spelling_gives_the_same_reads(tmp_path, spelling):
    recording, stats = read(tmp_path, log(*SPELLINGS[spelling]))
    time, epc, rssi, phase, doppler = map(np.array, zip(*READS, strict=True))
    assert stats.skipped == 0
    assert [recording.radio.tags[tag] for tag in recording.tag] == epc.tolist()
    np.testing.assert_allclose(
        [recording.time, recording.rssi, recording.doppler], [time, rssi, doppler / 16], atol=1e-6
    )
    np.testing.assert_allclose(np.exp(2j * recording.phase), np.exp(2j * radians(phase)), atol=1e-5)


@pytest.mark.parametrize("form", ["%Y-%m-%d %H:%M:%S", "%H:%M:%S.%f"])
def test_a_slow_reader_with_a_calendar_clock_keeps_its_pace(tmp_path, form):
    rows = [f"{moment(2 * read, form)},A1,-60" for read in range(30)]
    assert read(tmp_path, "\n".join(["time,epc,rssi", *rows]).encode())[0].time[-1] == 58


def test_row_order_and_repeated_rows_make_no_difference(tmp_path):
    recording, stats = read(tmp_path, log(HEADER, plain, READS[::-1] + READS[:5]))
    assert (stats.records, stats.dropped) == (45, {"repeated": 5})
    assert_same(recording, read(tmp_path, log(HEADER, plain))[0])


def test_reads_within_one_tick_of_a_coarse_clock_keep_their_order(tmp_path):
    coarse, _ = read(tmp_path, log(HEADER, lambda t, *v: plain(moment(2 * t + 0.5, "%H:%M:%S"), *v)))
    fine, _ = read(tmp_path, log(HEADER, lambda t, *v: plain(2 * t, *v)))
    np.testing.assert_allclose([coarse.time, coarse.tag, coarse.rssi], [fine.time, fine.tag, fine.rssi], atol=1e-6)


def test_half_turns_make_no_difference(tmp_path):
    flipped = log(HEADER, lambda t, e, r, p, d: plain(t, e, r, (p + 2048 * (d % 2)) % 4096, d))
    np.testing.assert_allclose(read(tmp_path, flipped)[0].phase, read(tmp_path, log(HEADER, plain))[0].phase, atol=1e-5)


def test_a_hop_does_not_look_like_motion(tmp_path):
    rows = "".join(f"{read / 50},A1,-60,{[0.3, 1.9, 4.0][read // 10]},{read // 10}\n" for read in range(30))
    assert np.ptp(read(tmp_path, f"time,epc,rssi,phase,channel\n{rows}".encode())[0].phase) < 1e-5
    assert np.ptp(read(tmp_path, f"time,epc,rssi,phase,note\n{rows}".encode())[0].phase) > 1


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("time,epc,phase\n0,A1,1.5", "no rssi column"),
        ("time,epc,rssi\n0,3.00833E+23,-60", "rounded an EPC"),
        ("time,epc,rssi,phase\n0,A1,-60,200\n0.1,A1,-60,210", "phase_deg or phase_raw"),
        ("time,epc,rssi\n" + "".join(f"{12.5 * read},A1,-60\n" for read in range(20)), "time_sec or time_ms"),
        ("time,epc,rssi\n" + "".join(f"3/4/2026 10:1{read // 9},A1,-60\n" for read in range(20)), "without seconds"),
        ("time,epc,rssi\n", "no whole record"),
        ("time,epc,rssi\nMonday,A1,-60\n", "'Monday,A1"),
    ],
)
def test_what_cannot_be_read_for_sure_is_refused_with_its_cause(tmp_path, content, cause):
    with pytest.raises(HushwaveError, match=cause):
        read(tmp_path, content.encode())
