"""Micro-ESPectre's UDP packets: the letters "SC", a header that differs by version, and an ESP32's values."""

from collections.abc import Sequence

import numpy as np

from hushwave_client.capture.formats import esp32_tones, framing
from hushwave_client.capture.raw import NOMINAL_LEVEL, Parsed, RawPackets

MAGIC = b"SC"
_COUNT_BY_HEADER_SIZE = {7: slice(5, 7), 6: slice(4, 6), 4: slice(2, 3)}
"""Where each header gives the number of tones. No header names its version, but only one accounts for the length."""
_FEWEST_TONES = 52


def _values(packet: bytes) -> bytes:
    """The pairs of values, or nothing if this is not a whole packet."""
    for size, count in _COUNT_BY_HEADER_SIZE.items():
        tones = int.from_bytes(packet[count], "little")
        if packet.startswith(MAGIC) and tones >= _FEWEST_TONES and len(packet) == size + 2 * tones:
            return packet[size:]
    return b""


def parse_payloads(packets: Sequence[bytes], clock: Sequence[int]) -> Parsed:
    """The whole ones among them. They name no transmitter and no signal strength, and the clock is that of arrival."""
    payloads = [_values(packet) for packet in packets]
    whole = [values for values in payloads if values]
    batches = []
    for places, size in framing.alike(np.array([len(values) for values in whole])):
        rows = np.frombuffer(b"".join(whole[place] for place in places), np.int8).reshape(-1, size)
        batches += esp32_tones.decode(rows, places, sender="")
    arrived = [time for time, values in zip(clock, payloads, strict=True) if values]
    return Parsed(RawPackets.of("esp32", arrived, NOMINAL_LEVEL, batches), 0, len(packets) - len(whole))
