"""All that the page can change."""

from collections.abc import Awaitable, Callable

from hushwave_client.agent.page.actions import home_assistant, residents, rooms, sharing
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer, arguments
from hushwave_common.errors import HushwaveError, explained

ACTIONS: dict[str, Callable[..., Awaitable[Answer | None]]] = {
    action.__name__: action for job in (rooms, residents, sharing, home_assistant) for action in job.ACTIONS
}
ADMINISTERING = ("list_accounts", "allow_account", "set_home_assistant", "install_blueprints")
"""The actions that decide who else may change things, or that change Home Assistant itself."""


async def carry_out(desk: Desk, name: str, order: object) -> Answer:
    if name not in ACTIONS:
        raise HushwaveError("There is no such action. Reload the page.")
    checked = arguments(ACTIONS[name], order)
    await _catch_up(desk)
    answer = await ACTIONS[name](desk, **checked)
    await _catch_up(desk)
    return answer or {}


async def _catch_up(desk: Desk) -> None:
    """A slip in the settings file must not stand in the way of pausing or revoking."""
    try:
        await desk.household.catch_up()
    except (HushwaveError, OSError) as error:
        desk.household.trouble = explained(error).plain
