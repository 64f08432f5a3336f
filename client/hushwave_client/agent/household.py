"""The running home: a monitor for each room, kept in line with the settings while commands change them."""

import asyncio
import logging
from collections.abc import Callable, Collection, Mapping

from hushwave_client.agent.connection import broker_status, home_assistant_status
from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.agent.receiver import Receiver
from hushwave_client.agent.visit_log import VisitLog
from hushwave_client.capture.live.sources import Silence
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.recognition.visits import Visit
from hushwave_client.storage.folder import FOLLOW_SECONDS, Home
from hushwave_client.storage.identities import RoomKeys, resident_ids, room_keys
from hushwave_client.storage.rooms import room_names, sources_of
from hushwave_common.errors import HushwaveError, explained

RETRY_SECONDS = 5
ALONE = "This home works alone."

log = logging.getLogger(__name__)


class Household:
    def __init__(self, home: Home, only: str | None = None) -> None:
        """A command that needs one room's radio names that room as `only`."""
        self.home, self._only = home, only
        self.monitors: dict[str, RoomMonitor] = {}
        self.room_keys = RoomKeys()
        """As they were when the monitors got their names, which a rename reaches a moment after the store."""
        self.visits = VisitLog(home, self.monitors)
        self.away: frozenset[str] = frozenset()
        self.listeners: list[Callable[[], None]] = []
        """Called when a room's verdict, visit or trouble changes."""
        self.link = ALONE
        """The state of the stream to the coordinator, as a sentence."""
        self.link_state = "off"
        """Or "connecting", "connected", "failed" or "revoked"."""
        self.broker, self.home_assistant = broker_status(home), home_assistant_status(home)
        self.trouble = ""
        self._residents: Mapping[str, str] = {}
        self._tasks: dict[str, list[asyncio.Task[None]]] = {}
        self._turn = asyncio.Lock()

    def scenes(self) -> list[Scene]:
        return [monitor.scene() for monitor in self.monitors.values()]

    def set_away(self, names: Collection[str]) -> None:
        """All the residents whose phones are away. They become less probable, and are named as before."""
        if self.away != frozenset(names):
            self.away = frozenset(names)
            for monitor in self.monitors.values():
                monitor.away = self.away
            self._changed()

    def last_seen(self, name: str, *, shared: bool = False) -> tuple[RoomMonitor, Visit] | None:
        found = [
            (monitor, visit)
            for monitor in self.monitors.values()
            if (visit := monitor.history.last(name, shared=shared))
        ]
        return max(found, key=lambda pair: _recency(*pair), default=None)

    async def run(self) -> None:
        keeping = asyncio.create_task(self._keep_visits())
        try:
            while True:
                try:
                    await self.catch_up()
                    self.trouble = ""
                except (HushwaveError, OSError) as error:
                    if explained(error).plain != self.trouble:
                        log.error("%s The rooms go on as they were.", error)
                    self.trouble = explained(error).plain
                await asyncio.sleep(FOLLOW_SECONDS)
        finally:
            keeping.cancel()
            await self._stop(list(self.monitors))

    async def catch_up(self) -> None:
        """With what has changed on disk."""
        async with self._turn:
            self._follow_residents()
            await self._follow_settings()

    async def _keep_visits(self) -> None:
        """Apart from following the settings, which must not wait while a gallery is fitted."""
        while True:
            try:
                await self.visits.catch_up()
            except (HushwaveError, OSError) as error:
                log.warning("A visit was not kept yet. %s", error)
                await asyncio.sleep(RETRY_SECONDS)
            except Exception:
                log.exception("A visit was not kept yet.")
                await asyncio.sleep(RETRY_SECONDS)
            await asyncio.sleep(FOLLOW_SECONDS)

    def _follow_residents(self) -> None:
        before, self._residents = self._residents, resident_ids(self.home.store)
        names = {id_: name for name, id_ in self._residents.items()}
        if changes := {name: names.get(id_) for name, id_ in before.items() if names.get(id_) != name}:
            for monitor in self.monitors.values():
                monitor.rename(changes)
            self.set_away([new for name in self.away if (new := changes.get(name, name))])
        if before != self._residents:
            self._changed()

    async def _follow_settings(self) -> None:
        wanted, keys = self._wanted()
        current = {name: monitor.sources for name, monitor in self.monitors.items()}
        if current and (wanted, keys) != (current, self.room_keys):
            wanted, keys = await asyncio.to_thread(self._wanted_once_settled)
        if outdated := [name for name, monitor in self.monitors.items() if wanted.get(name) != monitor.sources]:
            await self._stop(outdated)
            self._changed()
        self.room_keys = keys
        for name, sources in wanted.items():
            if name not in self.monitors:
                monitor = self.monitors[name] = RoomMonitor(self.home, name, sources, self._changed)
                monitor.away = self.away
                self._tasks[name] = [
                    asyncio.create_task(self._keep_listening(monitor, each)) for each in monitor.receivers
                ]
                self._changed()

    def _wanted(self) -> tuple[dict[str, list[str]], RoomKeys]:
        names = [self._only] if self._only else room_names(self.home)
        return {name: sources_of(self.home, name) for name in names}, room_keys(self.home.store)

    def _wanted_once_settled(self) -> tuple[dict[str, list[str]], RoomKeys]:
        """A rename changes the settings and then the store. In between, the room would pass for another."""
        with self.home.settings_file.locked():
            return self._wanted()

    async def _keep_listening(self, monitor: RoomMonitor, receiver: Receiver) -> None:
        """A fault in one receiver must not stop the others."""
        while True:
            try:
                await monitor.run(receiver)
            except Exception:
                log.exception("%s: the receiver failed, and starts again.", monitor.name)
                monitor.hear(Silence("The receiver failed, and starts again. See the agent's log."), receiver)
            await asyncio.sleep(RETRY_SECONDS)

    async def _stop(self, names: list[str]) -> None:
        """The rooms stay listed until their radios are let go, so that no answer misses one that is being replaced."""
        for name in names:
            for task in self._tasks.pop(name, []):
                task.cancel()
                await asyncio.wait([task])
        for name in names:
            self.monitors.pop(name, None)

    def _changed(self) -> None:
        for listener in self.listeners:
            listener()


def _recency(monitor: RoomMonitor, visit: Visit) -> tuple[bool, float]:
    """Of two rooms that both name someone now, the one entered last wins, and goes on winning."""
    here = visit is monitor.tracker.visit
    return here, visit.began if here else visit.latest
