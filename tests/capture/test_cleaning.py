"""One transmitter, one layout, one scale and a clock that starts at zero, whatever the radio."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.capture.clock import elapsed
from hushwave_client.capture.files import ArrayOptions, ReadStats, read_pieces
from hushwave_lab.simulator.captures import channel_state, esp32_rows, intel_records
from tests.capture.samples import COUNT, LOGS, assert_same, logs, read, ticks

NEIGHBOUR = bytes.fromhex("02ab00000002")


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("start", [0, 2**31 - 50_000, 2**32 - 50_000, 1_747_681_842_657_877])
def test_where_the_clock_starts_or_wraps_changes_no_bit(tmp_path, name, start):
    assert_same(read(tmp_path, logs(ticks(start=start))[name][1])[0], read(tmp_path, LOGS[name][1])[0])


@pytest.mark.parametrize(
    ("clock", "seconds"),
    [
        ([0, 10, 20, 500, 510], [0, 10, 20, 500, 510]),  # a gap stays
        ([9000, 9010, 9020, 3, 13], [0, 10, 20, 30, 40]),  # a reboot
        ([0, 10, 900_000, 900_010], [0, 10, 10_010, 10_020]),  # a long silence
        ([4, 4, 4], [0, 10, 20]),  # a clock that stands
        ([0] * 4 + [1000] * 4, range(0, 2000, 250)),  # a coarse one
    ],
)
def test_clocks_in_milliseconds(clock, seconds):
    np.testing.assert_allclose(elapsed(np.array(clock) * 1000, 2**32) * 1000, seconds)


@given(st.lists(st.integers(0, 2**32 - 1) | st.integers(0, 2), max_size=30))
def test_time_starts_at_zero_and_never_falls(clock):
    time = elapsed(np.array(clock, np.int64), 2**32)
    assert len(time) == len(clock)
    assert not time[:1].any()
    assert (np.diff(time) >= 0).all()


def test_a_given_rate_stands_in_for_a_clock_that_stands(tmp_path):
    recording, _ = read(tmp_path, intel_records(channel_state(3, 3, 1, 30), [4] * 3), ArrayOptions(rate=20))
    assert recording.time.tolist() == [0, 0.05, 0.1]


def test_what_is_dropped_is_counted_by_reason(tmp_path):
    csi = channel_state(COUNT, 64)
    rows = esp32_rows(csi, ticks())
    others = esp32_rows(csi[:3], ticks(3), NEIGHBOUR) + esp32_rows(csi[:2], ticks(2), channel=11)
    recording, stats = read(tmp_path, others + rows[:5] + rows[4:] + esp32_rows(0 * csi[:1], ticks(1)))
    assert stats.dropped == {"other transmitter": 3, "other layout": 2, "repeated": 1, "no signal": 1}
    assert_same(recording, read(tmp_path, rows)[0])


def test_a_gain_step_vanishes_and_a_real_change_of_strength_stays(tmp_path):
    csi = channel_state(1, 64)
    rows = esp32_rows(csi, [0]) + esp32_rows(3 * csi, [10]) + esp32_rows(csi, [20], rssi=-70)
    before, louder, weaker = read(tmp_path, rows)[0].csi
    np.testing.assert_allclose(louder, before, rtol=1e-5)
    np.testing.assert_allclose(weaker, before / 10, rtol=1e-5)


def test_packets_from_another_pair_of_antennas_are_not_mixed_in(tmp_path):
    csi = channel_state(COUNT, 2, 1, 30)
    _, stats = read(tmp_path, intel_records(csi, ticks(), 0b1001) + intel_records(csi[:4], ticks(4), 0b0100))
    assert stats.dropped == {"other layout": 4}


def test_whole_records_without_signal_give_an_empty_recording(tmp_path):
    recording, stats = read(tmp_path, intel_records(np.zeros((COUNT, 3, 1, 30), complex), ticks()))
    assert (stats.records, len(recording.time)) == (COUNT, 0)


def test_a_long_log_comes_in_bounded_pieces_from_one_transmitter(tmp_path):
    csi = channel_state(100, 64)
    ours, theirs = (b"".join(esp32_rows(csi, ticks(100), *sender)) for sender in ([], [NEIGHBOUR]))
    (path := tmp_path / "long.csv").write_bytes(ours * 400 + (ours + theirs * 4) * 100)
    stats = ReadStats()
    lengths = [len(piece.time) for piece in read_pieces(path, stats=stats)]
    assert (sum(lengths), stats.dropped, stats.skipped) == (50_000, {"other transmitter": 40_000}, 0)
    assert len(lengths) > 1
    assert max(lengths) < 40_000
