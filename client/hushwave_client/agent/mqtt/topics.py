"""What Home Assistant is told, in its discovery format. Topics hold keyed hashes, and never a name."""

import json
import time
from collections.abc import Iterable
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from hushwave_client.agent.household import Household
from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.recognition.visits import Visit
from hushwave_client.services.visits import VisitSummary
from hushwave_client.storage.identities import resident_key
from hushwave_client.storage.rooms import residents, rooms
from hushwave_client.storage.settings import MqttSettings
from hushwave_common.errors import HushwaveError

ONLINE, OFFLINE = "online", "offline"
STRANGER, VISIT, QUESTION = "unknown_person", "visit", "question"
CLOCK_SLACK = 2.0

Retained = dict[str, str | None]
"""Payloads by topic. None leaves what the broker holds, as for a resident not seen since the agent started."""


class Topics:
    def __init__(self, household: Household, settings: MqttSettings) -> None:
        self._household, self._settings = household, settings
        self._prefix = prefix = settings.discovery_prefix
        self._hash = cache(lambda *what: household.home.secret("mqtt", *what)[:6].hex())
        self.node = f"hushwave_{self._hash('home')}"
        self._base = f"hushwave/{self._hash('home')}"
        self.status = f"{self._base}/status"
        self.inbox, self._questions = f"{self._base}/answer", f"{self._base}/{QUESTION}"
        self.birth = f"{prefix}/status"
        self.own = f"{prefix}/+/{self.node}/+/config", f"{self._base}/#"
        """Filters for all that this home has ever left on the broker."""
        self._origin = {"name": "Hushwave", "sw_version": version("hushwave")}
        self._epoch = 0.0

    def discovery(self) -> Retained:
        found = self._home_entities() if self._settings.learn else {}
        for room in self._household.monitors:
            found |= self._room_entities(room)
        for name in residents(self._household.home):
            found |= self._resident_entities(name)
        return found

    def room_states(self) -> Retained:
        found: Retained = {}
        for room, monitor in self._household.monitors.items():
            found[self._topic("room", room)] = _room_state(monitor, self._settings.hold_seconds)
            found[self._topic("room", room, "guess")] = _best_guess(monitor)
            found[self._topic("room", room, "signal")] = OFFLINE if monitor.verdict.kind == "no_signal" else ONLINE
        return found

    def resident_states(self) -> Retained:
        if abs((epoch := time.time() - time.monotonic()) - self._epoch) > CLOCK_SLACK:
            self._epoch = epoch  # the clock was set, and all times move with it
        return {self._topic("resident", name): self._resident_state(name) for name in residents(self._household.home)}

    def stranger(self, room: str) -> tuple[str, str]:
        return self._topic("room", room, "event"), json.dumps({"event_type": STRANGER})

    def visit(self, room: str, visit: Visit) -> tuple[str, str]:
        facts = {"event_type": VISIT, "id": visit.id, "resident": visit.who, "seconds": round(visit.seconds)}
        return self._topic("room", room, VISIT), json.dumps(facts)

    def question(self, visit: VisitSummary) -> tuple[str, str]:
        """The likeliest residents come first, since a phone shows only a few."""
        room, away = rooms(self._household.home).get(visit.room), self._household.away
        names = sorted(room.takes if room else (), key=lambda name: (name != visit.best, name in away))
        choices = [{"name": name, "key": self._key("resident", name)} for name in names]
        facts = {"event_type": QUESTION, "id": visit.id, "room": visit.room, "time": _iso(visit.time)}
        return self._questions, json.dumps(facts | {"residents": choices})

    def resident_of(self, key: str) -> str:
        for name in residents(self._household.home):
            if self._key("resident", name) == key:
                return name
        raise HushwaveError("This home has no such resident.")

    def _resident_state(self, name: str) -> str | None:
        if (seen := self._household.last_seen(name, shared=True)) and seen[1].shared:
            monitor, (first, last) = seen[0], seen[1].shared
            moment = self._epoch + (first if seen[1] is monitor.tracker.visit else last)
            return json.dumps({"room": monitor.name, "time": _iso(moment)})
        taken_back = any(name in monitor.history.taken_back for monitor in self._household.monitors.values())
        return json.dumps({"room": None, "time": None}) if taken_back else None

    def _home_entities(self) -> Retained:
        question = {"event_types": [QUESTION], "state_topic": self._questions, "icon": "mdi:comment-question"}
        answer = {"command_topic": self.inbox, "icon": "mdi:reply"}
        return self._entities("home", "Hushwave", "home", ("event", "Question", question), ("notify", "Answer", answer))

    def _room_entities(self, room: str) -> Retained:
        heard = [{"topic": self.status}, {"topic": self._topic("room", room, "signal")}]
        shared = {"availability": heard, "availability_mode": "all", "state_topic": self._topic("room", room)}
        guess = dict.fromkeys(("state_topic", "json_attributes_topic"), self._topic("room", room, "guess"))
        guess["json_attributes_template"] = "{{ value or '{}' }}"  # a cleared topic has no JSON
        event = {"event_types": [STRANGER], "state_topic": self.stranger(room)[0], "icon": "mdi:account-question"}
        visits = {"event_types": [VISIT], "state_topic": self._topic("room", room, VISIT), "icon": "mdi:walk"}
        return self._entities(
            "room",
            room,
            f"room_{self._key('room', room)}",
            ("binary_sensor", "Motion", shared | _reading("motion", device_class="motion")),
            ("binary_sensor", "Occupancy", shared | _reading("occupancy", device_class="occupancy")),
            ("sensor", "Resident", shared | _reading("resident", icon="mdi:account")),
            ("sensor", "Best guess", shared | guess | _reading("text", icon="mdi:account-search")),
            ("event", "Unknown person", shared | event),
            ("event", "Visit", shared | visits),
        )

    def _resident_entities(self, name: str) -> Retained:
        shared = {"state_topic": self._topic("resident", name)}
        return self._entities(
            "resident",
            name,
            f"resident_{self._key('resident', name)}",
            ("sensor", "Last room", shared | _reading("room", icon="mdi:map-marker-account")),
            ("sensor", "Last seen", shared | _reading("time", device_class="timestamp")),
        )

    def _entities(self, kind: str, name: str, key: str, *entities: tuple[str, str, dict[str, Any]]) -> Retained:
        device = {
            "identifiers": [f"{self.node}_{key}"],
            "name": name,
            "manufacturer": "Hushwave",
            "model": kind.title(),
        }
        shared = {"availability": [{"topic": self.status}], "qos": 1}
        found: Retained = {}
        for component, label, particular in entities:
            entity = f"{key}_{label.lower().replace(' ', '_')}"
            naming = {"name": label, "unique_id": f"{self.node}_{entity}", "device": device, "origin": self._origin}
            found[f"{self._prefix}/{component}/{self.node}/{entity}/config"] = json.dumps(naming | shared | particular)
        return found

    def _key(self, kind: str, name: str) -> str:
        household = self._household
        key = household.room_keys.of(name) if kind == "room" else resident_key(household.home.store, name)
        return self._hash(kind, key)

    def _topic(self, kind: str, name: str, leaf: str = "state") -> str:
        return f"{self._base}/{kind}/{self._key(kind, name)}/{leaf}"


