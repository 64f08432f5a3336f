"""Logs of FeitCSI, from Intel AX200 and AX210 cards."""

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats import framing
from hushwave_client.capture.formats.tones import without_pilots
from hushwave_client.capture.raw import NOISE_DBM, NOMINAL_LEVEL, Batch, Indices, Layout, Parsed, Parser, RawPackets

CLOCK_PLACE = 88
HEADER = framing.header_type(
    272,
    csi_size=(0, "<u4"),
    antennas=(46, "u1"),
    streams=(47, "u1"),
    tones=(52, "<u4"),
    rssi=(60, "2<u4"),
    sender=(68, "6u1"),
    clock=(CLOCK_PLACE, "<u4"),
    rate=(92, "<u4"),
)
MODES = {1: "legacy", 2: "HT", 3: "VHT", 4: "HE"}
MAX_TONES = 4096


def find_records(data: bytes) -> tuple[Indices, Indices]:
    antennas, streams, top = (framing.column(data, offset, HEADER) for offset in (46, 47, 3))
    starts = np.flatnonzero((antennas - np.uint8(1) < 2) & (streams - np.uint8(1) < 2) & (top == 0))
    size, tones = (framing.slices(data, starts + offset, 4).view("<u4")[:, 0].astype(np.intp) for offset in (0, 52))
    sound = (tones >= 52) & (tones <= MAX_TONES) & (size == 4 * tones * antennas[starts] * streams[starts])
    return starts[sound], size[sound] + HEADER.itemsize


def recognise(head: bytes) -> Parser | None:
    return parse if len(find_records(head)[0]) else None


def parse(data: bytes) -> Parsed:
    starts, used, skipped = framing.whole_records(len(data), *find_records(data))
    head = framing.headers(data, starts, HEADER)
    traits = (
        framing.addresses(head["sender"]),
        head["antennas"],
        head["streams"],
        head["tones"],
        head["rate"] >> 8 & 7,
    )
    batches = []
    for places, sender, antennas, streams, tones, mode in framing.alike(*traits):
        packed = framing.slices(data, starts[places] + HEADER.itemsize, 4 * antennas * streams * tones)
        name = MODES.get(mode, "unknown")
        bins = without_pilots(tones, name == "HE")
        layout = Layout(framing.address_text(sender), antennas, bins, kind=f"{name}, {streams}-stream")
        batches.append(Batch(layout, places, unpack(packed, antennas, streams, tones)))
    loss = np.where(head["rssi"] > 0, head["rssi"], np.inf).min(axis=1)  # the stronger antenna's dBm, stored positive
    level = np.where(loss < 128, -loss - NOISE_DBM, NOMINAL_LEVEL)
    return Parsed(RawPackets.of("feitcsi", head["clock"], level, batches, wrap=2**32), used, skipped)


def unpack(packed: framing.Bytes, antennas: int, streams: int, tones: int) -> NDArray[np.int16]:
    """The first stream."""
    return packed.view("<i2").reshape(len(packed), antennas, streams, tones, 2)[:, :, 0]
