"""Putting the blueprints into Home Assistant, whose folders a household often cannot reach."""

from hushwave_client.agent.home_assistant import BLUEPRINTS
from hushwave_client.agent.home_assistant.client import connect, settings_of
from hushwave_client.storage.folder import Home


async def install_blueprints(home: Home) -> None:
    """They replace those of an earlier release. It takes an administrator's token."""
    async with connect(home, settings_of(home)) as client:
        for path in sorted(BLUEPRINTS.glob("*.yaml")):
            blueprint = {"domain": "automation", "path": f"hushwave/{path.name}", "yaml": path.read_text("utf-8")}
            await client.call("blueprint/save", dict[str, bool], **blueprint, allow_override=True)
