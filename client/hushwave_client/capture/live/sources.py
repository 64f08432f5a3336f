"""Listening to a room's radio, whichever kind it is."""

import time
from collections.abc import AsyncGenerator, Callable
from contextlib import aclosing

from hushwave_client.capture.live.discovery import suggest_sources
from hushwave_client.capture.live.health import Health, Vitals
from hushwave_client.capture.live.listening import hear
from hushwave_client.capture.live.replay import replay
from hushwave_client.capture.live.setting import Source, parse_source
from hushwave_client.capture.live.windows import Cutter, Silence
from hushwave_client.capture.recording import Radio, Recording
from hushwave_common.errors import HushwaveError

__all__ = ["Health", "Silence", "Source", "Vitals", "capture", "listen", "parse_source", "suggest_sources"]

PATIENCE = 8
"""Seconds of silence after which a capture fails. A board may restart when its port is opened."""
LONGEST_CAPTURE = 600


async def listen(
    source: Source, window_seconds: Callable[[Radio], float], vitals: Vitals | None = None, stride: float = 0.5
) -> AsyncGenerator[Recording | Silence]:
    """The latest window after each `stride` of a window, or a `Silence` each second while there is none.

    A window of under a second may be thin or empty, if the seconds around it are not.

    It never ends, and never raises for trouble with the radio. No window spans a silence, and a caller that falls
    behind skips ahead. Close it, as with `contextlib.aclosing`, to free the port.
    """
    vitals = vitals or Vitals()
    cutter = Cutter(window_seconds, vitals, source.transmitter, stride)
    last_told = None  # when, if the last thing given was a silence
    async with aclosing((replay if source.kind == "replay" else hear)(source, cutter, vitals)) as events:
        async for heard in events:
            if isinstance(heard, Silence):
                vitals.note_silence(heard.reason, heard.detail)
                if last_told and time.monotonic() - last_told < 0.9:
                    continue
            last_told = time.monotonic() if isinstance(heard, Silence) else None
            yield heard


async def capture(source: Source, seconds: float) -> Recording:
    """The next unbroken stretch of this length. A replay that is shorter gives what it has."""
    if not 0 < seconds <= LONGEST_CAPTURE:
        raise HushwaveError(f"A capture cannot last {seconds:g} seconds. Choose up to {LONGEST_CAPTURE}.")
    silences = 0
    async with aclosing(listen(source, lambda _: seconds)) as events:
        while isinstance(heard := await anext(events), Silence):
            silences += 1
            if silences >= PATIENCE or not heard.connected:
                raise HushwaveError(heard.reason, detail=heard.detail)
    return heard
