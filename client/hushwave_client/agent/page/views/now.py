"""Who is where, and all else that every tab needs."""

import base64
import time
from collections.abc import Iterable
from dataclasses import asdict

from hushwave_client.agent.guide import last_outcome
from hushwave_client.agent.history import KEPT_VISITS
from hushwave_client.agent.household import ALONE
from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.agent.page.views.privacy import grant_facts
from hushwave_client.agent.page.views.visits import ago, visit_facts
from hushwave_client.agent.receiver import Receiver
from hushwave_client.capture.live.health import Health
from hushwave_client.privacy.grants import grants
from hushwave_client.services.visits import VisitSummary, learned_counts, wants_another_day
from hushwave_client.storage.folder import RESTORED
from hushwave_client.storage.rooms import residents


async def now(desk: Desk) -> Answer:
    household, names, switches = desk.household, residents(desk.home), desk.home.switches()
    visits = {
        room: [each for each in household.visits.of(room) if each.labelled_by != "enrolled"]
        for room in household.monitors
    }
    latest = _latest(visit for theirs in visits.values() for visit in theirs)
    learned, (link_state, link) = learned_counts(desk.home), _link(desk)
    return await guide(desk) | {
        "rooms": [_room(monitor, visits[room], names) for room, monitor in household.monitors.items()],
        "residents": [_resident(desk, name, latest.get(name)) | {"learned": learned[name]} for name in names],
        "switches": asdict(switches),
        "restored": RESTORED.plain if switches.restored else "",
        "ending": [grant_facts(each) for each in grants(desk.home).values() if each.ending(time.time())],
        "link": link,
        "link_state": link_state,
        "mqtt": household.broker.now().said,
        "broker": asdict(household.broker.now()),
        "home_assistant": asdict(household.home_assistant.now()),
        "trouble": household.trouble,
    }


async def guide(desk: Desk) -> Answer:
    if desk.guide and desk.guide.progress.over and not set(desk.guide.residents) <= set(residents(desk.home)):
        desk.guide = None  # what it said may name someone who has been forgotten since
    progress = desk.guide.progress if desk.guide else last_outcome(desk.home)
    return {"guide": progress and asdict(progress)}


def _link(desk: Desk) -> tuple[str, str]:
    """The link notices joining and leaving a moment after the household does."""
    if desk.home.credentials() is None:
        return "off", ALONE
    if desk.household.link_state == "off":
        return "connecting", "Connecting to the federation."
    return desk.household.link_state, desk.household.link


def _room(monitor: RoomMonitor, visits: list[VisitSummary], names: list[str]) -> Answer:
    verdict, reading, room, picture = monitor.verdict, monitor.reading, monitor.room, monitor.waterfall.picture()
    visit, receivers = monitor.tracker.visit, [_receiver(each) for each in monitor.receivers]
    return {
        "room": monitor.name,
        "source": receivers[0]["source"] if receivers else "",
        "health": receivers[0]["health"] if receivers else asdict(Health(monitor.trouble)),
        "receivers": receivers,
        "motion": reading and reading.motion,
        "occupied": reading and reading.occupied,
        "verdict": verdict.kind,
        "name": verdict.name,
        "best": verdict.best if verdict.best in names else None,
        "score": verdict.score,
        "probability": verdict.probability,
        "probable": monitor.probable,
        "stranger": bool(visit and visit.stranger),
        "seconds": monitor.seconds,
        "trouble": monitor.trouble,
        "has_empty": bool(room and room.has_empty),
        "residents": list(room.takes) if room else [],
        "another_day": wants_another_day(monitor.home, monitor.name, time.time()),
        "visits": [visit_facts(each, live=reading is not None) for each in visits[:KEPT_VISITS]],
        "picture": {"rows": picture.shape[1], "levels": base64.b64encode(picture.tobytes()).decode()},
    }


def _receiver(receiver: Receiver) -> Answer:
    facts = {"source": receiver.source, "live": receiver.live, "trouble": receiver.trouble}
    return facts | {"health": asdict(receiver.vitals.health())}


def _latest(visits: Iterable[VisitSummary]) -> dict[str | None, VisitSummary]:
    """Each person's."""
    return {each.who: each for each in sorted(visits, key=lambda each: (each.here, each.time))}


def _resident(desk: Desk, name: str, visit: VisitSummary | None) -> Answer:
    if visit is None:
        return {"name": name, "room": None}
    return {"name": name, "room": visit.room, "here": desk.monitor(visit.room).verdict.name == name, "ago": ago(visit)}
