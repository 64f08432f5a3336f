"""Labelling visits afterwards, from word that a resident came home."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Literal

from hushwave_client.services.visits import label_visit, room_of_visit
from hushwave_client.storage import recent
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import room_key
from hushwave_client.storage.names import known_name
from hushwave_client.storage.recent import Arrival, RecentVisit
from hushwave_client.storage.rooms import residents, room_names
from hushwave_common.errors import HushwaveError

WINDOWS = {"arrival": (600, 300), "lock": (15, 120)}
"""Seconds before and after the word within which the visit began. Phones report early or late."""

log = logging.getLogger(__name__)


def match_arrivals(arrivals: Sequence[Arrival], visits: Collection[RecentVisit]) -> dict[Arrival, RecentVisit]:
    """Each arrival that exactly one visit fits, where no other resident's arrival fits that visit too."""
    fitting = {arrival: [visit for visit in visits if _fits(arrival, visit)] for arrival in arrivals}
    return {
        arrival: found[0]
        for arrival, found in fitting.items()
        if len(found) == 1 and {other.person for other in arrivals if found[0] in fitting[other]} == {arrival.person}
    }


def report_arrival(
    home: Home, name: str, time: float, source: Literal["arrival", "lock"] = "arrival", room: str | None = None
) -> None:
    """It is settled once its window has closed. In guest mode it labels nothing."""
    with home.editing():
        name = known_name(name, residents(home), "resident")
        key = None if room is None else room_key(home.store, known_name(room, room_names(home), "room"))
        if not 0 < time < 2**33:
            raise HushwaveError(f"{time} is no time. Give seconds since 1970.")
        recent.keep_arrival(home.store, Arrival(name, time, source, key, settled=home.switches().guest))


def due_arrivals(home: Home, now: float) -> list[Arrival]:
    return [
        each for each in recent.arrivals(home.store) if not each.settled and each.time + WINDOWS[each.source][1] < now
    ]


def settle_arrivals(home: Home, now: float) -> None:
    """Every visit that began before `now` must have ended and been kept."""
    with home.editing():
        matches = match_arrivals(recent.arrivals(home.store), recent.recent_visits(home.store).values())
        for arrival in due_arrivals(home, now):
            recent.keep_arrival(home.store, replace(arrival, settled=True))
            if (visit := matches.get(arrival)) and visit.whole and visit.has_features:
                try:
                    label_visit(home, room_of_visit(home, visit.id), visit.id, arrival.person, arrival.source)
                except HushwaveError as error:
                    log.info("An arrival labelled no visit. %s", error)


def _fits(arrival: Arrival, visit: RecentVisit) -> bool:
    before, after = WINDOWS[arrival.source]
    return arrival.room in (None, visit.room) and -before <= visit.time - arrival.time <= after
