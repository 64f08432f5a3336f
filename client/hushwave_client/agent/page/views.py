"""All that the page can read."""

import asyncio
import base64
import time
from collections.abc import Awaitable, Callable
from dataclasses import asdict

from hushwave_client.agent.doctor.checks import examine
from hushwave_client.agent.doctor.findings import Finding
from hushwave_client.agent.page.actions import Answer, Desk, grant_facts, offered_sources
from hushwave_client.agent.receiver import Receiver
from hushwave_client.agent.watch import Watch
from hushwave_client.capture.live.health import Health
from hushwave_client.capture.live.setting import EXAMPLES
from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import grants, held_grants
from hushwave_client.recognition.visits import Visit
from hushwave_client.services import overview
from hushwave_client.storage.brokers import former_brokers
from hushwave_client.storage.folder import RESTORED, Home
from hushwave_client.storage.rooms import residents, rooms
from hushwave_client.storage.visits import labelled_visits


async def now(desk: Desk) -> Answer:
    household, names, switches = desk.household, residents(desk.home), desk.home.switches()
    return await guide(desk) | {
        "rooms": [_room(watch, names) for watch in household.watches.values()],
        "residents": [_resident(desk, name) for name in names],
        "switches": asdict(switches),
        "restored": RESTORED if switches.restored else "",
        "link": household.link,
        "mqtt": household.broker.now().said,
        "broker": asdict(household.broker.now()),
        "home_assistant": asdict(household.home_assistant.now()),
        "trouble": household.trouble,
    }


async def guide(desk: Desk) -> Answer:
    if desk.guide and desk.guide.progress.over and not set(desk.guide.residents) <= set(residents(desk.home)):
        desk.guide = None  # what it said may name someone who has been forgotten since
    return {"guide": desk.guide and asdict(desk.guide.progress)}


async def setup(desk: Desk) -> Answer:
    def gather(home: Home) -> Answer:
        lessons = {
            name: sum(len(room.learned.get(name, ())) for room in rooms(home).values()) for name in residents(home)
        }
        mqtt = home.settings_file.last_readable().mqtt
        broker = {"host": mqtt.host, "port": mqtt.port, "username": mqtt.username, "saved": bool(mqtt.password)}
        examples = [EXAMPLES[kind] for kind in ("espectre3", "ruview", "nexmon", "llrp")]
        return {"sources": offered_sources(home), "examples": examples, "lessons": lessons, "broker": broker}

    return await asyncio.to_thread(gather, desk.home) | {"search": desk.search and asdict(desk.search)}


async def privacy(desk: Desk) -> Answer:
    def gather(home: Home) -> Answer:
        credentials = home.credentials()
        return {
            "words": overview.in_words(home, time.time()),
            "budget": [asdict(each) for each in overview.spending(home)],
            "grants": [grant_facts(grant) for grant in grants(home).values()],
            "held": [grant_facts(grant) for grant in held_grants(home).values()],
            "left": [asdict(entry) for entry in audit.totals(audit.entries(home))],
            "days": audit.KEPT_HOURS // 24,
            "ingress": home.settings_file.last_readable().page.ingress is not None,
            "member": credentials and credentials.holder.name,
        }

    return await asyncio.to_thread(gather, desk.home)


async def export(desk: Desk) -> Answer:
    """The home's records about people, hour by hour, for the household to keep."""
    hourly = await asyncio.to_thread(lambda: [vars(entry) for entry in audit.entries(desk.home)])
    return {"format": 1} | await privacy(desk) | {"left": hourly}


async def health(desk: Desk) -> Answer:
    watches = desk.household.watches.values()
    healths = {each.source: each.vitals.health() for watch in watches for each in watch.receivers}
    findings = await examine(desk.home, healths)
    for line in (desk.household.broker.now(), desk.household.home_assistant.now()):
        if line.state != "off":
            well = line.state == "connected" and not line.remedy
            findings.append(Finding.of("Home Assistant", well, line.said, line.remedy))
    for broker in former_brokers(desk.home):
        left = f"The broker at {broker.host}, which this home used before, still holds its names."
        findings.append(Finding("Home Assistant", False, left, "Switch it on, and the agent removes them."))
    return {"findings": [asdict(finding) for finding in findings]}


VIEWS: dict[str, Callable[[Desk], Awaitable[Answer]]] = {
    view.__name__: view for view in (now, guide, setup, privacy, export, health)
}


def _room(watch: Watch, names: list[str]) -> Answer:
    verdict, reading, room, picture = watch.verdict, watch.reading, watch.room, watch.waterfall.picture()
    visit, receivers = watch.tracker.visit, [_receiver(each) for each in watch.receivers]
    return {
        "room": watch.name,
        "source": receivers[0]["source"] if receivers else "",
        "health": receivers[0]["health"] if receivers else asdict(Health(watch.trouble)),
        "receivers": receivers,
        "motion": reading and reading.motion,
        "occupied": reading and reading.occupied,
        "verdict": verdict.kind,
        "name": verdict.name,
        "best": verdict.best if verdict.best in names else None,
        "score": verdict.score,
        "probability": verdict.probability,
        "stranger": bool(visit and visit.stranger),
        "seconds": watch.seconds,
        "trouble": watch.trouble,
        "has_empty": bool(room and room.has_empty),
        "residents": list(room.takes) if room else [],
        "visits": [_visit(watch, visit) for visit in reversed(watch.history.latest) if visit.who in (None, *names)],
        "picture": {"rows": picture.shape[1], "levels": base64.b64encode(picture.tobytes()).decode()},
    }


def _receiver(receiver: Receiver) -> Answer:
    return {"source": receiver.source, "trouble": receiver.trouble, "health": asdict(receiver.vitals.health())}


def _visit(watch: Watch, visit: Visit) -> Answer:
    return {
        "id": visit.id,
        "name": visit.who,
        "here": visit is watch.tracker.visit and visit.name == watch.tracker.verdict.name,
        "ago": time.monotonic() - visit.latest,
        "seconds": visit.seconds,
        "corrected": visit.corrected,
        "learned": (label := labelled_visits(watch.home.store, watch.name).get(visit.id)) is not None and label.learned,
        "claimable": visit.teachable,
    }


def _resident(desk: Desk, name: str) -> Answer:
    if (seen := desk.household.last_seen(name)) is None:
        return {"name": name, "room": None}
    watch, visit = seen
    return {
        "name": name,
        "room": watch.name,
        "here": watch.verdict.name == name,
        "ago": time.monotonic() - visit.latest,
    }
