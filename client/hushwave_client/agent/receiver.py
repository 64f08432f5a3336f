"""One of a room's radios, with its own health and its own idea of whether someone is there."""

import logging
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing

from hushwave_client.capture.live.sources import Silence, Vitals, listen, parse_source
from hushwave_client.capture.recording import Recording
from hushwave_client.presence.detector import SLICE_SECONDS, Detector
from hushwave_common.errors import HushwaveError

STALE_SECONDS = 10.0
"""Without signal, after which what a receiver last saw counts for nothing."""

log = logging.getLogger(__name__)


class Receiver:
    def __init__(self, room: str, source: str) -> None:
        self.room, self.source = room, source
        self.vitals, self.detector = Vitals(), Detector()
        self.trouble = "The radio is being opened."
        """Why there is no signal, as a sentence. Empty when there is."""
        self.heard = time.monotonic()

    @property
    def live(self) -> bool:
        return not self.trouble and time.monotonic() - self.heard < STALE_SECONDS

    async def signal(self) -> AsyncGenerator[Recording | Silence]:
        """Slice after slice. It ends only for a source that is written wrongly."""
        try:
            source = parse_source(self.source)
        except HushwaveError as error:
            yield Silence(str(error), connected=False)
            return
        async with aclosing(listen(source, lambda _: SLICE_SECONDS, self.vitals, stride=1)) as slices:
            async for heard in slices:
                yield heard

    def hear(self, heard: Recording | Silence, *, hint: bool) -> None:
        if isinstance(heard, Silence):
            if heard.reason != self.trouble:
                log.info("%s: %s", self.room, HushwaveError(heard.reason, detail=heard.detail))
            self.trouble = heard.reason
            return
        if self.trouble and time.monotonic() - self.heard > STALE_SECONDS:
            self.detector = Detector()
        elif self.trouble:
            self.detector.interrupt()
        self.trouble, self.heard = "", time.monotonic()
        self.detector.hear(heard, hint=hint)
