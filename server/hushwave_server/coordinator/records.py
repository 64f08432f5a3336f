"""Every replica's copy of what Redis holds about each home, which outlasts a loss of Redis.

A home that is online tells its grants again. Without this copy, an offline one would seem to have withdrawn them.
"""

import asyncio
from collections import defaultdict
from collections.abc import Callable, Iterator
from itertools import islice

from hushwave.v1.replica_pb2 import HomeRecord, HomeRecords
from hushwave_common.certificates import Role
from hushwave_server.cluster.bus import EVERYTHING, Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.coordinator.store import BATCH, Store
from hushwave_server.revocation import Issue, member_of
from hushwave_server.tasks import on_each


class Records:
    def __init__(self, bus: Bus, roster: Roster, store: Store, refuses: Callable[[Issue], bool]) -> None:
        self._roster, self._store, self._refuses = roster, store, refuses
        self._kept: dict[str, bytes] = {}
        self._granting: defaultdict[str, set[str]] = defaultdict(set)
        self._stale = asyncio.Event()
        bus.on("saved", self._note)
        bus.on_change(EVERYTHING, self._stale.set)

    async def run(self) -> None:
        await on_each(self._stale, self._compare_homes)

    async def has_granted(self, home: str, provider: str) -> bool:
        stored = await self._store.has_granted(home, provider)
        return (stored or home in self._granting.get(provider, ())) and self._is_member(home)

    async def granting(self, provider: str, after: str, count: int) -> list[str]:
        stored = await self._store.granting(provider, after, count)
        kept = sorted(home for home in self._granting.get(provider, ()) if home > after)
        return sorted({*filter(self._is_member, stored), *islice(filter(self._is_member, kept), count)})[:count]

    def offline(self) -> Iterator[tuple[str, HomeRecord]]:
        """The homes that have connected before, and have neither left nor been revoked."""
        for home in self._kept.keys() - self._roster.seats.keys():
            if not (record := self._record(home)).left and self._is_member(home):
                yield home, record

    async def _compare_homes(self) -> None:
        """Takes what is newer in Redis, and puts back what is newer here."""
        current = set()
        async for home, stored in self._store.homes():
            if stored.saved_ms >= self._record(home).saved_ms:
                self._keep(home, stored)
                current.add(home)
        lost = list(self._kept.keys() - current)
        for start in range(0, len(lost), BATCH):
            offline = (home for home in lost[start : start + BATCH] if home not in self._roster.seats)
            await self._store.save_homes({home: self._record(home) for home in offline if self._is_member(home)})

    def _note(self, _: str, saved: HomeRecords) -> None:
        for home, record in saved.records.items():
            self._keep(home, record)

    def _keep(self, home: str, record: HomeRecord) -> None:
        for provider in self._record(home).providers:
            self._granting[provider].discard(home)
        for provider in record.providers:
            self._granting[provider].add(home)
        self._kept[home] = record.SerializeToString()

    def _record(self, home: str) -> HomeRecord:
        return HomeRecord.FromString(self._kept.get(home, b""))

    def _is_member(self, home: str) -> bool:
        """Asked of what Redis holds too, where a replica's last save can land after a revocation."""
        record = self._record(home)
        return home not in self._kept or not self._refuses(
            Issue(record.key, member_of(Role.HOME, home), record.issued_ms)
        )
