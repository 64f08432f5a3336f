"""Nexmon's packets as tcpdump and Wireshark save them: pcap and pcapng, in any byte order and over any link layer."""

import re
import struct
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import SECOND
from hushwave_client.capture.formats import framing, nexmon
from hushwave_client.capture.raw import Indices, Parsed, Parser

CLASSIC = {
    b"\xd4\xc3\xb2\xa1": ("<", 10**6),
    b"\xa1\xb2\xc3\xd4": (">", 10**6),
    b"\x4d\x3c\xb2\xa1": ("<", 10**9),
    b"\xa1\xb2\x3c\x4d": (">", 10**9),
}
"""Byte order and ticks a second, by the file's first bytes."""
SECTION = b"\x0a\x0d\x0d\x0a"
INTERFACE, PACKET, RESOLUTION = 1, 6, 9
UDP_TO_NEXMON = re.compile(rb"\x15\x7c(?s:....)\x11\x11")
"""Port 5500, the UDP length and checksum, and the payload's magic."""
LEADS = sorted({block + link + 22 for block in (16, 28) for link in (0, 14, 16, 18, 20)})
"""Bytes before that port: the block's header; no link header, Ethernet's, Linux's or a VLAN's; IP's; the other port."""
LONGEST_PACKET = 2048
MAX_BLOCK = 2**19
LONGEST_HEADER = 28

Block = tuple[int, int, int]
"""Its size, then its packet's start and end. The packet is empty in a block that holds none."""


def recognise(head: bytes) -> Parser | None:
    if head[:4] in CLASSIC:
        return Pcap(*CLASSIC[head[:4]]).parse
    return Pcapng().parse if head[:4] == SECTION else None


class Pcap:
    def __init__(self, order: str, ticks: int) -> None:
        self._order, self._ticks = order, ticks
        self._header = struct.Struct(f"{order}4I")

    def block(self, data: bytes, place: int) -> Block | None:
        """None where no block can start."""
        _, ticks, captured, sent = self._header.unpack_from(data, place)
        if 0 < captured <= sent <= MAX_BLOCK and ticks <= self._ticks:
            return 16 + captured, place + 16, place + 16 + captured
        return (24, 0, 0) if data[place : place + 4] in CLASSIC else None

    def clock(self, data: bytes, places: Indices) -> NDArray[np.int64]:
        seconds, ticks = framing.slices(data, places, 8).view(f"{self._order}u4").astype(np.int64).T
        return np.asarray(seconds * SECOND + ticks * SECOND // self._ticks)

    def parse(self, data: bytes) -> Parsed:
        found, used, skipped = self.walk(data)
        places, payloads, ends = np.array(found, np.intp).reshape(-1, 3).T
        parsed = nexmon.parse_spans(data, payloads, ends - payloads, self.clock(data, places))
        hint = parsed.hint or ("it has no UDP packet to Nexmon's port 5500" if used > 256 and not found else "")
        return replace(parsed, used=used, skipped=skipped + parsed.skipped, hint=hint)

    def walk(self, data: bytes) -> tuple[list[int], int, int]:
        """Each Nexmon block's place, payload and end in turn; the bytes used; how many blocks were damaged."""
        found, place, skipped, last, length = list[int](), 0, 0, 0, len(data)
        while place + LONGEST_HEADER <= length:
            if not (block := self.block(data, place)):
                if (resumed := self.next_packet(data, last)) is None:
                    place = max(place, length - LONGEST_PACKET)  # one may yet start here
                    break
                if found and resumed < found[-1]:
                    del found[-3:]  # it was cut, and the next packet follows at once
                last, place, skipped = resumed, resumed, skipped + 1
                continue
            size, start, end = block
            if place + size > length:
                break
            if match := UDP_TO_NEXMON.search(data, start, end):
                found += (place, match.end() - 2, end)
            last, place = place, place + size
        return found, place, skipped

    def next_packet(self, data: bytes, after: int) -> int | None:
        """After damage: the start of the next block that holds one of Nexmon's packets from end to end."""
        for match in UDP_TO_NEXMON.finditer(data, after + 1):
            size = int.from_bytes(match[0][2:4])
            for place in (match.start() - lead for lead in (LEADS if size < LONGEST_PACKET else ())):
                block = place > after and self.block(data, place)
                if block and 0 <= block[2] - (match.start() - 2 + size) <= 4:
                    return place
        return None


class Pcapng(Pcap):
    def __init__(self) -> None:
        self._order = "<"
        self._resolutions: list[int] = []

    def block(self, data: bytes, place: int) -> Block | None:
        if data[place : place + 4] == SECTION:
            self._order, self._resolutions = ">" if data[place + 8] == 0x1A else "<", []
        kind, size, _, _, _, captured = struct.unpack_from(f"{self._order}6I", data, place)
        end = place + size
        if not 12 <= size <= MAX_BLOCK or (end <= len(data) and data[end - 4 : end] != data[place + 4 : place + 8]):
            return None
        if kind == INTERFACE and end <= len(data):
            self._resolutions.append(self.resolution(data[place + 16 : end - 4]))
        return (size, place + 28, place + 28 + captured) if kind == PACKET and captured <= size - 32 else (size, 0, 0)

    def clock(self, data: bytes, places: Indices) -> NDArray[np.int64]:
        stamps = framing.slices(data, places + 8, 12).view(f"{self._order}u4").tolist()
        resolutions = dict(enumerate(self._resolutions))
        ticks = [(high << 32 | low) * SECOND // resolutions.get(face, SECOND) % 2**62 for face, high, low in stamps]
        return np.array(ticks, np.int64)

    def resolution(self, options: bytes) -> int:
        """Ticks a second."""
        place = 0
        while place + 5 <= len(options):
            code, size, power = struct.unpack_from(f"{self._order}HHB", options, place)
            if code == RESOLUTION:
                return int(2 ** (power & 0x7F) if power & 0x80 else 10**power)
            place += 4 + -(-size // 4) * 4
        return SECOND
