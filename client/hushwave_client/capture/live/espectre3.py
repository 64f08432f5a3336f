"""The frames of ESPectre 3's stream: a 60-byte prefix, a 64-byte header, and 64 tones with the centre in the middle."""

import re
from collections.abc import Sequence

import numpy as np

from hushwave_client.capture.formats import esp32_tones, framing
from hushwave_client.capture.live.inbox import Arrival
from hushwave_client.capture.live.ordering import Reorderer
from hushwave_client.capture.raw import NOISE_DBM, Indices, Raw, RawPackets

_MAGIC = re.compile(rb"ESPR[\x01\x02].<\0", re.DOTALL)
"""With the protocol's version, any version of record, and the prefix's length."""
_HEADER = framing.header_type(
    124,
    version=(5, "u1"),
    counter=(24, "<u8"),
    length=(32, "<u2"),
    magic=(60, "<u2"),
    size=(72, "<u2"),
    clock=(82, "<u8"),
    channel=(102, "u1"),
    rssi=(103, "i1"),
    field=(122, "u1"),
    width=(123, "u1"),
)
_VERSION, _VALUES = 8, 128
_EXPECTED = {"version": _VERSION, "length": 64 + _VALUES, "magic": 0x4353, "size": _VALUES}
_FRAME = _HEADER.itemsize + _VALUES
_LATEST_CLOCK = 2**60
_FIRST_TONE, _SECOND_TONE = slice(66, 68), slice(68, 70)
"""Above the centre."""


class Frames:
    """A `Decoder` that holds at most one unfinished frame. Its heading is the transmitter, which no frame names."""

    def __init__(self) -> None:
        self.rejoin(b"")

    def rejoin(self, heading: bytes) -> None:
        self.hint = ""
        self._transmitter, self._rest = heading.decode(), b""
        self._reorderer = Reorderer()

    def decode(self, arrivals: Sequence[Arrival]) -> tuple[Raw | None, int]:
        data = b"".join([self._rest, *(arrival.data for arrival in arrivals)])
        starts = np.array([match.start() for match in _MAGIC.finditer(data)], np.intp)
        starts = starts[starts + _HEADER.itemsize <= len(data)]
        head = framing.headers(data, starts, _HEADER)
        sound = head["clock"] < _LATEST_CLOCK
        for name, value in _EXPECTED.items():
            sound &= head[name] == value
        if len(head):
            version, size = head["version"][0], head["size"][0]
            self.hint = "" if sound.any() else f"its records have version {version} and {size} bytes of signal"
        whole, used, damaged = framing.whole_records(len(data), starts[sound], np.full(sound.sum(), _FRAME))
        self._rest = data[used:][-_FRAME:]
        counters = framing.headers(data, whole, _HEADER)["counter"]
        return _packets(data, whole[self._reorderer.order(counters.tolist())], self._transmitter), damaged


def _packets(data: bytes, starts: Indices, transmitter: str) -> RawPackets:
    head = framing.headers(data, starts, _HEADER)
    values = framing.slices(data, starts + _HEADER.itemsize, _VALUES).view(np.int8)
    blanked = ~values[:, _FIRST_TONE].any(axis=1)  # by the board, where its chip puts junk there
    values[blanked, _FIRST_TONE] = values[blanked, _SECOND_TONE]
    batches = []
    for places, channel, field, width in framing.alike(head["channel"], head["field"], head["width"]):
        batches += esp32_tones.decode(values[places], places, transmitter, channel, f"field {field}, width {width}")
    return RawPackets.of("esp32", head["clock"], head["rssi"].astype(np.float32) - NOISE_DBM, batches)
