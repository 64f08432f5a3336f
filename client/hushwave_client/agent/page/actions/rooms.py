"""Rooms and their radios."""

import asyncio

from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.agent.page.views.setup import offered_sources
from hushwave_client.capture.live.discovery import search_network
from hushwave_client.capture.live.sources import parse_source
from hushwave_client.services import configuring, enrolling, renaming
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import source_of
from hushwave_common.errors import HushwaveError


async def find_boards(desk: Desk) -> None:
    """Only on request, so that an agent never sends to the network or opens a port unasked."""
    desk.search = await asyncio.to_thread(search_network, desk.home.settings_file.last_readable().page.search_on)


async def add_room(desk: Desk, room: str, source: str) -> Answer:
    source = _require_offered(desk.home, room, source)
    return {"room": await asyncio.to_thread(configuring.set_source, desk.home, room, source, replacing=False)}


async def set_room(desk: Desk, room: str, source: str) -> Answer:
    source = _require_offered(desk.home, room, source)
    return {"room": await asyncio.to_thread(configuring.set_source, desk.home, room, source, replacing=True)}


async def set_receiver(desk: Desk, room: str, source: str, wanted: bool) -> None:
    room = desk.monitor(room).name
    source = _require_offered(desk.home, room, source) if wanted else source
    await asyncio.to_thread(configuring.set_receiver, desk.home, room, source, wanted=wanted)


async def rename_room(desk: Desk, room: str, to: str) -> Answer:
    desk.require_no_recording()
    _, new = await asyncio.to_thread(renaming.rename_room, desk.home, room, to)
    return {"room": new}


async def remove_room(desk: Desk, room: str) -> None:
    room = desk.monitor(room).name
    if desk.guide and desk.guide.progress.room == room:
        desk.guide.cancel()
    await asyncio.to_thread(enrolling.clear_room, desk.home, room)
    await asyncio.to_thread(desk.home.change_setting, "rooms", room, to=None)


def _require_offered(home: Home, room: str, source: str) -> str:
    """Paths are chosen at the machine. From the page they would open any file or terminal that the agent may read."""
    wanted = parse_source(source)
    allowed = map(parse_source, filter(None, [*offered_sources(home), source_of(home, room)]))
    if not wanted.port and (wanted.kind, wanted.place) not in [(each.kind, each.place) for each in allowed]:
        raise HushwaveError(
            "The page takes USB boards that are plugged in, and radios on the network.",
            "Any other source has to be set at the machine itself.",
            terminal="For any other source, run `hushwave room set NAME SOURCE` or list it under page.radios.",
        )
    return wanted.text


ACTIONS = find_boards, add_room, set_room, set_receiver, rename_room, remove_room
