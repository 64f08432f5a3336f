"""Home Assistant's accounts. Its proxy tells the page who is signed in, but not whether they are an administrator."""

import asyncio
from dataclasses import dataclass
from typing import Any

import aiohttp
import msgspec

from hushwave_client.storage.settings import HomeAssistantSettings
from hushwave_common.errors import HushwaveError

PATIENCE_SECONDS = 10
ADMINISTRATORS = "system-admin"


@dataclass(frozen=True)
class Account:
    id: str
    name: str | None
    is_owner: bool
    is_active: bool
    system_generated: bool
    group_ids: list[str]

    @property
    def administrator(self) -> bool:
        return self.is_owner or ADMINISTRATORS in self.group_ids


async def accounts(core: HomeAssistantSettings) -> dict[str, Account]:
    """People's active ones, by id. Asked afresh each time, so that whoever loses a right loses it at once."""
    if not core.url:
        return {}
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            listed = msgspec.convert((await _list(core))["result"], list[Account])
    except (aiohttp.ClientError, OSError, KeyError, TypeError, ValueError) as error:
        raise HushwaveError(
            "Home Assistant did not say who its administrators are, so nothing was changed. Try again, and check that "
            "Hushwave has an administrator's token for it."
        ) from error
    return {each.id: each for each in listed if each.is_active and not each.system_generated}


async def _list(core: HomeAssistantSettings) -> Any:
    async with aiohttp.ClientSession() as session, session.ws_connect(f"{core.url.rstrip('/')}/api/websocket") as line:
        await line.receive_json()
        await line.send_json({"type": "auth", "access_token": core.token})
        await line.receive_json()
        await line.send_json({"id": 1, "type": "config/auth/list"})
        return await line.receive_json()
