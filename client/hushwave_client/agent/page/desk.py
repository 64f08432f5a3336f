"""What is under way on the page. Every browser and command sees the same."""

import asyncio
import time

from hushwave_client.agent.doctor.checks import check_membership
from hushwave_client.agent.doctor.findings import Finding
from hushwave_client.agent.guide import Guide
from hushwave_client.agent.household import Household
from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.capture.live.discovery import Search
from hushwave_client.privacy.grants import Grant
from hushwave_client.storage.names import known_name
from hushwave_common.errors import HushwaveError

MEMBERSHIP_SECONDS = 600


class Desk:
    def __init__(self, household: Household) -> None:
        self.household, self.home = household, household.home
        self.guide: Guide | None = None
        self.search: Search | None = None
        self.offer: Grant | None = None
        """The last that was shown, and so the only one that can be approved."""
        self._membership: dict[object, asyncio.Task[list[Finding]]] = {}

    def monitor(self, room: str) -> RoomMonitor:
        return self.household.monitors[known_name(room, self.household.monitors, "room")]

    def require_no_recording(self) -> None:
        if self.guide and not self.guide.progress.over:
            raise HushwaveError(f"A recording is under way in the room {self.guide.progress.room}. Wait for it to end.")

    async def membership(self) -> list[Finding]:
        """The clock, certificate and coordinator. That takes a call, so it is made again only when the link changes."""
        if (credentials := self.home.credentials()) is None:
            return await asyncio.to_thread(check_membership, self.home)
        state = credentials.der, self.household.link_state, time.time() // MEMBERSHIP_SECONDS
        if state not in self._membership:
            self._membership = {state: asyncio.create_task(asyncio.to_thread(check_membership, self.home))}
        return await asyncio.shield(self._membership[state])
