"""What the replicas keep in Redis about members. None of it comes from inside a home."""

from collections.abc import AsyncIterator, Collection, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from redis import OutOfMemoryError
from redis.asyncio import BlockingConnectionPool, Redis
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from hushwave.v1.home_pb2 import Welcome
from hushwave.v1.identity_pb2 import SignedOffer
from hushwave.v1.registrar_pb2 import Revocation
from hushwave.v1.replica_pb2 import HomeRecord
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_server.revocation import Cutoffs, Issue, all_cutoffs

FORMAT = 1
REDIS_SECONDS = 4
HOMES, UPDATES, REVOKED = "hushwave:homes", "hushwave:updates", "hushwave:revocations"
RECEIPTS = "hushwave:receipts"
BATCH = 500
"""Homes in one write, or in one envelope."""


class Update(NamedTuple):
    """The last that a home sent."""

    serial: int
    receipt: bytes


def connect(url: str, password: str | None) -> Redis:
    """A command is never sent twice, and waits for a free connection rather than opening more."""
    try:
        pool = BlockingConnectionPool.from_url(
            url,
            password=password,
            protocol=2,
            max_connections=16,
            timeout=REDIS_SECONDS,
            socket_timeout=REDIS_SECONDS,
            socket_connect_timeout=REDIS_SECONDS,
            retry=Retry(NoBackoff(), 0),
        )
    except ValueError:
        raise HushwaveError("The Redis URL is malformed. Write redis://HOST:PORT, or rediss:// for TLS.") from None
    return Redis.from_pool(pool)


class Store:
    def __init__(self, redis: Redis) -> None:
        self._redis: Any = redis

    async def check_format(self) -> bool:
        """Whether Redis was empty."""
        found = await self._redis.get("hushwave:format")
        if found is None:
            await self._redis.set("hushwave:format", FORMAT)
        elif int(found) != FORMAT:
            raise HushwaveError(f"Redis holds format {int(found)}, not {FORMAT}. Run the release that wrote it.")
        return found is None

    async def is_full(self) -> bool:
        """Redis refuses this write when it is over its memory limit, and otherwise it changes nothing."""
        try:
            await self._redis.set("hushwave:never", "", xx=True)
        except OutOfMemoryError:
            return True
        return False

    async def is_revoked(self, issue: Issue) -> bool:
        subjects = [issue.key, issue.member]
        found = zip(subjects, await self._redis.zmscore(REVOKED, subjects), strict=True)
        return issue.revoked_by({subject: until for subject, until in found if until is not None})

    async def revoked(self) -> Cutoffs:
        return dict(await self._redis.zrange(REVOKED, 0, -1, withscores=True))

    async def revoke(self, revocations: Sequence[Revocation]) -> None:
        """A revoked home also drops out of the lists, unless its name has since been given to another."""
        if not revocations:
            return
        await self._redis.zadd(REVOKED, all_cutoffs(revocations), gt=True)
        records = await self._redis.hmget(HOMES, [each.name for each in revocations])
        async with self._redis.pipeline() as change:
            for each, stored in zip(revocations, records, strict=True):
                record = HomeRecord.FromString(stored or b"")
                if each.role == Role.HOME and (record.key == each.key or record.issued_ms <= each.until_ms):
                    for provider in record.providers:
                        change.zrem(_granted(provider), each.name)
                    change.hdel(HOMES, each.name)
            await change.execute()

    async def save_homes(self, records: Mapping[str, HomeRecord]) -> None:
        async with self._redis.pipeline() as change:
            before = await self._redis.hmget(HOMES, list(records)) if records else []
            for (home, record), old in zip(records.items(), before, strict=True):
                for provider in set(HomeRecord.FromString(old or b"").providers) - set(record.providers):
                    change.zrem(_granted(provider), home)
                for provider in record.providers:
                    change.zadd(_granted(provider), {home: 0})
                change.hset(HOMES, home, record.SerializeToString())
            await change.execute()

    async def save_updates(self, updates: Mapping[bytes, Update]) -> None:
        async with self._redis.pipeline() as change:
            for key, update in updates.items():
                change.hset(UPDATES, key, update.serial).hset(RECEIPTS, key, update.receipt)
            await change.execute()

    async def homes(self) -> AsyncIterator[tuple[str, HomeRecord]]:
        async for home, record in self._redis.hscan_iter(HOMES, count=1000):
            yield home.decode(), HomeRecord.FromString(record)

    async def welcome(self, home: str, key: bytes) -> Welcome:
        """By key, because a new home under a name that was used before has spent and withdrawn nothing."""
        async with self._redis.pipeline(transaction=False) as reads:  # a Redis that is full refuses all in a MULTI
            serial, receipt, stored = await reads.hget(UPDATES, key).hget(RECEIPTS, key).hget(HOMES, home).execute()
        welcome = Welcome(last_update_serial=int(serial or 0), update_receipt=receipt)
        if (record := HomeRecord.FromString(stored or b"")).key == key:
            welcome.withdrawals, welcome.withdrawals_receipt = record.withdrawals, record.withdrawals_receipt
        return welcome

    async def has_granted(self, home: str, provider: str) -> bool:
        return await self._redis.zscore(_granted(provider), home) is not None

    async def granting(self, provider: str, after: str, count: int) -> list[str]:
        homes: Iterable[bytes] = await self._redis.zrangebylex(_granted(provider), f"({after}", "+", 0, count)
        return [home.decode() for home in homes]

    async def count_offers(self, provider: str, now: float) -> int:
        return int(await self._redis.zcount(_offered(provider), now, "+inf"))

    async def offered(self, provider: str, now: float) -> list[str]:
        return [code.decode() for code in await self._redis.zrangebyscore(_offered(provider), now, "+inf")]

    async def leave_offer(self, provider: str, code: str, offer: SignedOffer, now: float, expires: float) -> None:
        async with self._redis.pipeline() as change:
            change.set(_offer(code), offer.SerializeToString(), px=int((expires - now) * 1000) + 1)
            change.zremrangebyscore(_offered(provider), "-inf", now).zadd(_offered(provider), {code: expires})
            await change.execute()

    async def offer(self, code: str) -> SignedOffer | None:
        found = await self._redis.get(_offer(code))
        return None if found is None else SignedOffer.FromString(found)

    async def drop_offers(self, codes: Collection[str]) -> None:
        if codes:
            await self._redis.delete(*map(_offer, codes))


def _offer(code: str) -> str:
    return f"hushwave:offer:{code}"


def _offered(provider: str) -> str:
    return f"hushwave:offered:{provider}"


def _granted(provider: str) -> str:
    return f"hushwave:granted:{provider}"