def in_removal_order(topics: Iterable[str]) -> list[str]:
    """Entities go before their states, so that none is left to read an empty one."""
    return sorted(topics, key=lambda each: not each.endswith("/config"))


def _reading(field: str, **options: str) -> dict[str, Any]:
    """A sensor of plain text would show null as the word None, and a cleared topic has no JSON."""
    value = f"value_json.{field}" if "device_class" in options else f"(value_json.{field} or 'unknown')"
    return {"value_template": f"{{{{ {value} if value_json is defined }}}}", **options}


def _room_state(monitor: RoomMonitor, hold_seconds: float) -> str:
    reading, visit = monitor.reading, monitor.tracker.visit
    if reading is None:
        return json.dumps({"occupancy": None, "motion": None, "resident": None})
    held = reading.occupied or time.monotonic() - monitor.last_occupied < hold_seconds
    unnamed = "nobody" if not reading.occupied else "stranger" if visit and visit.stranger else "someone"
    return json.dumps(
        {"occupancy": _switch(held), "motion": _switch(reading.motion), "resident": monitor.verdict.name or unnamed}
    )


def _best_guess(monitor: RoomMonitor) -> str:
    """Its text is never a bare name, so that no automation takes it for one, and it never claims to be certain."""
    probable, room = monitor.probable, monitor.room
    if not (probable and room and (monitor.verdict.name or len(room.takes) > 1)):  # anyone is closest to the only one
        return json.dumps({"text": "No guess", "resident": None, "percent": None})
    name, percent = probable[0], min(99, round(100 * probable[1]))
    return json.dumps({"text": f"Probably {name}, {percent}%", "resident": name, "percent": percent})


def _iso(moment: float) -> str:
    return datetime.fromtimestamp(int(moment), UTC).isoformat()


def _switch(on: bool) -> str:
    return "ON" if on else "OFF"
