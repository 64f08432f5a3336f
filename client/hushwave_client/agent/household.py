"""The running home: a watch for each room, kept in line with the settings while commands change them."""

import asyncio
import logging
from collections.abc import Callable

from hushwave_client.agent.watch import Watch
from hushwave_client.home.folder import Home
from hushwave_client.home.rooms import room_names, source_of
from hushwave_client.privacy.disclosure import Scene
from hushwave_common.errors import HushwaveError

TICK_SECONDS = 0.2
"""How soon a change made by a command is noticed. Grants and galleries are also read afresh at each use."""
ALONE = "This home works alone."

log = logging.getLogger(__name__)


class Household:
    def __init__(self, home: Home) -> None:
        self.home = home
        self.watches: dict[str, Watch] = {}
        self.listeners: list[Callable[[], None]] = []
        """Called when a room's verdict, visit or trouble changes."""
        self.link = ALONE
        """The state of the stream to the coordinator, as a sentence."""
        self.trouble = ""
        self._tasks: dict[str, asyncio.Task[None]] = {}

    def scenes(self) -> list[Scene]:
        return [watch.scene() for watch in self.watches.values()]

    async def run(self) -> None:
        try:
            while True:
                try:
                    await self._follow_settings()
                    self.trouble = ""
                except HushwaveError as error:
                    if str(error) != self.trouble:
                        log.error("%s The rooms go on as they were.", error)
                    self.trouble = str(error)
                await asyncio.sleep(TICK_SECONDS)
        finally:
            for name in list(self.watches):
                await self._stop(name)

    async def _follow_settings(self) -> None:
        wanted = {name: source_of(self.home, name) for name in room_names(self.home)}
        for name in [name for name, watch in self.watches.items() if wanted.get(name) != watch.source]:
            await self._stop(name)
            self._changed()
        for name, source in wanted.items():
            if name not in self.watches:
                self.watches[name] = Watch(self.home, name, source, self._changed)
                if source:
                    self._tasks[name] = asyncio.create_task(self._keep_watching(self.watches[name]))
                self._changed()

    async def _keep_watching(self, watch: Watch) -> None:
        """A fault in one room must not stop the others."""
        while True:
            try:
                await watch.run()
            except Exception:
                log.exception("%s: the watch failed, and starts again.", watch.name)
                watch.presence.lose_signal()
            await asyncio.sleep(5)

    async def _stop(self, name: str) -> None:
        del self.watches[name]
        if task := self._tasks.pop(name, None):
            task.cancel()
            await asyncio.wait([task])

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()
