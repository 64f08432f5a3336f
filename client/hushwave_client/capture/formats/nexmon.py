"""The UDP payloads in which Nexmon's firmware reports CSI from Broadcom chips."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from hushwave_client.capture.formats import framing
from hushwave_client.capture.formats.tones import data_tones
from hushwave_client.capture.raw import NOISE_DBM, NOMINAL_LEVEL, Batch, Indices, Layout, Parsed, RawPackets

MAGIC = 0x1111
HEADER = framing.header_type(
    18,
    magic=(0, "<u2"),
    rssi=(2, "i1"),
    sender=(4, "6u1"),
    source=(12, "<u2"),
    chanspec=(14, "<u2"),
    chip=(16, "<u2"),
)
BINS = np.array([0, 0, 64, 128, 256, 0, 0, 0])
"""By bits 11 to 13 of the chanspec."""
PACKING = {
    **dict.fromkeys((0x0001, 0x0065, 0xA6DC)),  # 4339 and 43455c0: plain 16-bit integers
    **dict.fromkeys((0x0003, 0xDEAD), (9, 5)),  # 4358
    **dict.fromkeys((0x006A, 0xE834), (12, 6)),  # 4366c0
}
"""For each chip: the bits of a part, with its sign, and of the exponent."""
NARROW_FRAMES = (0b0001, 0b0010, 0b0100, 0b1000, 0b0011, 0b1100)
"""The bands that a frame of 20 or 40 MHz can fill. Any other gap is a fade."""
EMPTY_BAND = 0.1
"""A 20 MHz band this much weaker in amplitude than the strongest carried no frame."""


def parse_payloads(payloads: Sequence[bytes], clock: ArrayLike) -> Parsed:
    """One record for each payload. `clock` is when each arrived, in microseconds."""
    sizes = np.array([len(payload) for payload in payloads], np.intp)
    return parse_spans(b"".join(payloads), np.cumsum(sizes) - sizes, sizes, np.asarray(clock, np.int64))


def parse_spans(data: bytes, starts: Indices, sizes: Indices, clock: NDArray[np.int64]) -> Parsed:
    whole = np.flatnonzero(sizes >= HEADER.itemsize)
    head = framing.headers(data, starts[whole], HEADER)
    bins = BINS[head["chanspec"] >> 11 & 7]
    sound = (head["magic"] == MAGIC) & (bins > 0) & (sizes[whole] >= HEADER.itemsize + 4 * bins)
    known = np.any([head["chip"] == chip for chip in PACKING], axis=0)
    strange = head["chip"][sound & ~known]
    hint = f"chip {strange[0]:#06x} is not a 4339, 43455c0, 4358 or 4366c0" if len(strange) else ""
    whole, head = whole[sound & known], head[sound & known]

    batches = []
    traits = (framing.addresses(head["sender"]), head["source"] >> 3 & 7, head["chanspec"], head["chip"])
    for places, sender, stream, chanspec, chip in framing.alike(*traits):
        count = int(BINS[chanspec >> 11 & 7])
        csi = unpack(framing.slices(data, starts[whole[places]] + HEADER.itemsize, 4 * count), PACKING[chip])
        for mine, bands in framing.alike(occupied_bands(csi)):
            kind = f"{20 * bands.bit_count()} MHz frames" + (f" in bands {bands:04b}" if count > 64 else "")
            layout = Layout(framing.address_text(sender), 1, signal_bins(count, bands), chanspec & 0xFF, kind, stream)
            batches.append(Batch(layout, places[mine], (csi if len(mine) == len(csi) else csi[mine])[:, None]))
    # Older firmware has more magic where the RSSI is, which reads as a strength above 0 dBm.
    level = np.where(head["rssi"] < 0, head["rssi"].astype(np.float32) - NOISE_DBM, NOMINAL_LEVEL)
    raw = RawPackets.of("nexmon", clock[whole], level, batches, core=head["source"] & 7)
    return Parsed(raw, len(data), len(starts) - len(whole), hint)


def unpack(packed: framing.Bytes, packing: tuple[int, int] | None) -> NDArray[Any]:
    if packing is None:
        return packed.view("<i2").reshape(len(packed), -1, 2)
    part_bits, exponent_bits = packing
    words = packed.view("<i4")
    exponent = words << 32 - exponent_bits >> 32 - exponent_bits
    parts = np.stack([words >> exponent_bits + part_bits, words >> exponent_bits], axis=-1)
    sign = 1 << part_bits - 1
    magnitude = parts & sign - 1
    return np.asarray(np.ldexp(np.where(parts & sign, -magnitude, magnitude).astype("f4"), exponent[..., None]))


@cache
def signal_bins(count: int, bands: int) -> tuple[int, ...]:
    """Of the occupied bands, in FFT order.

    The firmware writes its status over bins 28 to 30 of 64, and otherwise over bins 0 to 2.
    """
    width = 64 * bands.bit_count() if bands in NARROW_FRAMES else count
    centre = 64 * bands.bit_length() - (width + count) // 2 if width < count else 0
    tones = (centre + tone for tone in data_tones({64: 52, 128: 114, 256: 242}[width]))
    return tuple(tone % count for tone in tones if count == 64 or abs(tone) > 2)


def occupied_bands(csi: NDArray[Any]) -> Indices:
    """A bit for each 20 MHz of the channel that the frame filled. A narrow frame says nothing of the rest."""
    bands = csi.shape[1] // 64
    if bands == 1:
        return np.ones(len(csi), np.intp)
    samples = (64 * np.arange(bands)[:, None] + np.arange(10, 56, 6) + 32 * bands) % csi.shape[1]
    strength = np.abs(csi.take(samples, axis=1).astype(np.float32)).sum(axis=(2, 3))
    return np.asarray((strength >= EMPTY_BAND * strength.max(axis=1, keepdims=True)) @ 2 ** np.arange(bands))
