"""The audit log: all that left the home and to whom, counted by the hour. It holds no resident's name."""

import json
from collections import defaultdict
from dataclasses import dataclass

from hushwave_client.home.folder import Home

HOUR = 3600
KEPT_HOURS = 90 * 24


@dataclass(frozen=True)
class Entry:
    kind: str
    to: str
    messages: int
    size: int
    first: float
    last: float

    def plus(self, other: "Entry") -> "Entry":
        first, last = min(self.first, other.first), max(self.last, other.last)
        return Entry(self.kind, self.to, self.messages + other.messages, self.size + other.size, first, last)


def note(home: Home, kind: str, to: str, size: int, now: float) -> None:
    """Called before sending, so that what cannot be logged does not leave."""
    hour = str(int(now // HOUR))
    with home.log.transaction():
        known = _parse(home.log.get("hour", hour))
        merged = totals([*known, Entry(kind, to, 1, size, now, now)])
        home.log.put("hour", hour, json.dumps([vars(entry) for entry in merged]).encode())
        if not known:
            home.log.keep_newest("hour", KEPT_HOURS)


def entries(home: Home) -> list[Entry]:
    """Oldest hour first."""
    return [entry for record in home.log.all("hour") for entry in _parse(record)]


def totals(hourly: list[Entry]) -> list[Entry]:
    """One entry for each kind and recipient."""
    merged: dict[tuple[str, str], Entry] = {}
    for entry in hourly:
        key = entry.kind, entry.to
        merged[key] = merged[key].plus(entry) if key in merged else entry
    return list(merged.values())


class Allowance:
    """Each provider's answered queries of the last day, starting from the log so that a restart forgives none."""

    def __init__(self, logged: list[Entry], kinds: set[str]) -> None:
        self._asked: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for entry in logged:
            if entry.kind in kinds:
                self._asked[entry.to][int(entry.last // HOUR)] += entry.messages

    def take(self, provider: str, per_day: int, now: float) -> bool:
        asked, hour = self._asked[provider], int(now // HOUR)
        for other in [other for other in asked if abs(other - hour) > 24]:
            del asked[other]
        if sum(asked.values()) >= per_day:
            return False
        asked[hour] += 1
        return True


def _parse(record: bytes | None) -> list[Entry]:
    return [Entry(**facts) for facts in json.loads(record or "[]")]
