"""Enrolling residents, labelling their visits, and taking either back."""

import asyncio
from time import time as now
from typing import Literal

from hushwave_client.agent.guide import Guide, Task, dismiss_outcome
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.services import enrolling, renaming
from hushwave_client.services.arrivals import report_arrival
from hushwave_client.storage.names import known_name
from hushwave_client.storage.rooms import residents


async def start_guide(desk: Desk, task: Task, room: str, name: str = "", anyway: bool = False) -> Answer:
    desk.require_no_recording()
    desk.guide = Guide(desk.monitor(room), task, name, anyway=anyway)
    return {"id": desk.guide.progress.id}


async def end_guide(desk: Desk) -> None:
    if desk.guide:
        desk.guide.cancel()


async def dismiss_guide(desk: Desk) -> None:
    """The household has read how it ended."""
    if desk.guide is None or desk.guide.progress.over:
        desk.guide = None
        await asyncio.to_thread(dismiss_outcome, desk.home)


async def label(desk: Desk, room: str, visit: str, name: str | None) -> Answer:
    """With no name, it was no resident's."""
    return {"learned": (await desk.household.visits.label(room, visit, name)).learned}


async def remove_visit(desk: Desk, room: str, visit: str) -> None:
    await desk.household.visits.remove(room, visit)


async def arrived(
    desk: Desk,
    name: str,
    time: float | None = None,
    source: Literal["arrival", "lock"] = "arrival",
    room: str | None = None,
) -> None:
    await asyncio.to_thread(report_arrival, desk.home, name, now() if time is None else time, source, room)


async def away(desk: Desk, names: list[str]) -> None:
    desk.household.set_away([_resident(desk, name) for name in names])


async def unlearn(desk: Desk, name: str) -> None:
    await asyncio.to_thread(enrolling.unlearn, desk.home, _resident(desk, name))


async def undo_enrollment(desk: Desk, name: str) -> Answer:
    desk.require_no_recording()
    _, room, recordings = await asyncio.to_thread(enrolling.forget_last, desk.home, name)
    await dismiss_guide(desk)
    return {"room": room, "recordings": recordings}


async def rename(desk: Desk, name: str, to: str) -> Answer:
    desk.require_no_recording()
    _, new = await asyncio.to_thread(renaming.rename_resident, desk.home, name, to)
    return {"name": new}


async def forget(desk: Desk, name: str) -> Answer:
    name = await asyncio.to_thread(enrolling.forget, desk.home, name)
    return {"said": " ".join([f"Forgot {name}.", enrolling.WHAT_FORGETTING_DOES, *enrolling.out_of_reach(desk.home)])}


def _resident(desk: Desk, typed: str) -> str:
    return known_name(typed, residents(desk.home), "resident")


ACTIONS = (
    start_guide,
    end_guide,
    dismiss_guide,
    label,
    remove_visit,
    arrived,
    away,
    unlearn,
    undo_enrollment,
    rename,
    forget,
)
