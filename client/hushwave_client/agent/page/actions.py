"""All that the page can change. Each action's annotations say what its order must hold."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from dataclasses import replace
from functools import cache
from typing import Annotated, Any

import msgspec

from hushwave_client.agent.guide import Guide, Task
from hushwave_client.agent.household import Household
from hushwave_client.agent.watch import Watch
from hushwave_client.capture.live.sources import parse_source, suggest_sources
from hushwave_client.privacy import grants
from hushwave_client.services import enrolling
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import known_name
from hushwave_client.storage.rooms import choose_room, residents, room_names, source_of
from hushwave_client.storage.set_aside import reminders
from hushwave_client.storage.settings_file import Keys, Value, change_settings
from hushwave_common.errors import HushwaveError

Answer = dict[str, Any]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Action = Callable[..., Awaitable[Answer | None]]
ACTIONS: dict[str, Action] = {}


class Desk:
    """What is under way on the page. Every browser and command sees the same."""

    def __init__(self, household: Household) -> None:
        self.household, self.home = household, household.home
        self.guide: Guide | None = None
        self.offer: grants.Grant | None = None
        """The last that was shown, and so the only one that can be approved."""

    def watch(self, room: str) -> Watch:
        return self.household.watches[known_name(room, self.household.watches, "room")]


async def carry_out(desk: Desk, name: str, order: object) -> Answer:
    if name not in ACTIONS:
        raise HushwaveError("There is no such action. Reload the page.")
    try:
        checked = msgspec.convert(order, _order_of(ACTIONS[name]))
    except msgspec.ValidationError as error:
        raise HushwaveError(f"The order is wrong ({error}). Correct it.") from None
    await _catch_up(desk)
    answer = await ACTIONS[name](desk, **msgspec.structs.asdict(checked))
    await _catch_up(desk)
    return answer or {}


async def _catch_up(desk: Desk) -> None:
    """A slip in the settings file must not stand in the way of pausing or revoking."""
    try:
        await desk.household.catch_up()
    except HushwaveError as error:
        desk.household.trouble = str(error)


@cache
def _order_of(action: Action) -> type[msgspec.Struct]:
    _desk, *parameters = inspect.signature(action).parameters.values()
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    return msgspec.defstruct("Order", fields, forbid_unknown_fields=True)


def action(function: Action) -> Action:
    ACTIONS[function.__name__] = function
    return function


def offered_sources(home: Home) -> list[str]:
    return list(dict.fromkeys([*suggest_sources(), *home.settings().page.radios]))


@action
async def set_room(desk: Desk, room: str, source: str) -> Answer:
    """Paths are chosen at the machine. From the page they would open any file or terminal that the agent may read."""
    home, wanted = desk.home, parse_source(source)
    room = choose_room(room, room_names(home), may_be_new=True)
    allowed = map(parse_source, filter(None, [*offered_sources(home), source_of(home, room)]))
    if not wanted.port and (wanted.kind, wanted.place) not in [(each.kind, each.place) for each in allowed]:
        raise HushwaveError(
            "The page takes USB boards that are plugged in, and radios on the network. For any other source, "
            "run `hushwave room set NAME SOURCE` or list it under page.radios."
        )
    await asyncio.to_thread(home.change_setting, "rooms", room, "source", to=wanted.text)
    _require_in_force(source_of(home, room) == wanted.text)
    return {"room": room}


@action
async def remove_room(desk: Desk, room: str) -> None:
    room = desk.watch(room).name
    if desk.guide and desk.guide.progress.room == room:
        desk.guide.cancel()
    await asyncio.to_thread(enrolling.clear_room, desk.home, room)
    await asyncio.to_thread(desk.home.change_setting, "rooms", room, to=None)


@action
async def start_guide(desk: Desk, task: Task, room: str, name: str = "", anyway: bool = False) -> Answer:
    if desk.guide and not desk.guide.progress.over:
        raise HushwaveError(f"A recording is under way in the room {desk.guide.progress.room}. Wait for it to end.")
    desk.guide = Guide(desk.watch(room), task, name, anyway=anyway)
    return {"id": desk.guide.progress.id}


@action
async def end_guide(desk: Desk) -> None:
    if desk.guide:
        desk.guide.cancel()


@action
async def correct(desk: Desk, room: str, visit: str, name: str | None) -> None:
    await desk.watch(room).correct(visit, name)


@action
async def undo_lessons(desk: Desk, name: str) -> None:
    name = known_name(name, residents(desk.home), "resident")
    await asyncio.to_thread(enrolling.unlearn, desk.home, name)
    for visit in (visit for watch in desk.household.watches.values() for visit in watch.visits if visit.who == name):
        visit.lesson = None


@action
async def forget(desk: Desk, name: str) -> Answer:
    name = await asyncio.to_thread(enrolling.forget, desk.home, name)
    return {"said": " ".join([f"Forgot {name}.", enrolling.WHAT_FORGETTING_DOES, *reminders(desk.home.folder)])}


@action
async def switch(desk: Desk, paused: bool | None = None, guest: bool | None = None) -> None:
    await asyncio.to_thread(desk.home.switch, paused, guest)


@action
async def look_up(desk: Desk, code: str) -> Answer:
    from hushwave_client.federation.uplink import fetch_offer  # loads gRPC
    from hushwave_common.pairing import tidy_code

    code = tidy_code(code)
    desk.offer = grants.proposed(*await asyncio.to_thread(fetch_offer, desk.home, code), code, time.time())
    return grant_facts(desk.offer)


@action
async def grant(desk: Desk, code: str, names: list[str], without: list[str], days: Positive, per_day: Positive) -> None:
    if desk.offer is None or desk.offer.code != code:
        raise HushwaveError("That offer is no longer open. Enter its code again.")
    given = replace(grants.narrowed(desk.offer, without, days, per_day), residents=names)
    await asyncio.to_thread(grants.approve, desk.home, given)
    desk.offer = None


@action
async def reinstate(desk: Desk, provider: str) -> None:
    await asyncio.to_thread(grants.reinstate, desk.home, provider)


@action
async def revoke(desk: Desk, provider: str, name: str | None = None) -> None:
    await asyncio.to_thread(grants.revoke, desk.home, provider, name)


@action
async def join(desk: Desk, invite: str) -> None:
    from hushwave_client.federation import joining  # loads gRPC

    await asyncio.to_thread(joining.join, desk.home, invite.strip())


@action
async def leave(desk: Desk) -> None:
    from hushwave_client.federation import joining

    await asyncio.to_thread(joining.leave, desk.home)
    desk.offer = None


@action
async def set_broker(desk: Desk, host: str, port: int = 1883, username: str = "", password: str = "") -> None:
    """The password is always given anew, so that a kept one can never be sent to another host."""
    values: dict[str, Value] = {"host": host.strip(), "port": port, "username": username, "password": password}
    changes: dict[Keys, Value] = {("mqtt", key): value for key, value in values.items()}
    await asyncio.to_thread(change_settings, desk.home.settings_path, changes)
    _require_in_force(desk.home.settings().mqtt.host == values["host"])


def grant_facts(grant: grants.Grant) -> Answer:
    facts = {name: getattr(grant, name) for name in ("provider", "purpose", "code", "per_day", "days", "expires")}
    allows = dict(zip(grant.allows, grant.in_words(), strict=True))
    return facts | {"allows": allows, "residents": grant.residents, "in_force": grant.in_force(time.time())}


def _require_in_force(in_force: bool) -> None:
    if not in_force:
        raise HushwaveError("A HUSHWAVE_ variable in the agent's environment overrides this. Change it there.")
