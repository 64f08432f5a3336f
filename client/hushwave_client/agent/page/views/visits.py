"""Each room's scorecard, and the visits that it rests on."""

import time
from dataclasses import asdict
from typing import Literal

from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer, Positive
from hushwave_client.services.visits import VisitSummary, scorecard


async def visits(desk: Desk, only: Literal["all", "labelled", "unlabelled"] = "all", most: Positive = 20) -> Answer:
    monitors = desk.household.monitors
    found = [
        each
        for room in monitors
        for each in desk.household.visits.of(room)
        if only == "all" or bool(each.labelled_by) == (only == "labelled")
    ]
    found.sort(key=lambda each: -each.time)
    return {
        "scorecards": [{"room": room} | asdict(scorecard(desk.home, room, time.time())) for room in monitors],
        "visits": [visit_facts(each, live=monitors[each.room].reading is not None) for each in found[:most]],
        "more": len(found) > most,
    }


def visit_facts(visit: VisitSummary, *, live: bool) -> Answer:
    """`name` is the household's word or else the home's, and `called` is the home's alone."""
    return vars(visit) | {"name": visit.who, "called": visit.name, "here": visit.here and live, "ago": ago(visit)}


def ago(visit: VisitSummary) -> float:
    """Seconds since it ended, by the agent's clock, which a phone's may differ from."""
    return max(0.0, time.time() - visit.time - visit.seconds)
