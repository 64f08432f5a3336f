"""What Home Assistant is told, in its discovery format. Topics hold keyed hashes, and never a name."""

import json
import time
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from typing import Any

from hushwave_client.agent.household import Household
from hushwave_client.agent.watch import Watch
from hushwave_client.recognition.visits import Visit
from hushwave_client.storage.identities import resident_key, room_key
from hushwave_client.storage.rooms import residents

ONLINE, OFFLINE = "online", "offline"
STRANGER, VISIT = "unknown_person", "visit"
CLOCK_SLACK = 2.0

Retained = dict[str, str | None]
"""Payloads by topic. None leaves what the broker holds, as for a resident not seen since the agent started."""


class Topics:
    def __init__(self, household: Household, prefix: str) -> None:
        self._household, self._prefix = household, prefix
        self._hash = cache(lambda *what: household.home.secret("mqtt", *what)[:6].hex())
        self.node = f"hushwave_{self._hash('home')}"
        self._base = f"hushwave/{self._hash('home')}"
        self.status = f"{self._base}/status"
        self.birth = f"{prefix}/status"
        self.own = f"{prefix}/+/{self.node}/+/config", f"{self._base}/#"
        """Filters for all that this home has ever left on the broker."""
        self._origin = {"name": "Hushwave", "sw_version": version("hushwave")}
        self._epoch = 0.0

    def discovery(self) -> Retained:
        found: Retained = {}
        for room in self._household.watches:
            found |= self._room_entities(room)
        for name in residents(self._household.home):
            found |= self._resident_entities(name)
        return found

    def room_states(self, hold_seconds: float) -> Retained:
        found: Retained = {}
        for room, watch in self._household.watches.items():
            found[self._topic("room", room)] = _room_state(watch, hold_seconds)
            found[self._topic("room", room, "signal")] = OFFLINE if watch.verdict.kind == "no_signal" else ONLINE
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

    def _resident_state(self, name: str) -> str | None:
        if (seen := self._household.last_seen(name, shared=True)) and seen[1].shared:
            watch, (first, last) = seen[0], seen[1].shared
            moment = self._epoch + (first if seen[1] is watch.tracker.visit else last)
            return json.dumps({"room": watch.name, "time": datetime.fromtimestamp(int(moment), UTC).isoformat()})
        taken_back = any(name in watch.history.taken_back for watch in self._household.watches.values())
        return json.dumps({"room": None, "time": None}) if taken_back else None

    def _room_entities(self, room: str) -> Retained:
        heard = [{"topic": self.status}, {"topic": self._topic("room", room, "signal")}]
        shared = {"availability": heard, "availability_mode": "all"}
        event = {"event_types": [STRANGER], "state_topic": self.stranger(room)[0], "icon": "mdi:account-question"}
        visits = {"event_types": [VISIT], "state_topic": self._topic("room", room, VISIT), "icon": "mdi:walk"}
        return self._entities(
            "room",
            room,
            ("binary_sensor", "Motion", shared | _reading("motion", device_class="motion")),
            ("binary_sensor", "Occupancy", shared | _reading("occupancy", device_class="occupancy")),
            ("sensor", "Resident", shared | _reading("resident", icon="mdi:account")),
            ("event", "Unknown person", shared | event),
            ("event", "Visit", shared | visits),
        )

    def _resident_entities(self, name: str) -> Retained:
        return self._entities(
            "resident",
            name,
            ("sensor", "Last room", _reading("room", icon="mdi:map-marker-account")),
            ("sensor", "Last seen", _reading("time", device_class="timestamp")),
        )

    def _entities(self, kind: str, name: str, *entities: tuple[str, str, dict[str, Any]]) -> Retained:
        key = f"{kind}_{self._key(kind, name)}"
        device = {
            "identifiers": [f"{self.node}_{key}"],
            "name": name,
            "manufacturer": "Hushwave",
            "model": kind.title(),
        }
        shared = {"state_topic": self._topic(kind, name), "availability": [{"topic": self.status}], "qos": 1}
        found: Retained = {}
        for component, label, particular in entities:
            entity = f"{key}_{label.lower().replace(' ', '_')}"
            naming = {"name": label, "unique_id": f"{self.node}_{entity}", "device": device, "origin": self._origin}
            found[f"{self._prefix}/{component}/{self.node}/{entity}/config"] = json.dumps(naming | shared | particular)
        return found

    def _key(self, kind: str, name: str) -> str:
        return self._hash(kind, (room_key if kind == "room" else resident_key)(self._household.home.store, name))

    def _topic(self, kind: str, name: str, leaf: str = "state") -> str:
        return f"{self._base}/{kind}/{self._key(kind, name)}/{leaf}"


def _reading(field: str, **options: str) -> dict[str, Any]:
    """A sensor of plain text would show null as the word None, and a cleared topic has no JSON."""
    value = f"value_json.{field}" if "device_class" in options else f"(value_json.{field} or 'unknown')"
    return {"value_template": f"{{{{ {value} if value_json is defined }}}}", **options}


def _room_state(watch: Watch, hold_seconds: float) -> str:
    reading, visit = watch.reading, watch.tracker.visit
    if reading is None:
        return json.dumps({"occupancy": None, "motion": None, "resident": None})
    held = reading.occupied or time.monotonic() - watch.last_occupied < hold_seconds
    unnamed = "nobody" if not reading.occupied else "stranger" if visit and visit.stranger else "someone"
    return json.dumps(
        {"occupancy": _switch(held), "motion": _switch(reading.motion), "resident": watch.verdict.name or unnamed}
    )


def _switch(on: bool) -> str:
    return "ON" if on else "OFF"
