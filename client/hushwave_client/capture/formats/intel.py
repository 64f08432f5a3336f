"""Logs of the Linux 802.11n CSI Tool, from Intel 5300 cards."""

from dataclasses import replace
from functools import cache, partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.cleaning import mean_power
from hushwave_client.capture.formats import framing
from hushwave_client.capture.raw import NOISE_DBM, Batch, Indices, Layout, Parsed, Parser, RawPackets

ByteOrder = Literal["big", "little"]

CSI_CODE = 0xBB
TONES = 30
HEADER = framing.header_type(
    23,
    size=(0, ">u2"),
    clock=(3, "<u4"),
    antennas=(11, "u1"),
    streams=(12, "u1"),
    rssi=(13, "3u1"),
    noise=(16, "u1"),
    agc=(17, "u1"),
    wiring=(18, "u1"),
    csi_size=(19, "<u2"),
    rate=(21, "<u2"),
)
WIDE = 0x800
"""The rate flag of a 40 MHz packet."""
STREAM_POWER = {1: 1.0, 2: 2.0, 3: 10**0.45}
"""What the card divides its power by when it sends that many streams."""
EVERY_TONE = tuple(range(TONES))

# What each byte of a header means, in milliwatts or as a factor. An RSSI of 0 and a noise of -127 mean "unknown".
BYTES = np.arange(256)
RSSI_POWER = np.where(BYTES == 0, 0, 10 ** (BYTES / 10))
AGC_FACTOR = 10 ** (-(44 + BYTES) / 10)
NOISE_POWER = 10 ** (np.where(BYTES.astype(np.int8) == -127, NOISE_DBM, BYTES.astype(np.int8)) / 10)


def csi_size(pairs: Any) -> Any:
    return (TONES * (16 * pairs + 3) + 7) // 8


CSI_SIZES = np.full((256, 256), -1, np.int32)
"""By a header's antennas and streams, of which a card has one to three."""
CSI_SIZES[1:4, 1:4] = csi_size(np.outer([1, 2, 3], [1, 2, 3]))


def find_records(data: bytes, order: ByteOrder = "big") -> tuple[Indices, Indices]:
    (starts,) = (framing.column(data, 2, HEADER) == CSI_CODE).nonzero()
    head = framing.headers(data, starts, HEADER)
    size = (head["size"] if order == "big" else head["size"].byteswap()).astype(np.intp) + 2
    expected = CSI_SIZES[head["antennas"], head["streams"]]
    sound = (head["csi_size"] == expected) & (size >= expected + HEADER.itemsize)
    return starts[sound], size[sound]


def recognise(head: bytes) -> Parser | None:
    """The tool writes sizes big-endian, but some people's loggers write them as the host has them."""
    starts, sizes = find_records(head)
    if not len(starts):
        return None
    first = starts.item(0)
    exact = HEADER.itemsize + head[first + 19] + 256 * head[first + 20]
    swapped = sizes.item(0) != exact == 2 + head[first] + 256 * head[first + 1]
    return partial(parse, order="little") if swapped else parse


def parse(data: bytes, order: ByteOrder = "big") -> Parsed:
    filler = partial(other_entries, data, int(order == "little"))
    starts, used, skipped = framing.whole_records(len(data), *find_records(data, order), filler)
    head = framing.headers(data, starts, HEADER)
    level = np.empty(len(starts), np.float32)
    batches = []
    for places, antennas, streams, wide in framing.alike(head["antennas"], head["streams"], head["rate"] & WIDE):
        packed = framing.slices(data, starts[places] + HEADER.itemsize, csi_size(antennas * streams))
        csi = unpack(packed, antennas, streams)
        level[places] = scaled_level(csi, head.take(places))
        layout = Layout("", antennas, EVERY_TONE, kind=f"{40 if wide else 20} MHz, {streams}-stream")
        batches += by_antennas(csi[:, :, 0], places, head["wiring"][places], layout)
    return Parsed(RawPackets.of("intel", head["clock"], level, batches, wrap=2**32), used, skipped)


def other_entries(data: bytes, high: int, start: int, stop: int) -> int:
    """Steps over entries of other codes, such as the frames that monitor mode logs. `high` is a size's high byte."""
    while start + 3 <= stop and data[start + 2] != CSI_CODE:
        size = data[start + high] << 8 | data[start + 1 - high]
        if not size or start + 2 + size > stop:
            break
        start += 2 + size
    return start


@cache
def bit_places(antennas: int, streams: int) -> tuple[Indices, NDArray[np.uint32]]:
    """For each complex value of 16 bits: where four bytes start that hold it, and its first bit in them."""
    antenna, stream, tone = np.ogrid[:antennas, :streams, :TONES]
    bit = (tone * (3 + 16 * antennas * streams) + 3 + 16 * (antenna * streams + stream)).ravel()
    byte = np.minimum(bit // 8, csi_size(antennas * streams) - 4)
    return byte, (bit - 8 * byte).astype(np.uint32)


def unpack(packed: framing.Bytes, antennas: int, streams: int) -> NDArray[np.int8]:
    """Packets by receive chains by streams by tones by parts."""
    byte, shift = bit_places(antennas, streams)
    count, size = packed.shape
    words = np.ndarray((count, size - 3), "<u4", packed, strides=(size, 1))[:, byte]
    words >>= shift
    return words.astype("<u2", order="C").view(np.int8).reshape(count, antennas, streams, TONES, 2)


@cache
def wirings(antennas: int) -> tuple[Indices, Indices]:
    """For each antenna map: the receive chains in the order of their physical antennas, and a bit for each in use."""
    ports = BYTES[:, None] >> 2 * np.arange(antennas) & 3
    return np.argsort(ports, axis=1, kind="stable"), np.bitwise_or.reduce(1 << ports, axis=1)


def by_antennas(csi: NDArray[np.int8], places: Indices, wiring: NDArray[Any], layout: Layout) -> list[Batch]:
    """Puts chains in the order of their physical antennas. A card that uses two of three changes which two."""
    chains, ports = wirings(layout.antennas)
    rows = chains.take(wiring, axis=0) + layout.antennas * np.arange(len(csi))[:, None]
    batches = []
    for mine, in_use in framing.alike(ports.take(wiring)):
        ordered = csi.reshape(-1, TONES, 2).take(rows.take(mine, axis=0), axis=0)
        letters = "".join(letter for bit, letter in enumerate("ABCD") if in_use >> bit & 1)
        batches.append(Batch(replace(layout, kind=f"{layout.kind}, antennas {letters}"), places[mine], ordered))
    return batches


def scaled_level(csi: NDArray[np.int8], head: framing.Table) -> NDArray[np.float64]:
    """The first stream's level after the tool's own `get_scaled_csi`, which counts rounding error as noise."""
    antennas, streams = csi.shape[1:3]
    pairs, power = antennas * streams, mean_power(csi[:, :, 0])
    total = power if streams == 1 else mean_power(csi)
    received = RSSI_POWER.take(head["rssi"].T).sum(axis=0) * AGC_FACTOR.take(head["agc"])
    thermal = NOISE_POWER.take(head["noise"])
    with np.errstate(divide="ignore", invalid="ignore"):
        scale = received / (total * pairs)
        level = 10 * np.log10(power * scale / (thermal + scale * pairs) * STREAM_POWER[streams])
    return np.where(np.isfinite(level), level, np.nan)
