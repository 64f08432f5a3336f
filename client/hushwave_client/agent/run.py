"""The agent: all of a home's running parts, started together and stopped together."""

import asyncio
import logging
import signal
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress

from hushwave_client.agent.home_assistant.following import follow_people
from hushwave_client.agent.household import Household
from hushwave_client.agent.lock import only_agent
from hushwave_client.agent.mqtt.announcer import announce
from hushwave_client.agent.page.server import serve_page
from hushwave_client.storage.folder import RESTORED, Home
from hushwave_client.storage.rooms import room_names
from hushwave_common.errors import HushwaveError
from hushwave_common.heap import keep_memory_low

RESTART_SECONDS = 5
GOODBYE_SECONDS = 3
JOINED_SECONDS = 1
"""How soon a home that works alone notices that it has joined a federation."""
QUIET_SECONDS = 600

log = logging.getLogger(__name__)


def run_agent(home: Home) -> None:
    room_names(home)  # a wrong key or wrong settings stop it here, with their message
    if home.switches().restored:
        log.warning(RESTORED)
    for handler in logging.getLogger().handlers:
        handler.addFilter(_Repeats())
    with only_agent(home), suppress(asyncio.CancelledError):
        asyncio.run(_serve(Household(home)))


async def _serve(household: Household) -> None:
    if main := asyncio.current_task():
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, main.cancel)
    log.info("The agent is running for the home in %s.", household.home.folder)
    parts = (
        ("page", serve_page),
        ("line to the broker", announce),
        ("line to Home Assistant", follow_people),
        ("federation link", _federate),
    )
    tasks = {asyncio.create_task(keep_memory_low())}
    tasks |= {asyncio.create_task(_keep_going(name, part, household)) for name, part in parts}
    tasks.add(rooms := asyncio.create_task(household.run()))
    try:
        await asyncio.shield(rooms)
    finally:
        while tasks:  # more than once, because a library that waits for a reply can swallow a cancellation
            for task in tasks:
                task.cancel()
            _, tasks = await asyncio.wait(tasks, timeout=GOODBYE_SECONDS)


async def _keep_going(name: str, part: Callable[[Household], Awaitable[None]], household: Household) -> None:
    """Whatever becomes of this part, verdicts go on."""
    while True:
        try:
            await part(household)
        except (HushwaveError, OSError) as error:
            log.error("The %s stopped, and starts again. %s", name, error)
        except Exception:
            log.exception("The %s failed, and starts again.", name)
        await asyncio.sleep(RESTART_SECONDS)


async def _federate(household: Household) -> None:
    while True:
        if household.home.credentials():
            from hushwave_client.agent.link import Link  # a home that works alone never loads gRPC

            await Link(household).run()
        await asyncio.sleep(JOINED_SECONDS)


class _Repeats(logging.Filter):
    """Lets each line through once in QUIET_SECONDS, so that a loose cable does not fill the log.

    A line marked `recovered` is always told, and so is the next trouble: the log ends on what is true.
    """

    def __init__(self) -> None:
        super().__init__()
        self._said: dict[tuple[str, str], float] = {}

    def filter(self, record: logging.LogRecord) -> bool:
        now, line = time.monotonic(), (record.name, record.getMessage())
        if getattr(record, "recovered", False):
            self._said = {said: then for said, then in self._said.items() if said[0] != record.name}
        self._said = {said: then for said, then in self._said.items() if now - then < QUIET_SECONDS}
        new = line not in self._said
        self._said.setdefault(line, now)
        return new
