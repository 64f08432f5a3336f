"""Running asyncio tasks side by side, and ending them together."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Collection
from contextlib import suppress
from typing import Any, TypeVar

from redis import RedisError

from hushwave_server.logs import log

T = TypeVar("T")


async def first_of(*work: Awaitable[T]) -> T:
    """The result or the error of whichever ends first. The rest are cancelled."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        await cancel_all(tasks)


async def cancel_all(tasks: Collection[asyncio.Future[Any]]) -> None:
    """Insists, because Python 3.11 can lose a cancellation that arrives during a Redis command."""
    loop, ended = asyncio.get_running_loop(), asyncio.gather(*tasks, return_exceptions=True)

    def insist() -> None:
        if not ended.done():
            for task in tasks:
                task.cancel()
            loop.call_later(0.1, insist)

    insist()
    await asyncio.wait([ended])


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Until the event is set or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def on_each(event: asyncio.Event, job: Callable[[], Awaitable[None]]) -> None:
    """Does a job in Redis whenever the event is set, and again each second for as long as it fails."""
    while await event.wait():
        event.clear()
        try:
            await job()
        except RedisError as error:
            log("Redis failed", logging.WARNING, job=job.__name__.strip("_"), error=type(error).__name__)
            await asyncio.sleep(1)
            event.set()
