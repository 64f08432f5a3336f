"""Keeping up with change: which of a room's visits become takes, and taking that back."""

import asyncio
import logging
from typing import Literal

from hushwave_client.recognition.visits import Visit
from hushwave_client.services.enrolling import lesson_id, teach, unteach
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import known_name
from hushwave_client.storage.rooms import Room, rooms
from hushwave_common.errors import HushwaveError

REFRESH_SECONDS = 3600.0
"""The least signal between two refreshes of one resident."""

log = logging.getLogger(__name__)


def claimable(visit: Visit) -> bool:
    """Someone unknown must have been seen to leave, so that a fault of the radio is never taught as a resident."""
    return bool(visit.pool) and (bool(visit.name) or visit.left)


class Lessons:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._refreshed: dict[str, float] = {}
        self._tasks: set[asyncio.Task[None]] = set()
        self._turn = asyncio.Lock()

    def refresh(self, room_name: str, visit: Visit, now: float) -> None:
        """WiPIN's update strategy: a visit that has ended, and that the gallery is sure of, becomes a take."""
        name = visit.name
        if name is None or visit.corrected or now < self._refreshed.get(name, -REFRESH_SECONDS) + REFRESH_SECONDS:
            return
        room, verdict = rooms(self._home).get(room_name), visit.verdict
        if room and name in room.takes and verdict.teaches and not self._home.switches().guest:
            self._refreshed[name] = now
            task = asyncio.create_task(self._refresh(room, visit, name))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)

    async def correct(self, room_name: str, visit: Visit, name: str | None) -> None:
        """Whatever was learned from the visit is undone. With a name, it is then learned as that resident's."""
        async with self._turn:
            if (room := rooms(self._home).get(room_name)) is None:
                raise HushwaveError(f"Nobody is enrolled in the room {room_name}. Enroll there first.")
            if name is not None:
                name = known_name(name, room.takes, f"resident of the room {room.setup.name}")
                self._require_teachable(room, visit)
            if visit.lesson:
                await asyncio.to_thread(unteach, self._home, room.setup.name, visit.lesson)
                visit.lesson = None
            if name is not None:
                await self._teach(room, visit, name, "confirmed")
            visit.corrected, visit.claimed = True, name

    def _require_teachable(self, room: Room, visit: Visit) -> None:
        if self._home.switches().guest:
            raise HushwaveError("Guest mode is on, so visits teach nothing. Turn it off first.")
        if not visit.pool:
            raise HushwaveError("That visit gave too little signal to learn from. Choose another.")
        if not claimable(visit):
            raise HushwaveError("This visit has not been seen to end. Step away until the room shows as empty.")
        if room.judge(visit.windows).kind == "nobody":
            raise HushwaveError("That visit looks like the empty room, so nothing was learned. Choose another.")

    async def _refresh(self, room: Room, visit: Visit, name: str) -> None:
        async with self._turn:
            try:
                if not visit.corrected:
                    await self._teach(room, visit, name, "refreshed")
            except HushwaveError as error:
                log.warning("%s: a visit was not kept. %s", room.setup.name, error)

    async def _teach(self, room: Room, visit: Visit, name: str, origin: Literal["confirmed", "refreshed"]) -> None:
        windows = visit.windows  # as they are now: a visit that goes on gains more
        await asyncio.to_thread(teach, self._home, room.setup, name, windows, origin)
        visit.lesson = lesson_id(windows)
