"""The real page on a household in this process, whose room is fed simulated slices as fast as a test wants."""

import asyncio
import threading
from collections import Counter
from contextlib import contextmanager
from dataclasses import replace
from itertools import count
from math import inf

from hushwave_client.agent.home_assistant.following import follow_people
from hushwave_client.agent.household import Household
from hushwave_client.agent.link import Link
from hushwave_client.agent.mqtt.announcer import announce
from hushwave_client.agent.page.client import ask, page_url
from hushwave_client.agent.page.server import serve_page
from hushwave_client.capture.live.sources import Silence
from hushwave_client.presence.detector import SLICE_SECONDS
from hushwave_client.presence.recordings import slices
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.visits import WALK_SECONDS, Visit
from tests.home.simulated import ROOM
from tests.household.running import until

SOURCE = "serial:/staged"
GONE = Silence("There is no serial port. Plug the board in.", connected=False)


class Staged(Household):
    """Its signal runs in real time, unless it is hurried."""

    def __init__(self, home):
        super().__init__(home)
        self.plugged, self.pupil, self.last_pass = True, None, inf
        """The pupil does as the guide says, up to that pass."""
        self._visits, self._seconds, self._hurry_until = [], 0.0, 0.0

    def enter(self, who):
        self._visits = [Visit(Body.of(who), self._seconds + 0.5, take=-1 - round(self._seconds))]

    def leave(self):
        self._visits = [
            replace(each, leaves=min(each.leaves, self._seconds + 2 * WALK_SECONDS)) for each in self._visits
        ]

    def wait(self, seconds):
        """Of signal."""
        self._hurry_until = self._seconds + seconds
        until(lambda: self._seconds >= self._hurry_until, "the signal")

    def stay(self, who):
        self.wait(6)
        self.enter(who)
        self.wait(14)

    def visit(self, who):
        self.stay(who)
        self.leave()
        self.wait(12)

    async def _keep_listening(self, monitor, receiver):
        if receiver.source != SOURCE:
            return await super()._keep_listening(monitor, receiver)
        for heard in slices(self._pieces()):
            if self.plugged:
                receiver.vitals.note_window(heard, SLICE_SECONDS, Counter())
            else:
                receiver.vitals.note_silence(GONE.reason)
            monitor.hear(heard if self.plugged else GONE, receiver)
            hurried = await self._follow_guide() or self._seconds < self._hurry_until
            await asyncio.sleep(0.001 if hurried else SLICE_SECONDS)
        return None

    def _pieces(self):
        for _ in count():
            packets = ROOM.packets(self._visits, 1.0, self._seconds)
            self._seconds += 1
            yield replace(packets, time=packets.time - packets.time[0])

    async def _follow_guide(self):
        """Whether there is one to follow."""
        guide = self.pupil and (await asyncio.to_thread(ask, self.home, "guide"))["guide"]
        if not guide or guide["state"] not in ("waiting", "recording"):
            return False
        inside = any(each.leaves == inf for each in self._visits)
        if guide["activity"] and not inside and guide["passes"] < self.last_pass:
            self.enter(self.pupil)
        elif not guide["activity"]:
            self.leave()
        return guide["passes"] < self.last_pass


async def _federate(household):
    while True:
        if household.home.credentials():
            await Link(household).run()
        await asyncio.sleep(0.1)


@contextmanager
def staged(home, port=0):
    home.change_setting("page", "port", to=port)
    home.change_setting("page", "search_on", to="127.0.0.1")
    household, stop = Staged(home), threading.Event()

    async def serve():
        parts = Household.run, serve_page, announce, follow_people, _federate
        tasks = {asyncio.create_task(part(household)) for part in parts}
        await asyncio.to_thread(stop.wait)
        while tasks:
            for task in tasks:
                task.cancel()
            _, tasks = await asyncio.wait(tasks, timeout=1)

    (thread := threading.Thread(target=asyncio.run, args=(serve(),))).start()
    try:
        until(lambda: page_url(home), "the page")
        yield household
    finally:
        stop.set()
        thread.join()
