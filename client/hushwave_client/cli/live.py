"""What commands do with a room's radio: through the running agent, which holds it, or else by themselves."""

import asyncio
import sys
import time
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import Any

import click

from hushwave_client.agent.guide import COME, GO, PAUSE, Task
from hushwave_client.agent.household import Household
from hushwave_client.agent.page import client
from hushwave_client.agent.page.actions import carry_out
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.views import VIEWS
from hushwave_client.cli.options import at_a_terminal, warn
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.visits import SETTLE_SECONDS
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError

Ask = Callable[..., Awaitable[dict[str, Any]]]

LOOK_SECONDS = 0.05
PATIENCE_SECONDS = 10


def enroll_live(home: Home, room: str, name: str, *, anyway: bool) -> None:
    click.echo(_guided(home, "enroll", room, name, anyway=anyway))
    click.echo("To try it, walk in once more and run `hushwave identify`.")


def record_empty_live(home: Home, room: str, *, anyway: bool) -> None:
    _guided(home, "empty", room, anyway=anyway)


def identify_live(home: Home, room: str) -> Verdict:
    """A name as soon as there is one. Anything else only once someone has had the time to be seen and named."""

    async def look() -> Verdict:
        deadline = time.monotonic() + PATIENCE_SECONDS
        async with _agent(home, room) as ask:
            while True:
                now = next((each for each in (await ask("now"))["rooms"] if each["room"] == room), None)
                if now is None or not now["source"]:
                    raise HushwaveError(f"The room {room} has no radio. Run `hushwave room set`, or give files.")
                if now["verdict"] != "no_signal":
                    deadline = time.monotonic() + PATIENCE_SECONDS
                looked = now["visits"][0]["seconds"] if now["occupied"] and now["visits"] else now["seconds"]
                if (
                    now["name"]
                    or time.monotonic() > deadline
                    or (looked >= SETTLE_SECONDS and now["occupied"] is not None)
                ):
                    if now["trouble"]:
                        click.echo(now["trouble"], err=True)
                    return Verdict(now["verdict"], now["best"], now["score"], probability=now["probability"])
                await asyncio.sleep(LOOK_SECONDS)

    return asyncio.run(look())


def _guided(home: Home, task: Task, room: str, name: str = "", *, anyway: bool = False) -> str:
    """After Ctrl-C it follows the guide to its end, since it may have been too late to stop it."""

    async def follow(ask: Ask, anyway: bool) -> dict[str, Any]:
        started = await ask("start_guide", {"task": task, "room": room, "name": name, "anyway": anyway})
        try:
            return await _follow(ask, started["id"])
        except asyncio.CancelledError:
            await ask("end_guide", {})
            return await _follow(ask, started["id"])
        finally:
            click.echo(nl=sys.stdout.isatty())

    async def guide() -> dict[str, Any]:
        async with _agent(home, room) as ask:
            ended = await follow(ask, anyway)
            asks = task == "enroll" and ended["may_insist"] and at_a_terminal()
            if asks and click.confirm(f"{ended['say']} Was it really {name}?"):
                return await follow(ask, True)
            return ended

    ended = asyncio.run(guide())
    if ended["state"] == "failed":
        raise HushwaveError(ended["say"] + " If you know better, add --anyway." * ended["may_insist"])
    warn(ended["warnings"])
    return f"{ended['say']} {ended['advice']}".strip()


async def _follow(ask: Ask, guide: str) -> dict[str, Any]:
    shown = ""
    while (progress := (await ask("guide"))["guide"]) and progress["id"] == guide:
        if progress["state"] in ("done", "failed"):
            return dict(progress)
        shown = _show(progress, shown)
        await asyncio.sleep(LOOK_SECONDS)
    raise HushwaveError("The agent lost track of the recording. Check with `hushwave residents`, and try again.")


def _show(progress: dict[str, Any], shown: str) -> str:
    """A line for each prompt, with a bell for someone who is away from the screen, and its countdown."""
    say, terminal = progress["say"], sys.stdout.isatty()
    if progress["say"] in (COME, PAUSE, GO):
        say = f"Pass {min(progress['passes'] + 1, progress['of'])} of {progress['of']}. {say}"
    if say != shown:
        click.echo(("\n\a" if shown else "") if terminal else say, nl=not terminal)
    if terminal:
        click.echo(f"\r{say} {progress['left'] or ''}\033[K", nl=False)
    return str(say)


@asynccontextmanager
async def _agent(home: Home, room: str) -> AsyncIterator[Ask]:
    """The running agent's API, or the same API on a household of this one room."""

    if client.page_url(home):
        yield lambda *request: asyncio.to_thread(client.ask, home, *request)
        return

    desk = Desk(Household(home, only=room))
    await desk.household.catch_up()
    running = asyncio.create_task(desk.household.run())
    try:
        yield lambda route, order=None: VIEWS[route](desk) if order is None else carry_out(desk, route, order)
    finally:
        running.cancel()
        await asyncio.wait([running])
