"""Home Assistant's people, and matching residents to them."""

import asyncio
from dataclasses import dataclass, field

from hushwave_client.agent.home_assistant.client import connect, settings_of
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_ids
from hushwave_client.storage.names import known_name
from hushwave_client.storage.people import keep_person_ids, matches, person_ids
from hushwave_common.errors import HushwaveError


@dataclass(frozen=True)
class Person:
    id: str
    name: str
    tracked: bool
    """Whether Home Assistant follows a phone or the like of theirs. Without one it never sees them arrive."""


@dataclass(frozen=True)
class _Listed:
    id: str
    name: str
    device_trackers: list[str] = field(default_factory=list)


async def people(home: Home) -> list[Person]:
    async with connect(home, settings_of(home)) as client:
        listed = await client.call("person/list", dict[str, list[_Listed]])
    return [Person(each.id, each.name, bool(each.device_trackers)) for kind in listed.values() for each in kind]


async def match_person(home: Home, name: str, person: str | None) -> None:
    """None ends a resident's match, for which Home Assistant need not be there."""
    if person is not None and person not in {each.id for each in await people(home)}:
        raise HushwaveError("Home Assistant has no such person.", "Reload the page.")
    await asyncio.to_thread(_keep_match, home, name, person)


def _keep_match(home: Home, name: str, person: str | None) -> None:
    with home.store.transaction():
        ids = resident_ids(home.store)
        name = known_name(name, ids, "resident")
        for other, theirs in matches(home.store).items():
            if theirs == person and other != name:
                raise HushwaveError(f"That person is matched to {other}.", "End that match first.")
        others = {id_: theirs for id_, theirs in person_ids(home.store).items() if id_ != ids[name]}
        keep_person_ids(home.store, others if person is None else others | {ids[name]: person})
