"""A recording, played as if it came from a radio."""

import asyncio
import math
import time
from collections.abc import AsyncGenerator, Iterator
from pathlib import Path

from hushwave_client.capture.files import ReadStats, raw_pieces
from hushwave_client.capture.live.health import Vitals
from hushwave_client.capture.live.inbox import LATE_SECONDS
from hushwave_client.capture.live.setting import Source
from hushwave_client.capture.live.windows import Cutter, Silence
from hushwave_client.capture.raw import Raw
from hushwave_client.capture.recording import Recording
from hushwave_common.errors import HushwaveError


async def replay(source: Source, cutter: Cutter, vitals: Vitals) -> AsyncGenerator[Recording | Silence]:
    began, trouble = time.monotonic(), None
    while True:
        try:
            async for heard in _play_once(source, cutter, vitals):
                early = began + cutter.position / source.speed - time.monotonic()
                await asyncio.sleep(max(early, 0))
                if math.isinf(source.speed) or early > -LATE_SECONDS or isinstance(heard, Silence):
                    yield heard
        except HushwaveError as error:
            trouble = f"{source.place}: {error}"
        except OSError:
            trouble = f"{source.place} cannot be replayed. Check the path, and who may read it."
        if trouble:
            yield Silence(trouble, connected=False)
            await asyncio.sleep(1)
            began, trouble = time.monotonic() - cutter.position / source.speed, None
        elif not source.loop:
            break
    while True:
        yield Silence(f"The replay of {source.place} has ended. Add ?loop=yes to repeat it.", connected=False)
        await asyncio.sleep(1)


async def _play_once(source: Source, cutter: Cutter, vitals: Vitals) -> AsyncGenerator[Recording | Silence]:
    cutter.restart()
    stats = ReadStats()
    pieces = _pieces(source, stats)
    while raw := await asyncio.to_thread(next, pieces, None):
        vitals.note_records(stats.records, stats.skipped)
        for heard in cutter.cut(raw):
            yield heard
    for heard in cutter.finish():
        yield heard


def _pieces(source: Source, stats: ReadStats) -> Iterator[Raw]:
    with Path(source.place).open("rb") as file:
        yield from filter(len, raw_pieces(file, source.options, stats))
    if not stats.records:
        raise HushwaveError("It holds no records. Record again.")
