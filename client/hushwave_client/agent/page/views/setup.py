"""What there is to set up, and how far that has got."""

import asyncio
from dataclasses import asdict

from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.capture.live.setting import EXAMPLES
from hushwave_client.capture.live.sources import suggest_sources
from hushwave_client.storage.folder import Home
from hushwave_client.storage.people import matches


async def setup(desk: Desk) -> Answer:
    return await asyncio.to_thread(_gather, desk.home) | {"search": desk.search and asdict(desk.search)}


def offered_sources(home: Home) -> list[str]:
    return list(dict.fromkeys([*suggest_sources(), *home.settings_file.last_readable().page.radios]))


def _gather(home: Home) -> Answer:
    settings = home.settings_file.last_readable()
    mqtt, core = settings.mqtt, settings.home_assistant
    return {
        "sources": offered_sources(home),
        "examples": [EXAMPLES[kind] for kind in ("espectre3", "ruview", "nexmon", "llrp")],
        "broker": {"host": mqtt.host, "port": mqtt.port, "username": mqtt.username, "saved": bool(mqtt.password)},
        "learn": mqtt.learn,
        "core": {"url": core.url, "saved": bool(core.token), "add_on": settings.page.ingress is not None},
        "matched": list(matches(home.store)),
    }
