"""The agent: all of a home's running parts, started together and stopped together."""

import asyncio
import fcntl
import logging
import signal
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from hushwave_client.agent.household import TICK_SECONDS, Household
from hushwave_client.home.folder import Home
from hushwave_client.home.rooms import room_names
from hushwave_common.errors import HushwaveError

log = logging.getLogger(__name__)


def run_agent(home: Home) -> None:
    room_names(home)  # a wrong key or wrong settings stop it here, with their message
    with only_agent(home), suppress(asyncio.CancelledError):
        asyncio.run(_serve(Household(home)))


@contextmanager
def only_agent(home: Home) -> Iterator[None]:
    home.make_folder()
    with (home.folder / "agent.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HushwaveError(f"An agent is running for the home in {home.folder}. Stop it first.") from None
        yield


async def _serve(household: Household) -> None:
    if main := asyncio.current_task():
        for stop in (signal.SIGINT, signal.SIGTERM):
            asyncio.get_running_loop().add_signal_handler(stop, main.cancel)
    log.info("The agent is running for the home in %s.", household.home.folder)
    async with asyncio.TaskGroup() as tasks:
        tasks.create_task(household.run())
        tasks.create_task(_federate(household))


async def _federate(household: Household) -> None:
    while True:
        if household.home.credentials():
            from hushwave_client.agent.link import Link  # a home that works alone never loads gRPC

            await Link(household).run()
        await asyncio.sleep(TICK_SECONDS)
