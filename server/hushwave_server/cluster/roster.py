"""Which homes are online, and at which replica. Every replica holds all of it in memory, and none of it is stored."""

import sys
from collections import defaultdict
from collections.abc import Callable, Mapping
from copy import deepcopy
from dataclasses import dataclass

from hushwave.v1.home_pb2 import Health, ModelSpec
from hushwave.v1.replica_pb2 import Attendance


@dataclass(frozen=True, slots=True)
class Part:
    """A home's part in one family."""

    willing: bool
    fresh: bool
    model: str
    tuning: tuple[float, ...]
    reviewed: bool = False


@dataclass(frozen=True, slots=True)
class Seat:
    replica: str
    since_ms: int
    version: str
    parts: Mapping[str, Part]
    providers: tuple[str, ...]
    """Those that hold a grant."""
    agent: bytes = b""
    health: Health | None = None

    def same_stream(self, other: "Seat | None") -> bool:
        return other is not None and (other.replica, other.since_ms) == (self.replica, self.since_ms)


class Roster:
    def __init__(self) -> None:
        self.seats: dict[str, Seat] = {}
        self.families: defaultdict[str, dict[str, Part]] = defaultdict(dict)
        self.specs: dict[str, ModelSpec] = {}
        self.when_changed: list[Callable[[str], None]] = []

    def note(self, replica: str, attendance: Attendance) -> None:
        for entry in attendance.entries:
            parts = {
                family.id: Part(family.willing, family.fresh, family.model, tuple(family.tuning), family.reviewed)
                for family in entry.families
            }
            providers = tuple(map(sys.intern, entry.providers))
            health = deepcopy(entry.health) if entry.health.shared else None  # or it keeps the whole envelope alive
            seat = Seat(replica, entry.since_ms, entry.version, parts, providers, entry.agent, health)
            known = self.seats.get(entry.home)
            if entry.gone:
                if seat.same_stream(known):
                    self._seat(entry.home, None)
            elif known is None or known.since_ms <= seat.since_ms:
                for family in entry.families:
                    if family.id not in self.specs:
                        self.specs[family.id] = ModelSpec.FromString(family.spec)
                self._seat(entry.home, seat)

    def lose(self, replica: str) -> None:
        for home in [home for home, seat in self.seats.items() if seat.replica == replica]:
            self._seat(home, None)

    def willing(self, family: str) -> dict[str, Part]:
        return {home: part for home, part in self.families.get(family, {}).items() if part.willing}

    def _seat(self, home: str, seat: Seat | None) -> None:
        before = self.seats.pop(home, None)
        if seat:
            self.seats[home] = seat
            for family, part in seat.parts.items():
                self.families[family][home] = part
        for family in before.parts if before else ():
            if not (seat and family in seat.parts):
                del self.families[family][home]
                if not self.families[family]:
                    del self.families[family], self.specs[family]
        for handler in self.when_changed:
            handler(home)
