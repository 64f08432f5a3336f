"""Home Assistant's accounts. Its proxy tells the page who is signed in, but not whether they are an administrator."""

from dataclasses import dataclass

from hushwave_client.agent.connection import Failure
from hushwave_client.agent.home_assistant.client import connect
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError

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


async def accounts(home: Home) -> dict[str, Account]:
    """People's active ones, by id. Asked afresh each time, so that whoever loses a right loses it at once."""
    if not (settings := home.settings_file.last_readable().home_assistant).url:
        return {}
    try:
        async with connect(home, settings) as client:
            listed = await client.call("config/auth/list", list[Account])
    except Failure as error:
        raise HushwaveError(
            "Home Assistant did not say who its administrators are, so nothing was changed.",
            "Try again, and check that Hushwave has an administrator's token for it.",
        ) from error
    return {each.id: each for each in listed if each.is_active and not each.system_generated}
