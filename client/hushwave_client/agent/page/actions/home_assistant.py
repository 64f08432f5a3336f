"""The broker, and Home Assistant's people and accounts."""

import asyncio
from dataclasses import asdict
from typing import Annotated

import msgspec

from hushwave_client.agent.home_assistant import installing, people
from hushwave_client.agent.home_assistant.accounts import accounts
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.services import configuring
from hushwave_client.storage.people import matches
from hushwave_common.errors import HushwaveError

Port = Annotated[int, msgspec.Meta(ge=1, le=65535)]


async def set_broker(desk: Desk, host: str, port: Port = 1883, username: str = "", password: str = "") -> None:
    await asyncio.to_thread(configuring.set_broker, desk.home.settings_file, host, port, username, password)


async def learn_from_broker(desk: Desk, on: bool) -> None:
    desk.home.settings_file.require_changeable("mqtt", "learn")
    await asyncio.to_thread(desk.home.change_setting, "mqtt", "learn", to=on)


async def set_home_assistant(desk: Desk, url: str, token: str = "") -> None:
    await asyncio.to_thread(configuring.set_home_assistant, desk.home.settings_file, url, token)


async def install_blueprints(desk: Desk) -> None:
    await installing.install_blueprints(desk.home)


async def list_people(desk: Desk) -> Answer:
    return {"people": [asdict(each) for each in await people.people(desk.home)], "matches": matches(desk.home.store)}


async def match_person(desk: Desk, name: str, person: str | None) -> None:
    await people.match_person(desk.home, name, person)


async def list_accounts(desk: Desk) -> Answer:
    """Those of Home Assistant that are no administrators."""
    settings = desk.home.settings_file.last_readable()
    others = [each for each in (await accounts(desk.home)).values() if not each.administrator]
    return {
        "accounts": [{"id": each.id, "name": each.name, "allowed": each.id in settings.page.editors} for each in others]
    }


async def allow_account(desk: Desk, account: str, allowed: bool) -> None:
    if allowed and account not in await accounts(desk.home):
        raise HushwaveError("Home Assistant has no such account. Reload the page.")
    await asyncio.to_thread(configuring.allow_account, desk.home.settings_file, account, allowed)


ACTIONS = (
    set_broker,
    learn_from_broker,
    set_home_assistant,
    install_blueprints,
    list_people,
    match_person,
    list_accounts,
    allow_account,
)
