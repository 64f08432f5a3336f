"""Nexmon's packets as tcpdump and Wireshark save them: pcap and pcapng, in any byte order and over any link layer."""

import re
import struct
from dataclasses import replace

import numpy as np

from hushwave_client.capture.clock import SECOND
from hushwave_client.capture.formats import nexmon
from hushwave_client.capture.raw import Parsed, Parser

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
MAX_LINK_HEADERS = 128
MAX_BLOCK = 2**19
LONGEST_HEADER = 28

Block = tuple[int, int, int, int]
"""Its size, then its packet's start, end and microseconds. The packet is empty in a block that holds none."""


def recognise(head: bytes) -> Parser | None:
    if head[:4] in CLASSIC:
        return Pcap().parse
    return Pcapng().parse if head[:4] == SECTION else None


class Pcap:
    def __init__(self) -> None:
        self._header = struct.Struct("<4I")
        self._ticks = SECOND

    def block(self, data: bytes, place: int) -> Block | None:
        """None where no block can start."""
        if form := CLASSIC.get(data[place : place + 4]):
            self._header, self._ticks = struct.Struct(f"{form[0]}4I"), form[1]
            return 24, 0, 0, 0
        seconds, ticks, captured, sent = self._header.unpack_from(data, place)
        if not (0 < captured <= sent <= MAX_BLOCK and ticks <= self._ticks):
            return None
        return 16 + captured, place + 16, place + 16 + captured, seconds * SECOND + ticks * SECOND // self._ticks

    def parse(self, data: bytes) -> Parsed:
        spans, place, skipped, last = list[tuple[int, int, int]](), 0, 0, 0
        while place + LONGEST_HEADER <= len(data):
            if not (block := self.block(data, place)):
                if (resumed := self.next_packet(data, last)) is None:
                    break
                if spans and resumed < spans[-1][0] + spans[-1][1]:
                    spans.pop()  # it was cut, and the next packet follows at once
                last, place, skipped = resumed, resumed, skipped + 1
                continue
            size, start, end, clock = block
            if place + size > len(data):
                break
            if match := UDP_TO_NEXMON.search(data, start, min(end, start + MAX_LINK_HEADERS)):
                spans.append((match.end() - 2, end - match.end() + 2, clock % 2**62))
            last, place = place, place + size
        parsed = nexmon.parse_spans(data, *np.array(spans, np.int64).reshape(-1, 3).T)
        hint = parsed.hint or ("" if spans else "it has no UDP packet to Nexmon's port 5500")
        return replace(parsed, used=place, skipped=skipped + parsed.skipped, hint=hint)

    def next_packet(self, data: bytes, after: int) -> int | None:
        """After damage: the start of the next block that holds one of Nexmon's packets from end to end."""
        for match in UDP_TO_NEXMON.finditer(data, after + 1):
            end = match.start() - 2 + int.from_bytes(match[0][2:4])
            for place in range(match.start() - 36, max(after, match.start() - MAX_LINK_HEADERS), -1):
                if (block := self.block(data, place)) and 0 <= block[2] - end <= 4:
                    return place
        return None


class Pcapng(Pcap):
    def __init__(self) -> None:
        self._order = "<"
        self._resolutions: list[int] = []

    def block(self, data: bytes, place: int) -> Block | None:
        if data[place : place + 4] == SECTION:
            self._order, self._resolutions = ">" if data[place + 8] == 0x1A else "<", []
        kind, size, interface, high, low, captured = struct.unpack_from(f"{self._order}6I", data, place)
        arrived = place + size <= len(data)
        if not 12 <= size <= MAX_BLOCK or (
            arrived and data[place + size - 4 : place + size] != data[place + 4 : place + 8]
        ):
            return None
        if kind == INTERFACE and arrived:
            self._resolutions.append(self.resolution(data[place + 16 : place + size - 4]))
        if kind != PACKET or interface >= len(self._resolutions) or captured > size - 32:
            return size, 0, 0, 0
        return size, place + 28, place + 28 + captured, (high << 32 | low) * SECOND // self._resolutions[interface]

    def resolution(self, options: bytes) -> int:
        """Ticks a second."""
        place = 0
        while place + 5 <= len(options):
            code, size, power = struct.unpack_from(f"{self._order}HHB", options, place)
            if code == RESOLUTION:
                return int(2 ** (power & 0x7F) if power & 0x80 else 10**power)
            place += 4 + -(-size // 4) * 4
        return SECOND
