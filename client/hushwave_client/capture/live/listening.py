"""A radio, heard as it happens."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from functools import partial
from itertools import groupby

from hushwave_client.capture.formats import nexmon
from hushwave_client.capture.live import datagrams, espectre, streams
from hushwave_client.capture.live.decoding import ByteStream, Decoder, Messages, parse_tag_rows
from hushwave_client.capture.live.health import Vitals
from hushwave_client.capture.live.inbox import FRESH_SECONDS, LATE_SECONDS, Arrival, Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_client.capture.live.windows import LONGEST_GAP, STARVED, Cutter, Silence
from hushwave_client.capture.recording import Recording
from hushwave_common.errors import HushwaveError

_TICK = 0.1
"""Waiting is counted in these, so that time in which the event loop was busy is not held against the radio."""
_IF_NOTHING = {
    "serial": "Check that the board runs a CSI firmware, and that its transmitter or router is on.",
    "espectre": "Check that the board is streaming to this machine, and that no firewall is in the way.",
    "nexmon": "Check that the extractor is set up with nexutil, and that there is traffic on its channel.",
    "llrp": "Check that an antenna is connected and that tags are in front of it.",
    "log": "Check that the program which writes it is running, and that it flushes at least once a second.",
}
_IF_UNREADABLE = {
    "serial": "Check that the board runs a CSI firmware and has found its network, and try ?baud=115200 or 2000000.",
    "espectre": "Run Micro-ESPectre's streamer in a version that docs/radios.md lists.",
    "nexmon": "Check that nexmon_csi sends them, on a chip that docs/formats.md lists.",
    "llrp": "Check that the reader reports signal strength.",
    "log": "Check with hushwave inspect that it is a capture.",
}


async def hear(source: Source, cutter: Cutter, vitals: Vitals) -> AsyncGenerator[Recording | Silence]:
    connect, decoder = _equipment(source)
    inbox = Inbox(source.text, partial(connect, source))
    ear = _Ear(source, inbox, decoder, cutter, vitals)
    try:
        while True:
            await asyncio.sleep(_TICK)
            arrivals = inbox.take()
            events = ear.tick(arrivals)
            for heard in events:
                if isinstance(heard, Silence) or _still_news(arrivals, newest=heard is events[-1]):
                    yield heard
    finally:
        inbox.closed.set()
        await asyncio.to_thread(inbox.close)


def _still_news(arrivals: list[Arrival], newest: bool) -> bool:
    if newest:
        return time.monotonic() - arrivals[-1].time < FRESH_SECONDS
    return time.monotonic() - arrivals[0].time < LATE_SECONDS


def _equipment(source: Source) -> tuple[Callable[[Source, Inbox], None], Decoder]:
    match source.kind:
        case "serial":
            return streams.read_serial, ByteStream("esp32")
        case "log":
            return streams.follow_log, ByteStream()
        case "espectre":
            return datagrams.receive_datagrams, Messages(espectre.parse_payloads)
        case "nexmon":
            return datagrams.receive_datagrams, Messages(nexmon.parse_payloads)
    return _read_tags, Messages(parse_tag_rows)


def _read_tags(source: Source, inbox: Inbox) -> None:
    from hushwave_client.capture.live.llrp import read_tags  # slow to load, and few homes need it

    read_tags(source, inbox)


class _Ear:
    """Turns each tick's arrivals into windows, and their absence into a reason."""

    def __init__(self, source: Source, inbox: Inbox, decoder: Decoder, cutter: Cutter, vitals: Vitals) -> None:
        self._source, self._inbox, self._decoder, self._cutter, self._vitals = source, inbox, decoder, cutter, vitals
        self._stretch = -1
        self._without_records = self._without_windows = 0
        self._unreadable = self._fault = ""

    def tick(self, arrivals: list[Arrival]) -> list[Recording | Silence]:
        self._without_records += 1
        self._without_windows += 1
        events: list[Recording | Silence] = []
        for stretch, together in groupby(arrivals, lambda arrival: arrival.stretch):
            try:
                events += self._follow(stretch, list(together))
            except HushwaveError as error:
                self._stretch, self._fault = -1, f"{self._source}: {error}"
        if events:
            self._without_windows = 0
        elif self._without_records >= LONGEST_GAP / _TICK:
            events = [self._give_up(self._why())]
        elif self._without_windows > (2 * self._cutter.window + 3) / _TICK:  # records trickle in, on a slow clock
            events = [self._give_up(STARVED)]
        return events

    def _follow(self, stretch: int, arrivals: list[Arrival]) -> list[Recording | Silence]:
        if stretch != self._stretch:
            self._stretch = stretch
            self._cutter.restart()
            self._decoder.rejoin(self._inbox.heading)
        raw, damaged = self._decoder.decode(arrivals)
        self._vitals.note_records(len(raw or ()), damaged)
        if not raw:
            hint = f" ({self._decoder.hint})" if self._decoder.hint else ""
            self._unreadable = f"{self._source} sends no whole packets{hint}. {_IF_UNREADABLE[self._source.kind]}"
            return []
        self._without_records, self._unreadable, self._fault = 0, "", ""
        return list(self._cutter.cut(raw))

    def _why(self) -> Silence:
        if trouble := self._inbox.trouble:
            return Silence(trouble, connected=False)
        nothing = f"Nothing arrives from {self._source}. {_IF_NOTHING[self._source.kind]}"
        return Silence(self._fault or self._unreadable or nothing)

    def _give_up(self, silence: Silence) -> Silence:
        self._cutter.restart()
        self._without_records, self._without_windows, self._unreadable = 0, 0, ""
        return silence
