"""Logs of the Atheros CSI Tool, in either byte order."""

from functools import partial
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats import framing
from hushwave_client.capture.formats.tones import channel_number
from hushwave_client.capture.raw import NOMINAL_LEVEL, Batch, Indices, Layout, Parsed, Parser, RawPackets

Order = Literal["little", "big"]

HEADER_SIZE = 27
SIGNS: dict[Order, str] = {"little": "<", "big": ">"}
HEADERS = {
    order: framing.header_type(
        HEADER_SIZE,
        size=(0, f"{sign}u2"),
        clock=(2, f"{sign}u8"),
        csi_size=(10, f"{sign}u2"),
        megahertz=(12, f"{sign}u2"),
        error=(14, "u1"),
        tones=(18, "u1"),
        antennas=(19, "u1"),
        streams=(20, "u1"),
        rssi=(21, "u1"),
        frame_size=(25, f"{sign}u2"),
    )
    for order, sign in SIGNS.items()
}
NO_RSSI = 128
SENDER_IN_FRAME = 10


def packed_size(values: Any) -> Any:
    return (20 * values + 7) // 8


def find_records(data: bytes, order: Order) -> tuple[Indices, Indices]:
    tones = framing.column(data, 18, HEADERS[order])
    starts = np.flatnonzero((tones == 56) | (tones == 114))
    head = framing.headers(data, starts, HEADERS[order])
    size, csi_size = head["size"].astype(np.intp) + 2, head["csi_size"].astype(np.intp)
    values = head["tones"].astype(np.intp) * head["antennas"] * head["streams"]
    sound = (size == HEADER_SIZE + csi_size + head["frame_size"]) & (values > 0) & (csi_size >= packed_size(values))
    sound &= (head["antennas"] <= 3) & (head["streams"] <= 3) & (head["megahertz"] > 2000) & (head["megahertz"] < 6500)
    return starts[sound], size[sound]


def recognise(head: bytes) -> Parser | None:
    found = {order: len(find_records(head, order)[0]) for order in HEADERS}
    order = max(found, key=found.__getitem__)
    return partial(parse, order=order) if found[order] else None


def parse(data: bytes, order: Order) -> Parsed:
    starts, used, skipped = framing.whole_records(len(data), *find_records(data, order), partial(empties, data, order))
    head = framing.headers(data, starts, HEADERS[order])
    sender = np.zeros(len(starts), np.int64)
    framed = head["frame_size"] >= SENDER_IN_FRAME + 6
    frames = starts + HEADER_SIZE + head["csi_size"]
    sender[framed] = framing.addresses(framing.slices(data, frames[framed] + SENDER_IN_FRAME, 6))
    batches = []
    traits = (head[name] for name in ("antennas", "streams", "tones", "megahertz", "error"))
    for places, address, antennas, streams, tones, megahertz, error in framing.alike(sender, *traits):
        packed = framing.slices(data, starts[places] + HEADER_SIZE, packed_size(antennas * streams * tones))
        kind = f"{streams}-stream{', with a reception error' if error else ''}"
        layout = Layout(framing.address_text(address), antennas, tuple(range(tones)), channel_number(megahertz), kind)
        batches.append(Batch(layout, places, unpack(packed, antennas, streams, tones)))
    level = np.where(head["rssi"] < NO_RSSI, head["rssi"], NOMINAL_LEVEL)  # this RSSI is already above the noise
    return Parsed(RawPackets.of("atheros", head["clock"] % 2**32, level, batches, wrap=2**32), used, skipped)


def empties(data: bytes, order: Order, start: int, stop: int) -> int:
    """Steps over records without CSI, and over the byte with which some versions begin a file."""
    if start == 0 and data[:1] in (b"\0", b"\xff") and (stop == 1 or empty_size(data, order, 1)):
        start = 1
    while (size := empty_size(data, order, start)) and start + size <= stop:
        start += size
    return start


def empty_size(data: bytes, order: Order, start: int) -> int:
    size, csi_size, frame_size = (int.from_bytes(data[start + at : start + at + 2], order) for at in (0, 10, 25))
    return size + 2 if not csi_size and size + 2 == HEADER_SIZE + frame_size else 0


def unpack(packed: framing.Bytes, antennas: int, streams: int, tones: int) -> NDArray[np.int16]:
    """The first stream. Values have ten bits, the imaginary part comes first, and the antenna varies fastest."""
    antenna, tone, part = np.ogrid[:antennas, :tones, :2]
    bit = 20 * (tone * streams * antennas + antenna) + 10 * (1 - part)
    words = packed.take(bit // 8, axis=1) | packed.take(bit // 8 + 1, axis=1).astype(np.uint16) << 8
    return np.asarray((words << (6 - bit % 8).astype(np.uint16)).view(np.int16) >> 6)
