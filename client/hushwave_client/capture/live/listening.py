"""A radio, heard as it happens."""

import asyncio
import time
from collections.abc import AsyncGenerator, Callable
from functools import partial
from itertools import groupby

from hushwave_client.capture.formats import nexmon
from hushwave_client.capture.live import datagrams, espectre, espectre3, ruview, streams
from hushwave_client.capture.live.decoding import ByteStream, Decoder, Messages, parse_tag_rows
from hushwave_client.capture.live.health import Vitals
from hushwave_client.capture.live.inbox import FRESH_SECONDS, GATHER_SECONDS, LATE_SECONDS, Arrival, Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_client.capture.live.windows import LONGEST_GAP, STARVED, Cutter, Silence
from hushwave_client.capture.recording import Recording
from hushwave_common import extras
from hushwave_common.errors import HushwaveError

_SHORTEST_PAUSE, _LONGEST_PAUSE = 0.1, 0.55
"""Between two looks at the inbox. A small parse costs nearly as much as a large one, so it is one for each window."""
_UNREADABLE_SECONDS = 3.0
"""For this long after bytes without a record, they are the reason for a silence."""
_IF_NOTHING = {
    "serial": (
        "Check that the board runs a CSI firmware and that its transmitter or router is on, restart the board if the "
        "router was off, and add ?radar=yes for esp-csi's radar firmware."
    ),
    "espectre3": "Check that the board is on and in range of its router.",
    "ruview": "Check that the node is on and has this machine as its target, and that no firewall is in the way.",
    "espectre": "Check that the board is streaming to this machine, and that no firewall is in the way.",
    "nexmon": "Check that the extractor is set up with nexutil, and that there is traffic on its channel.",
    "llrp": "Check that an antenna is connected and that tags are in front of it.",
    "log": "Check that the program which writes it is running, and that it flushes at least once a second.",
}
_IF_UNREADABLE = {
    "serial": "Check that the board runs a CSI firmware and has found its network, and try ?baud=115200 or ?radar=yes.",
    "espectre3": "Run ESPectre in a version that docs/radios.md lists.",
    "ruview": "Check the node's number and firmware, and switch 802.11b off in the router: its packets give no signal.",
    "espectre": "Run Micro-ESPectre's streamer in a version that docs/radios.md lists, or ESPectre 3 as espectre3://.",
    "nexmon": "Check that nexmon_csi sends them, on a chip that docs/formats.md lists.",
    "llrp": "Check that the reader reports signal strength.",
    "log": "Check that it is a capture in a format that docs/formats.md lists.",
}


async def hear(source: Source, cutter: Cutter, vitals: Vitals) -> AsyncGenerator[Recording | Silence]:
    connect, decoder = _equipment(source)
    inbox = Inbox(source.text, partial(connect, source))
    ear = _Ear(source, inbox, decoder, cutter, vitals)
    try:
        while True:
            due = time.monotonic() + ear.pause
            await asyncio.sleep(ear.pause)
            arrivals = inbox.take()
            events = ear.tick(arrivals, due)
            for heard in events:
                if isinstance(heard, Silence) or _still_news(arrivals, due, newest=heard is events[-1]):
                    yield heard
    finally:
        inbox.closed.set()
        await asyncio.to_thread(inbox.close)


def _still_news(arrivals: list[Arrival], due: float, newest: bool) -> bool:
    if newest:
        return time.monotonic() - arrivals[-1].time < FRESH_SECONDS
    return time.monotonic() - max(due, arrivals[0].time) < LATE_SECONDS


def _equipment(source: Source) -> tuple[Callable[[Source, Inbox], None], Decoder]:
    match source.kind:
        case "serial":
            return streams.read_serial, ByteStream("esp32")
        case "log":
            return streams.follow_log, ByteStream()
        case "espectre3":
            return _read_board, espectre3.Frames()
        case "ruview":
            return datagrams.receive_datagrams, Messages(ruview.Node(source.node).parse)
        case "espectre":
            return datagrams.receive_datagrams, Messages(espectre.parse_payloads)
        case "nexmon":
            return datagrams.receive_datagrams, Messages(nexmon.parse_payloads)
    return _read_tags, Messages(parse_tag_rows)


def _read_board(source: Source, inbox: Inbox) -> None:
    from hushwave_client.capture.live.espectre3_http import read_board  # slow to load

    read_board(source, inbox)


def _read_tags(source: Source, inbox: Inbox) -> None:
    with extras.named():
        from hushwave_client.capture.live.llrp import read_tags

    read_tags(source, inbox)


class _Ear:
    """Turns each tick's arrivals into windows, and their absence into a reason.

    Waiting is counted in pauses, so that time in which the event loop was busy is not held against the radio.
    """

    def __init__(self, source: Source, inbox: Inbox, decoder: Decoder, cutter: Cutter, vitals: Vitals) -> None:
        self._source, self._inbox, self._decoder, self._cutter, self._vitals = source, inbox, decoder, cutter, vitals
        self._stretch = -1
        self.pause = _SHORTEST_PAUSE
        """Until the next tick."""
        self._without_bytes = self._without_records = self._without_windows = 0.0
        self._unreadable = self._fault = ""

    def tick(self, arrivals: list[Arrival], due: float) -> list[Recording | Silence]:
        self._without_bytes = max(0, due - arrivals[-1].time) if arrivals else self._without_bytes + self.pause
        self._without_records += self.pause
        self._without_windows += self.pause
        self.pause = _SHORTEST_PAUSE
        events: list[Recording | Silence] = []
        for stretch, together in groupby(arrivals, lambda arrival: arrival.stretch):
            try:
                events += self._follow(stretch, list(together))
            except HushwaveError as error:
                self._stretch, self._fault = -1, f"{self._source}: {error}"
        if events:
            self._without_windows = 0
        elif self._without_records >= LONGEST_GAP:
            events = [self._give_up(self._why())]
        elif self._without_windows > 2 * self._cutter.window + 3:  # records trickle in, on a slow clock
            events = [self._give_up(STARVED)]
        return events

    def _follow(self, stretch: int, arrivals: list[Arrival]) -> list[Recording | Silence]:
        if stretch != self._stretch:
            self._stretch = stretch
            self._cutter.restart()
            self._decoder.rejoin(arrivals[0].heading)
        raw, damaged = self._decoder.decode(arrivals)
        self._vitals.note_records(len(raw or ()), damaged)
        if not raw:
            hint = f" ({self._decoder.hint})" if self._decoder.hint else ""
            self._unreadable = f"{self._source} sends no whole packets{hint}. {_IF_UNREADABLE[self._source.kind]}"
            return []
        self._without_records, self._unreadable, self._fault = self._without_bytes, "", ""
        events = list(self._cutter.cut(raw))
        self.pause = min(max(self._cutter.missing + GATHER_SECONDS, _SHORTEST_PAUSE), _LONGEST_PAUSE)
        return events

    def _why(self) -> Silence:
        if trouble := self._inbox.trouble:
            return Silence(trouble.plain, connected=False, detail=trouble.detail)
        nothing = f"Nothing arrives from {self._source}. {_IF_NOTHING[self._source.kind]}"
        unreadable = self._unreadable if self._without_bytes < _UNREADABLE_SECONDS else ""
        return Silence(self._fault or unreadable or nothing)

    def _give_up(self, silence: Silence) -> Silence:
        self._cutter.restart()
        self._without_records = self._without_windows = 0
        return silence
