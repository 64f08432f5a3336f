"""The audit log: all that left the home and to whom, counted by the hour. It holds no resident's name."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import msgspec

from hushwave_client.storage.folder import Home

HOUR = 3600
DAY_HOURS = 24
KEPT_HOURS = 90 * DAY_HOURS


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
    note_together(home, [(kind, to, size)], now)


def note_together(home: Home, messages: Iterable[tuple[str, str, int]], now: float) -> None:
    """The kind, recipient and size of several messages, in one write."""
    hour = str(int(now // HOUR))
    with home.log.transaction():
        record = home.log.get("hour", hour)
        rows = {(row["kind"], row["to"]): row for row in msgspec.json.decode(record or "[]")}
        for kind, to, size in messages:
            row = rows.get((kind, to)) or rows.setdefault((kind, to), vars(Entry(kind, to, 0, 0, now, now)))
            row.update(messages=row["messages"] + 1, size=row["size"] + size, last=max(row["last"], now))
        home.log.put("hour", hour, msgspec.json.encode(list(rows.values())))
        if record is None:
            home.log.keep_newest("hour", KEPT_HOURS)


def entries(home: Home, hours: int = KEPT_HOURS) -> Iterator[Entry]:
    """Of the last so many hours in which anything left, oldest first."""
    return (Entry(**row) for record in home.log.all("hour", newest=hours) for row in msgspec.json.decode(record))


def totals(hourly: Iterable[Entry]) -> list[Entry]:
    """One entry for each kind and recipient."""
    merged: dict[tuple[str, str], Entry] = {}
    for entry in hourly:
        key = entry.kind, entry.to
        merged[key] = merged[key].plus(entry) if key in merged else entry
    return list(merged.values())


class Allowance:
    """Each provider's answered queries of the last day, starting from the log so that a restart forgives none."""

    def __init__(self, home: Home, kinds: set[str]) -> None:
        self._asked: dict[str, dict[int, int]] = defaultdict(lambda: defaultdict(int))
        for entry in entries(home, hours=2 * DAY_HOURS):  # with room for a clock that was wrong
            if entry.kind in kinds:
                self._asked[entry.to][int(entry.last // HOUR)] += entry.messages

    def left(self, provider: str, per_day: int, now: float) -> int:
        asked, hour = self._asked[provider], int(now // HOUR)
        for other in [other for other in asked if abs(other - hour) > DAY_HOURS]:
            del asked[other]
        return max(0, per_day - sum(asked.values()))

    def take(self, provider: str, per_day: int, now: float) -> bool:
        if not self.left(provider, per_day, now):
            return False
        self._asked[provider][int(now // HOUR)] += 1
        return True
