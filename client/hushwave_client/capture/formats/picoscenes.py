"""Logs of PicoScenes: frames of named segments, with the CSI packed as the card itself packs it."""

import re
import struct
from collections import defaultdict
from typing import NamedTuple

import numpy as np

from hushwave_client.capture.formats import atheros, feitcsi, framing, intel
from hushwave_client.capture.formats.tones import channel_number, without_pilots
from hushwave_client.capture.raw import NOISE_DBM, NOMINAL_LEVEL, Batch, Indices, Layout, Parsed, Parser, RawPackets

MAGIC = re.compile(rb"\x15\x03\x15\x20[\x01-\x09]\x00")
"""With the frame's version. It follows the frame's size."""
ATHEROS, INTEL_5300, INTEL_AX = 0x9300, 0x5300, (0x2000, 0x2100)
MODES = {0: "legacy", 1: "HT", 2: "VHT", 3: "HE", 4: "HE"}
RSSI_PLACES = {1: 22, 2: 24, 3: 28}
"""In each version of the RxSBasic segment."""
LATER_RSSI_PLACE = 36

Segments = dict[bytes, tuple[int, int, int]]
"""Each one's version, start and end."""


class Shape(NamedTuple):
    sender: str
    device: int
    mode: int
    megahertz: int
    tones: int
    streams: int
    antennas: int
    size: int


class UnknownDevice(ValueError):
    pass


def find_frames(data: bytes) -> tuple[Indices, Indices]:
    # A frame that PicoScenes sent carries the magic again, but no segment named RxSBasic follows that one.
    found = [
        match.start() - 4 for match in MAGIC.finditer(data, 4) if b"RxSBasic" in data[match.end() : match.end() + 16]
    ]
    starts = np.array(found, np.intp)
    return starts, framing.slices(data, starts, 4).view("<u4")[:, 0].astype(np.intp) + 4


def recognise(head: bytes) -> Parser | None:
    return parse if len(find_frames(head)[0]) else None


def parse(data: bytes) -> Parsed:
    starts, used, skipped = framing.whole_records(len(data), *find_frames(data))
    clocks, levels, hint = list[int](), list[float](), ""
    groups = defaultdict[Shape, list[tuple[int, int, int]]](list)
    for start in starts.tolist():
        try:
            segments, sender = read_frame(data, start)
            shape, wiring = read_shape(data, *segments[b"CSI"], sender)
            clock, level = read_basics(data, segments)
        except (KeyError, ValueError, struct.error) as error:
            skipped += 1
            hint = str(error) if isinstance(error, UnknownDevice) else hint
            continue
        groups[shape].append((len(clocks), segments[b"CSI"][2] - shape.size, wiring))
        clocks.append(clock % 2**32)
        levels.append(level)
    batches = [batch for shape, frames in groups.items() for batch in unpack(data, shape, *np.array(frames).T)]
    return Parsed(RawPackets.of("picoscenes", clocks, levels, batches, wrap=2**32), used, skipped, hint)


def read_frame(data: bytes, start: int) -> tuple[Segments, str]:
    """The segments that the receiver added, and the sender of the packet that follows them."""
    size, _, version, count = struct.unpack_from("<IIHB", data, start)
    place, end = start + (11 if version == 1 else 13), start + 4 + size
    segments: Segments = {}
    for _ in range(count):
        length, name_length = struct.unpack_from("<IB", data, place)
        body, after = place + 7 + name_length, place + 4 + length
        if not body <= after <= end:
            raise ValueError("a segment overruns its frame")
        name = data[place + 5 : body - 2].rstrip(b"\0")
        segments.setdefault(name, (int.from_bytes(data[body - 2 : body], "little"), body, after))
        place = after
    sender = place + (10 if version == 1 else 14)  # later versions give each packet's size first
    return segments, data[sender : sender + 6].hex(":") if sender + 6 <= end else ""


def read_shape(data: bytes, version: int, start: int, end: int, sender: str) -> tuple[Shape, int]:
    """Versions add fields at the front, so the dimensions are read backwards from the size of the values."""
    (device,) = struct.unpack_from("<H", data, start)
    mode, _, carrier = struct.unpack_from("<bHQ", data, start + (2 if version < 4 else 3))
    if device not in (ATHEROS, INTEL_5300, *INTEL_AX):
        raise UnknownDevice(f"device {device:#06x} is not an Atheros 9300, Intel 5300, AX200 or AX210")
    dimensions = {1: "<HBBBBI", 2: "<HBBBBxxI"}.get(version, "<HBBBxxBxxI")
    for place in range(start + (25 if version < 4 else 26), min(start + 96, end)):
        tones, streams, antennas, _, wiring, size = struct.unpack_from(dimensions, data, place)
        if place + struct.calcsize(dimensions) + size == end:
            break
    else:
        raise ValueError("the values do not fill the segment")
    if not (1 <= antennas <= 3 and 1 <= streams <= 4 and 30 <= tones <= feitcsi.MAX_TONES):
        raise ValueError("no card has these dimensions")
    # The size is what counts: extra sounding streams are among the values but not among the streams.
    if device == INTEL_5300:
        streams = next((count for count in (1, 2, 3) if intel.csi_size(antennas * count) == size), 0)
    elif device == ATHEROS:
        streams = size // atheros.packed_size(antennas * tones)
    elif size != 4 * antennas * streams * tones:
        streams = 0
    if not streams:
        raise ValueError("the size does not fit the dimensions")
    return Shape(sender, device, mode, round(carrier / 1e6), tones, streams, antennas, size), wiring


def read_basics(data: bytes, segments: Segments) -> tuple[int, float]:
    """The clock and the level."""
    version, start, _ = segments[b"RxSBasic"]
    (clock,) = struct.unpack_from("<Q", data, start + 2)
    if b"MVMExtra" in segments:  # an AX card's own header, after its length. Early versions have no other clock.
        (clock,) = struct.unpack_from("<I", data, segments[b"MVMExtra"][1] + 2 + feitcsi.CLOCK_PLACE)
    (rssi,) = struct.unpack_from("b", data, start + RSSI_PLACES.get(version, LATER_RSSI_PLACE))
    level = rssi if version < 3 else rssi - NOISE_DBM  # at first it was measured from the noise
    return clock, level if -20 < level < 110 else NOMINAL_LEVEL


def unpack(data: bytes, shape: Shape, places: Indices, starts: Indices, wiring: Indices) -> list[Batch]:
    packed = framing.slices(data, starts, shape.size)
    mode = MODES.get(shape.mode, "unknown")

    def layout(bins: tuple[int, ...]) -> Layout:
        kind = f"{mode}, {shape.streams}-stream"
        return Layout(shape.sender, shape.antennas, bins, channel_number(shape.megahertz), kind)

    if shape.device == INTEL_5300:
        chains = intel.unpack(packed, shape.antennas, shape.streams)[:, :, 0]
        return intel.by_antennas(chains, places, wiring, layout(intel.EVERY_TONE))
    if shape.device == ATHEROS:
        csi = atheros.unpack(packed, shape.antennas, shape.streams, shape.tones)
        return [Batch(layout(tuple(range(shape.tones))), places, csi)]
    # PicoScenes takes the imaginary part first where FeitCSI takes the real, and marks swapped antennas with a 1.
    csi = feitcsi.unpack(packed, shape.antennas, shape.streams, shape.tones)[..., ::-1]
    csi[wiring == 1] = csi[wiring == 1, ::-1]
    return [Batch(layout(without_pilots(shape.tones, mode == "HE")), places, csi)]
