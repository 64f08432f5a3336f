"""What Redis keeps of training: the leader's lease, each family's checkpoint, and the published models."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from redis.asyncio import Redis

from hushwave.v1.home_pb2 import Model
from hushwave.v1.operator_pb2 import TrainingPlan
from hushwave.v1.replica_pb2 import FamilyRecord
from hushwave_common.plan import Progress
from hushwave_common.wire import digest
from hushwave_server.training.orders import Order

LEASE_SECONDS = 6
KEPT_MODELS = 20
LEASE, SERIAL, REASONS = "hushwave:lease", "hushwave:serial", "hushwave:reasons"
ORDERS = "hushwave:orders"
"""When an operator last said "pause", and when "resume". The later one holds."""
FAMILIES, PLAN = "hushwave:families", "hushwave:plan"


class Deposed(Exception):
    """The lease has passed to another, or lapsed."""


class Overtaken(Exception):
    """The family's record is no longer the one that was read: an operator rolled back, or Redis was restored."""


class Archive:
    """A leader's every write is one transaction that holds only while its lease does."""

    def __init__(self, redis: Redis) -> None:
        self._redis: Any = redis
        self._orders = {"pause": 0.0, "resume": 0.0}
        self._plan = TrainingPlan()

    async def take_lease(self, lease: str) -> bool:
        return bool(await self._redis.set(LEASE, lease, nx=True, px=LEASE_SECONDS * 1000))

    async def keep_lease(self, lease: str) -> None:
        await self._fenced(lease, lambda change: change.pexpire(LEASE, LEASE_SECONDS * 1000))

    async def give_up_lease(self, lease: str) -> None:
        await self._fenced(lease, lambda change: change.delete(LEASE, REASONS))

    async def note_reason(self, family: str, why: str) -> None:
        await self._redis.hset(REASONS, family, why)

    async def paused(self) -> bool:
        """Also puts back an order that was read before, and that Redis has lost."""
        for order, stored in zip(self._orders, await self._redis.zmscore(ORDERS, list(self._orders)), strict=True):
            if self._orders[order] > (stored or 0):
                await self._redis.zadd(ORDERS, {order: self._orders[order]}, gt=True)
            self._orders[order] = max(self._orders[order], stored or 0)
        return self._orders["pause"] > self._orders["resume"]

    async def set_paused(self, paused: bool) -> None:
        """Dated after all earlier orders, even if the replicas' clocks differ."""
        await self.paused()
        time_ms = max(int(time.time() * 1000), max(self._orders.values()) + 1)
        await self._redis.zadd(ORDERS, {"pause" if paused else "resume": time_ms}, gt=True)

    async def plan(self) -> TrainingPlan:
        """Also puts back one that was read before, and that Redis has lost."""
        known, stored = self._plan, TrainingPlan.FromString(await self._redis.get(PLAN) or b"")
        if stored.made_ms < known.made_ms:
            await self._redis.set(PLAN, known.SerializeToString())
        self._plan = max(self._plan, stored, key=lambda plan: plan.made_ms)
        return self._plan

    async def set_plan(self, wait_for: int, trial_homes: Sequence[str]) -> None:
        made_ms = max(int(time.time() * 1000), (await self.plan()).made_ms + 1)
        plan = TrainingPlan(wait_for=wait_for, trial_homes=trial_homes, made_ms=made_ms)
        await self._redis.set(PLAN, plan.SerializeToString())

    async def overview(self) -> tuple[bool, str, dict[str, str], dict[str, FamilyRecord]]:
        """Whether training is paused, who leads, why each family waits, and their records."""
        paused, lease = await self.paused(), await self._redis.get(LEASE)
        reasons = {family.decode(): why.decode() for family, why in (await self._redis.hgetall(REASONS)).items()}
        return paused, (lease or b"").decode().rpartition("/")[0], reasons, await self.families()

    async def families(self) -> dict[str, FamilyRecord]:
        stored = await self._redis.hgetall(FAMILIES)
        return {family.decode(): FamilyRecord.FromString(record) for family, record in stored.items()}

    async def model(self, family: str, model: str) -> Model:
        return Model(family=family, id=model, weights=await self._redis.hget(_models(family), model))

    async def checkpoint(self, family: str) -> tuple[FamilyRecord, Progress | None]:
        """A full Redis refuses to read in a transaction, and a rollback between the two reads makes any write fail."""
        stored, vectors = await self._redis.hget(FAMILIES, family), await self._redis.get(_checkpoint(family))
        record = FamilyRecord.FromString(stored or b"")
        return record, Progress(record.round, *np.frombuffer(vectors, "<f4").reshape(3, -1)) if vectors else None

    async def next_serial(self, lease: str, family: str, record: FamilyRecord) -> int:
        """Above all earlier ones even if Redis has forgotten them. Getting it shows that a round could be saved."""
        serial = max(int(await self._redis.get(SERIAL) or 0) + 1, int(time.time() * 1000))
        await self._fenced(lease, lambda change: change.set(SERIAL, serial), family, record.revision)
        return serial

    async def save(self, lease: str, family: str, record: FamilyRecord, progress: Progress) -> None:
        vectors = np.concatenate([progress.model, progress.momentum, progress.energy], dtype="<f4").tobytes()
        record.round = progress.rounds
        await self._revise(lease, family, record, lambda change: change.set(_checkpoint(family), vectors))

    async def note(self, lease: str, family: str, record: FamilyRecord) -> None:
        """A change to the record alone."""
        await self._revise(lease, family, record, lambda _: None)

    async def amend(self, lease: str, family: str, change: Callable[[FamilyRecord], None]) -> None:
        """A change to whatever the record has become, unless Redis has lost it."""
        while stored := await self._redis.hget(FAMILIES, family):
            change(record := FamilyRecord.FromString(stored))
            with suppress(Overtaken):
                await self.note(lease, family, record)
                return

    async def publish(
        self, lease: str, family: str, record: FamilyRecord, progress: Progress, homes: int, try_on: Sequence[str] = ()
    ) -> str:
        """The model's id. It becomes the current one, unless there are homes to try it on."""
        weights = progress.model.astype("<f4").tobytes()
        published = digest(weights)
        if try_on:
            record.trial, record.trial_homes[:] = published, try_on
        else:
            record.model = published
        before = {each.id for each in record.models}
        record.models.add(id=published, published_ms=int(time.time() * 1000), homes=homes)
        if len(record.models) > KEPT_MODELS:
            del record.models[next((at for at, each in enumerate(record.models[:-1]) if each.id != record.model), 0)]
        dropped = before - {each.id for each in record.models}
        record.run, record.round = "", 0

        def write(change: Any) -> None:
            change.hset(_models(family), published, weights).delete(_checkpoint(family))
            for model in dropped:
                change.hdel(_models(family), model)

        await self._revise(lease, family, record, write)
        return published

    async def abandon(self, lease: str, family: str, record: FamilyRecord) -> None:
        record.run, record.round = "", 0
        await self._revise(lease, family, record, lambda change: change.delete(_checkpoint(family)))

    async def carry_out(self, order: Order, model: str) -> str | None:
        """On the family that keeps this model, if any, which it gives. An order leaves no run in progress."""

        async def attempt(change: Any) -> str | None:
            for family, stored in (await change.hgetall(FAMILIES)).items():
                record = FamilyRecord.FromString(stored)
                if any(kept.id == model for kept in record.models):
                    order(record, model)
                    record.revision += 1
                    change.multi()
                    change.hset(FAMILIES, family, record.SerializeToString()).delete(_checkpoint(family.decode()))
                    if all(kept.id != model for kept in record.models):
                        change.hdel(_models(family.decode()), model)
                    return str(family.decode())
            return None

        family: str | None = await self._redis.transaction(attempt, FAMILIES, value_from_callable=True)
        return family

    async def _revise(self, lease: str, family: str, record: FamilyRecord, write: Callable[[Any], None]) -> None:
        record.revision += 1
        stored = record.SerializeToString()
        await self._fenced(
            lease, lambda change: write(change.hset(FAMILIES, family, stored)), family, record.revision - 1
        )

    async def _fenced(self, lease: str, write: Callable[[Any], None], family: str = "", revision: int = 0) -> None:
        async def attempt(change: Any) -> None:
            if await change.get(LEASE) != lease.encode():
                raise Deposed
            if family and FamilyRecord.FromString(await change.hget(FAMILIES, family) or b"").revision != revision:
                raise Overtaken
            change.multi()
            write(change)

        await self._redis.transaction(attempt, LEASE, *([FAMILIES] if family else []))


def _checkpoint(family: str) -> str:
    return f"hushwave:checkpoint:{family}"


def _models(family: str) -> str:
    return f"hushwave:models:{family}"
