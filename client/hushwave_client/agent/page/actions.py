"""All that the page can change. Each action's annotations say what its order must hold."""

import asyncio
import inspect
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict, replace
from functools import cache
from typing import Annotated, Any

import msgspec

from hushwave_client.agent.guide import Guide, Task
from hushwave_client.agent.home_assistant import people
from hushwave_client.agent.home_assistant.accounts import accounts
from hushwave_client.agent.household import Household
from hushwave_client.agent.watch import Watch
from hushwave_client.capture.live.discovery import Search, search_network
from hushwave_client.capture.live.sources import parse_source, suggest_sources
from hushwave_client.privacy import grants
from hushwave_client.services import configuring, enrolling, renaming
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import known_name
from hushwave_client.storage.people import matches
from hushwave_client.storage.rooms import residents, source_of
from hushwave_common.errors import HushwaveError

Answer = dict[str, Any]
Positive = Annotated[int, msgspec.Meta(ge=1)]
Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]
Action = Callable[..., Awaitable[Answer | None]]
ACTIONS: dict[str, Action] = {}
ADMINISTERING = ("list_accounts", "allow_account", "set_home_assistant")
"""The actions that decide who else may change things."""


class Desk:
    """What is under way on the page. Every browser and command sees the same."""

    def __init__(self, household: Household) -> None:
        self.household, self.home = household, household.home
        self.guide: Guide | None = None
        self.search: Search | None = None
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
    except (HushwaveError, OSError) as error:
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
    return list(dict.fromkeys([*suggest_sources(), *home.settings_file.last_readable().page.radios]))


def _require_offered(home: Home, room: str, source: str) -> str:
    """Paths are chosen at the machine. From the page they would open any file or terminal that the agent may read."""
    wanted = parse_source(source)
    allowed = map(parse_source, filter(None, [*offered_sources(home), source_of(home, room)]))
    if not wanted.port and (wanted.kind, wanted.place) not in [(each.kind, each.place) for each in allowed]:
        raise HushwaveError(
            "The page takes USB boards that are plugged in, and radios on the network. For any other source, "
            "run `hushwave room set NAME SOURCE` or list it under page.radios."
        )
    return wanted.text


@action
async def find_boards(desk: Desk) -> None:
    """Only on request, so that an agent never sends to the network or opens a port unasked."""
    desk.search = await asyncio.to_thread(search_network, desk.home.settings_file.last_readable().page.search_on)


@action
async def add_room(desk: Desk, room: str, source: str) -> Answer:
    source = _require_offered(desk.home, room, source)
    return {"room": await asyncio.to_thread(configuring.set_source, desk.home, room, source, replacing=False)}


@action
async def set_room(desk: Desk, room: str, source: str) -> Answer:
    source = _require_offered(desk.home, room, source)
    return {"room": await asyncio.to_thread(configuring.set_source, desk.home, room, source, replacing=True)}


@action
async def set_receiver(desk: Desk, room: str, source: str, wanted: bool) -> None:
    room = desk.watch(room).name
    source = _require_offered(desk.home, room, source) if wanted else source
    await asyncio.to_thread(configuring.set_receiver, desk.home, room, source, wanted=wanted)


@action
async def rename_room(desk: Desk, room: str, to: str) -> Answer:
    _require_no_recording(desk)
    _, new = await asyncio.to_thread(renaming.rename_room, desk.home, room, to)
    return {"room": new}


@action
async def remove_room(desk: Desk, room: str) -> None:
    room = desk.watch(room).name
    if desk.guide and desk.guide.progress.room == room:
        desk.guide.cancel()
    await asyncio.to_thread(enrolling.clear_room, desk.home, room)
    await asyncio.to_thread(desk.home.change_setting, "rooms", room, to=None)


def _require_no_recording(desk: Desk) -> None:
    if desk.guide and not desk.guide.progress.over:
        raise HushwaveError(f"A recording is under way in the room {desk.guide.progress.room}. Wait for it to end.")


@action
async def start_guide(desk: Desk, task: Task, room: str, name: str = "", anyway: bool = False) -> Answer:
    _require_no_recording(desk)
    desk.guide = Guide(desk.watch(room), task, name, anyway=anyway)
    return {"id": desk.guide.progress.id}


@action
async def end_guide(desk: Desk) -> None:
    if desk.guide:
        desk.guide.cancel()


@action
async def correct(desk: Desk, room: str, visit: str, name: str | None) -> None:
    await desk.household.visits.label(room, visit, name)


@action
async def undo_lessons(desk: Desk, name: str) -> None:
    name = known_name(name, residents(desk.home), "resident")
    await asyncio.to_thread(enrolling.unlearn, desk.home, name)


@action
async def rename(desk: Desk, name: str, to: str) -> Answer:
    _require_no_recording(desk)
    _, new = await asyncio.to_thread(renaming.rename_resident, desk.home, name, to)
    return {"name": new}


@action
async def forget(desk: Desk, name: str) -> Answer:
    name = await asyncio.to_thread(enrolling.forget, desk.home, name)
    return {"said": " ".join([f"Forgot {name}.", enrolling.WHAT_FORGETTING_DOES, *enrolling.out_of_reach(desk.home)])}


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
async def set_broker(desk: Desk, host: str, port: Port = 1883, username: str = "", password: str = "") -> None:
    await asyncio.to_thread(configuring.set_broker, desk.home.settings_file, host, port, username, password)


@action
async def learn_from_broker(desk: Desk, on: bool) -> None:
    desk.home.settings_file.require_changeable("mqtt", "learn")
    await asyncio.to_thread(desk.home.change_setting, "mqtt", "learn", to=on)


@action
async def set_home_assistant(desk: Desk, url: str, token: str = "") -> None:
    await asyncio.to_thread(configuring.set_home_assistant, desk.home.settings_file, url, token)


@action
async def list_people(desk: Desk) -> Answer:
    return {"people": [asdict(each) for each in await people.people(desk.home)], "matches": matches(desk.home.store)}


@action
async def match_person(desk: Desk, name: str, person: str | None) -> None:
    await people.match_person(desk.home, name, person)


@action
async def list_accounts(desk: Desk) -> Answer:
    """Those of Home Assistant that are no administrators."""
    settings = desk.home.settings_file.last_readable()
    others = [each for each in (await accounts(desk.home)).values() if not each.administrator]
    return {
        "accounts": [{"id": each.id, "name": each.name, "allowed": each.id in settings.page.editors} for each in others]
    }


@action
async def allow_account(desk: Desk, account: str, allowed: bool) -> None:
    if allowed and account not in await accounts(desk.home):
        raise HushwaveError("Home Assistant has no such account. Reload the page.")
    await asyncio.to_thread(configuring.allow_account, desk.home.settings_file, account, allowed)


def grant_facts(grant: grants.Grant) -> Answer:
    facts = {name: getattr(grant, name) for name in ("provider", "purpose", "code", "per_day", "days", "expires")}
    allows = dict(zip(grant.allows, grant.in_words(), strict=True))
    return facts | {"allows": allows, "residents": grant.residents, "in_force": grant.in_force(time.time())}
