"""Features keep what a body does to the channel, and drop what the receiver does."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.capture.recording import Packets, Radio, TagReads
from tests.recognition.visits import RECIPE


def packets(antennas=2, tones=30, count=200, rate=100.0, seed=0):
    random = np.random.default_rng(seed)
    paths = random.normal(size=(antennas, 4)) @ np.exp(1j * np.outer([0, 2, 5, 9], np.linspace(0, 1, tones)))
    csi = paths + 0.01 * random.normal(size=(count, antennas, tones))
    return Packets(Radio("array", antennas, tones), np.arange(count) / rate, csi.astype(np.complex64))


def reads(tags, count=300):
    random = np.random.default_rng(0)
    rssi, phase = random.uniform([[-85], [0]], [[-40], [np.pi]], (2, count)).astype(np.float32)
    radio = Radio("rfid", tags=tuple(map(str, range(tags))))
    return TagReads(radio, np.arange(count) / 60, random.integers(tags, size=count), rssi, phase, phase)


def test_gain_phase_offset_and_timing_of_each_packet_change_nothing_but_another_channel_does():
    plain, random = packets(), np.random.default_rng(1)
    gain, offset, slope = random.uniform([[0.1], [0], [-0.3]], [[10], [7], [0.3]], (3, 200))[..., None, None]
    received = replace(plain, csi=(plain.csi * gain * np.exp(1j * (offset + slope * np.arange(30)))).astype("c8"))

    assert RECIPE.describe(received) == pytest.approx(RECIPE.describe(plain), abs=1e-4)
    assert np.abs(RECIPE.describe(packets(seed=1)) - RECIPE.describe(plain)).max() > 0.3


def test_a_few_damaged_packets_hardly_count():
    plain = packets()
    damaged = replace(plain, csi=np.where((np.arange(200) % 12 == 0)[:, None, None], packets(seed=1).csi, plain.csi))

    assert RECIPE.describe(damaged) == pytest.approx(RECIPE.describe(plain), abs=0.01)


@given(st.integers(1, 9), st.integers(1, 2048), st.integers(4, 40), st.floats(0.2, 2000), st.booleans())
def test_any_layout_and_rate_gives_finite_windows_of_one_modest_width(antennas, tones, count, rate, amplitudes):
    whole = packets(antennas, tones, count, rate)
    csi = whole.csi.copy()
    csi[0] = csi[:, 0, 0] = 0

    windows = RECIPE.describe(replace(whole, csi=np.abs(csi) if amplitudes else csi))

    assert len(windows) >= 1
    assert windows.dtype == np.float32
    assert np.isfinite(windows).all()
    assert windows.shape[1] == RECIPE.describe(packets(antennas, tones, 4)).shape[1] <= 192


def test_one_second_gives_two_windows_and_a_gap_gives_none():
    paused = replace(packets(), time=np.r_[0:100, 1000:1100] / 100)

    assert len(RECIPE.describe(packets(count=100))) == 2
    assert len(RECIPE.describe(paused)) <= 8
    assert len(RECIPE.describe(packets(count=3))) == len(RECIPE.describe(packets(count=0))) == 0


@pytest.mark.parametrize("tags", [1, 16, 200])
@pytest.mark.parametrize("missing", [(), ("phase", "doppler"), ("rssi",)])
def test_any_number_of_tags_is_described_from_what_the_reader_reports(tags, missing):
    windows = RECIPE.describe(replace(reads(tags), **dict.fromkeys(missing, np.full(300, np.nan, np.float32))))

    assert windows.shape == (4, 6 * tags)
    assert np.isfinite(windows).all()
    assert windows.any()


def test_a_fast_radio_gives_the_windows_of_a_slow_one_even_where_its_packets_thin_out():
    slow, fast = packets(count=200), packets(count=4000, rate=2000)
    faltering = replace(fast, time=np.r_[np.arange(3990) / 2000, 2 + np.arange(10) / 10])

    assert RECIPE.describe(fast) == pytest.approx(RECIPE.describe(slow), abs=0.01)
    assert len(RECIPE.describe(faltering)) == 9
    assert RECIPE.describe(faltering)[-1] == pytest.approx(RECIPE.describe(slow)[0], abs=0.05)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_unit_of_the_values_changes_nothing(unit):
    plain = packets()

    assert RECIPE.describe(replace(plain, csi=plain.csi * unit)) == pytest.approx(RECIPE.describe(plain), abs=1e-4)
