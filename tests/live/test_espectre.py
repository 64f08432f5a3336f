import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.live.espectre import parse_payloads

HEADERS = [b"SC\x40\x07", b"SC\x03\x07\x40\x00", b"SC\x03\x01\x07\x40\x00"]
TONES = np.r_[-26:0, 1:27]


@pytest.mark.parametrize("header", HEADERS)
@pytest.mark.parametrize("centre", [0, 32], ids=["classic order", "centred"])
def test_every_header_gives_the_tones_in_order_of_frequency(header, centre):
    pairs = np.zeros((64, 2), np.int8)
    pairs[TONES + centre] = np.column_stack([TONES, np.full(52, 50)])
    (csi,) = clean(parse_payloads([header + pairs.tobytes()], [0]).raw).recording.csi[:, 0]
    sound = TONES != 1  # where classic chips put junk
    assert np.allclose((50 * csi.imag / csi.real)[sound], TONES[sound], atol=1e-3)


@given(st.sampled_from(HEADERS), st.integers(0, 127))
def test_a_cut_packet_is_skipped(header, kept):
    parsed = parse_payloads([header + bytes(kept), header + bytes(128)], [0, 1])
    assert (parsed.raw.clock.tolist(), parsed.skipped) == ([1], 1)


@given(st.lists(st.tuples(st.sampled_from([*HEADERS, b"SC", b""]), st.binary(min_size=120, max_size=135)), max_size=5))
def test_any_packet_is_either_a_record_or_skipped(parts):
    parsed = parse_payloads([b"".join(packet) for packet in parts], range(len(parts)))
    assert len(parsed.raw) + parsed.skipped == len(parts)
    assert np.isfinite(clean(parsed.raw).recording.csi).all()
