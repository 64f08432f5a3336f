"""RuView's UDP packets. A raw frame is a 20-byte header and an ESP32's values, with no time and no transmitter."""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from hushwave_client.capture.formats import esp32_tones
from hushwave_client.capture.formats.tones import channel_number
from hushwave_client.capture.live.ordering import Reorderer
from hushwave_client.capture.raw import NOISE_DBM, NOMINAL_LEVEL, Parsed, RawPackets
from hushwave_common.errors import HushwaveError

_FAMILY = b"\x11\xc5"
"""The upper half of the magic number of each kind of packet."""
_RAW, _VITALS, _FEATURES = (bytes([kind, 0]) + _FAMILY for kind in (1, 2, 3))
_HEADER = struct.Struct("<4xBBHIIbxBB")
FEWEST_TONES, MOST_TONES = 52, 512
_EFFICIENT, _WIDE = (1, 2, 3), 1


class _Frame(NamedTuple):
    node: int
    antennas: int
    tones: int
    megahertz: int
    counter: int
    rssi: int
    ppdu: int
    flags: int
    values: bytes

    @property
    def kind(self) -> str:
        """Frames of 64, 128 and 192 tones all begin with the same field, so their length does not set them apart."""
        return f"{'HE ' if self.ppdu in _EFFICIENT else ''}{40 if self.flags & _WIDE else 20} MHz"


def _frame(packet: bytes) -> _Frame | None:
    if not packet.startswith(_RAW) or len(packet) < _HEADER.size:
        return None
    frame = _Frame._make((*_HEADER.unpack_from(packet), packet[_HEADER.size :]))
    whole = frame.antennas == 1 and FEWEST_TONES <= frame.tones <= MOST_TONES and len(frame.values) == 2 * frame.tones
    return frame if whole else None


def node_of(packet: bytes) -> int | None:
    """The node that sent it, if it is of a kind that says so."""
    return packet[4] if len(packet) >= _HEADER.size and packet.startswith((_RAW, _VITALS, _FEATURES)) else None


class Node:
    """Parses what one address sends. Without a `number`, only one node may be behind that address."""

    def __init__(self, number: int | None = None) -> None:
        self._number = number
        self._reorderer = Reorderer()

    def parse(self, packets: Sequence[bytes], clock: Sequence[int]) -> Parsed:
        """`clock` is when each arrived. Frames that overtook each other trade their times."""
        nodes = sorted({node for node in map(node_of, packets) if node is not None})
        if self._number is None and len(nodes) > 1:
            raise HushwaveError(f"Several nodes send from this address. Name one, as in ?node={nodes[0]}.")
        frames, times, damaged = [], [], 0
        for packet, time in zip(packets, clock, strict=True):
            if self._number is not None and node_of(packet) not in (None, self._number):
                continue
            if frame := _frame(packet):
                frames.append(frame)
                times.append(time)
            else:
                damaged += packet.startswith(_RAW) or packet[2:4] != _FAMILY
        order = self._reorderer.order(frame.counter for frame in frames).tolist()
        raw = _packets([frames[place] for place in order], [times[place] for place in sorted(order)])
        return Parsed(raw, 0, damaged, "" if frames or damaged else self._why_none(nodes))

    def _why_none(self, nodes: list[int]) -> str:
        if nodes and self._number not in (None, *nodes):
            return f"it is node {nodes[0]} that sends from this address"
        return "the node is on, but it measures no traffic"


def _packets(frames: list[_Frame], clock: list[int]) -> RawPackets:
    alike: dict[tuple[int, int, str], list[int]] = {}
    for place, frame in enumerate(frames):
        alike.setdefault((frame.tones, channel_number(frame.megahertz), frame.kind), []).append(place)
    batches = []
    for (tones, channel, kind), places in alike.items():
        rows = np.frombuffer(b"".join(frames[place].values for place in places), np.int8).reshape(-1, 2 * tones)
        newer = tones not in esp32_tones.WITH_GUARDS
        batches += esp32_tones.decode(rows, np.array(places), "", channel, kind, newer)
    levels = [frame.rssi - NOISE_DBM if frame.rssi < 0 else NOMINAL_LEVEL for frame in frames]
    return RawPackets.of("esp32", clock, levels, batches)
