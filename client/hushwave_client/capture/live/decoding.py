"""From what arrived to raw records, by the parsers that read files."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Literal, Protocol

import numpy as np

from hushwave_client.capture.clock import SECOND
from hushwave_client.capture.feed import Feed, UnknownFormat
from hushwave_client.capture.formats import rfid
from hushwave_client.capture.live.inbox import Arrival
from hushwave_client.capture.raw import Parsed, Raw
from hushwave_common.errors import HushwaveError

TAG_HEADER = b"time_us,epc,antenna,rssi_dbm,phase_rad,doppler_hz,channel\n"


class Decoder(Protocol):
    hint: str
    """What the parser last found wrong, where it can tell."""

    def rejoin(self, heading: bytes) -> None:
        """What comes next does not continue what came before. The heading's own records are old."""

    def decode(self, arrivals: Sequence[Arrival]) -> tuple[Raw | None, int]:
        """The records that these complete, and how many were damaged."""


class ByteStream:
    """Records that are cut into pieces anywhere."""

    def __init__(self, known_format: Literal["esp32"] | None = None) -> None:
        self._feed = Feed(known_format)
        self._old = 0
        self.hint = ""

    def rejoin(self, heading: bytes) -> None:
        if self._feed.format:
            self._feed.finish()
        else:
            self._feed = Feed()
        self._feed.take(heading)
        self._old = 0 if self._feed.format else _count_records(heading)  # too few bytes to parse, so they come later

    def decode(self, arrivals: Sequence[Arrival]) -> tuple[Raw | None, int]:
        before = self._feed.skipped
        try:
            raw = self._feed.take(b"".join(arrival.data for arrival in arrivals))
        except HushwaveError:
            self._feed = Feed("esp32" if self._feed.format == "esp32" else None)  # lets go of the bytes at fault
            raise
        self.hint = self._feed.hint
        if raw and self._old:
            raw, self._old = raw.select(np.arange(len(raw)) >= self._old), max(0, self._old - len(raw))
        return raw, self._feed.skipped - before


def _count_records(data: bytes) -> int:
    feed = Feed()
    with suppress(UnknownFormat):
        feed.take(data)
        feed.finish()
    return feed.records


class Messages:
    """Records that arrive one at a time."""

    def __init__(self, parse: Callable[[Sequence[bytes], Sequence[int]], Parsed]) -> None:
        self._parse = parse
        self.hint = ""

    def rejoin(self, heading: bytes) -> None:
        pass

    def decode(self, arrivals: Sequence[Arrival]) -> tuple[Raw | None, int]:
        parsed = self._parse([one.data for one in arrivals], [int(one.time * SECOND) for one in arrivals])
        self.hint = parsed.hint
        return parsed.raw, parsed.skipped


def parse_tag_rows(rows: Sequence[bytes], _: Sequence[int]) -> Parsed:
    return rfid.Log().parse(b"".join([TAG_HEADER, *rows]))
