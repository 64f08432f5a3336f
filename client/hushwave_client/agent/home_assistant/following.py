"""Following the matched people: an arrival may label a visit, and whoever is away is less probable."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import Literal

from hushwave_client.agent.connection import LOOK_SECONDS, Connection, Following
from hushwave_client.agent.home_assistant.client import connect
from hushwave_client.agent.household import Household
from hushwave_client.services.arrivals import report_arrival
from hushwave_client.storage.people import matches

TEMPLATE = """{
{% for person in states.person if person.attributes.id in ids %}
  {{ person.attributes.id | tojson }}:
  {% if person.state in ("unknown", "unavailable") %} "unknown"
  {% elif person.state == "home" or "zone.home" in person.attributes.get("in_zones", []) %} "home"
  {% else %} "away"
  {% endif %},
{% endfor %}
}"""
"""Home Assistant sends only what this prints, so no coordinate or zone's name ever reaches the agent."""

Whereabouts = Mapping[str, Literal["home", "away", "unknown"]]
"""By the person's id."""


@dataclass(frozen=True)
class _Rendered:
    result: Whereabouts


class Absences:
    """Only what one connection has seen, since a restart of Home Assistant makes every state look new."""

    def __init__(self, least_seconds: float) -> None:
        """A phone that is back sooner has probably only dozed."""
        self._least_seconds = least_seconds
        self.since: dict[str, float] = {}

    def update(self, whereabouts: Whereabouts, now: float) -> list[str]:
        """Those who have just come home."""
        before = self.since
        self.since = {id_: before.get(id_, now) for id_, where in whereabouts.items() if where == "away"}
        return [
            id_
            for id_, since in before.items()
            if whereabouts.get(id_) == "home" and now - since >= self._least_seconds
        ]


async def follow_people(household: Household) -> None:
    """No connection is made until a resident is matched."""
    await household.home_assistant.keep_connected(partial(_follow, household))


async def _follow(household: Household, target: Following) -> None:
    listening = asyncio.create_task(_listen(household, target))
    try:
        while household.home_assistant.target() == target:
            if (await asyncio.wait([listening], timeout=LOOK_SECONDS))[0]:
                listening.result()
    finally:
        listening.cancel()


async def _listen(household: Household, target: Following) -> None:
    home, absences = household.home, Absences(60 * target.settings.absence_minutes)
    async with connect(home, target.settings) as client:
        await client.call("render_template", type(None), template=TEMPLATE, variables={"ids": sorted(target.people)})
        try:
            while True:
                whereabouts = (await client.event(_Rendered)).result
                names = {person: name for name, person in matches(home.store).items()}
                for person in names.keys() & absences.update(whereabouts, time.monotonic()):
                    await asyncio.to_thread(report_arrival, home, names[person], time.time())
                household.set_away([name for person, name in names.items() if person in absences.since])
                household.home_assistant.report(target, _connected(whereabouts, names))
        finally:
            household.set_away([])


def _connected(whereabouts: Whereabouts, names: Mapping[str, str]) -> Connection:
    """It names nobody, since the log keeps it."""
    lost = sum(whereabouts.get(person, "unknown") == "unknown" for person in names)
    remedy = f"It does not know where {lost} of the matched residents are. Check their phones under People there."
    return Connection("connected", "Connected to Home Assistant.", remedy=remedy if lost else "")
