"""An agent without its page, in a thread of the test, whose room hears just the signal that the test plays."""

import asyncio
import time
from contextlib import contextmanager
from dataclasses import replace
from threading import Thread
from unittest.mock import patch

from hushwave_client.agent.home_assistant.following import follow_people
from hushwave_client.agent.household import Household
from hushwave_client.agent.mqtt.announcer import announce
from hushwave_client.agent.receiver import Receiver
from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.live.sources import Silence
from hushwave_client.presence.recordings import slices
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.visits import WALK_SECONDS, Visit
from tests.home.simulated import ROOM


class Agent:
    def __init__(self, home, loop):
        self.home, self.household, self._loop = home, Household(home), loop
        self._signal, self._now, self._visits, self._tasks = asyncio.Queue(), 0.0, [], []

    def do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    def show(self, who, seconds):
        """Whoever is there walks out, `who` walks in, and that many seconds go by."""
        self._visits = [replace(each, leaves=min(each.leaves, self._now + WALK_SECONDS)) for each in self._visits[-1:]]
        self._visits += [Visit(Body.of(who), self._now)] if who else []
        (log := self.home.folder.with_name("signal.csv")).write_bytes(ROOM.printed(self._visits, seconds, self._now))
        self._now += seconds
        self.do(self._play(list(slices(read_pieces(log)))))

    def visit(self, who):
        for each, seconds in ((None, 4), (who, 14), (None, 12)):
            self.show(each, seconds)

    def unplug(self):
        self.do(self._play([Silence("It is unplugged.")]))

    async def signal(self, receiver):
        """Time stands still between two plays, so the signal does not go stale."""
        while True:
            while self._signal.empty():
                receiver.heard = time.monotonic()
                await asyncio.sleep(0.05)
            yield self._signal.get_nowait()
            self._signal.task_done()
            await asyncio.sleep(0)

    async def start(self):
        await self.household.catch_up()
        parts = self.household.run(), announce(self.household), follow_people(self.household)
        self._tasks = [asyncio.create_task(part) for part in parts]

    async def stop(self):
        """A part that has failed fails the test."""
        failed, tasks = [task for task in self._tasks if task.done()], self._tasks
        while tasks:
            for task in tasks:
                task.cancel()
            _, tasks = await asyncio.wait(tasks, timeout=3)
        for task in failed:
            task.result()

    async def _play(self, signal):
        for each in signal:
            self._signal.put_nowait(each)
        await self._signal.join()
        await self.household.visits.catch_up()


@contextmanager
def in_process(home):
    loop = asyncio.new_event_loop()
    agent, thread = Agent(home, loop), Thread(target=loop.run_forever, daemon=True)
    with patch.object(Receiver, "signal", lambda receiver: agent.signal(receiver)):
        thread.start()
        agent.do(agent.start())
        try:
            yield agent
        finally:
            agent.do(agent.stop())
            loop.call_soon_threadsafe(loop.stop)
            thread.join()
            loop.close()
