"""Providers' queries: each is checked against its grant as that stands now, then answered or denied."""

import asyncio
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.identity_pb2 import KIND_LIST_GRANTS, KIND_WATCH, Statement
from hushwave_client.federation.remembering import Remembered
from hushwave_client.federation.uplink import Outgoing
from hushwave_client.privacy import audit
from hushwave_client.privacy.disclosure import Scene, covers, disclose
from hushwave_client.privacy.grants import KINDS, Grant, grants, kind_of
from hushwave_client.storage.folder import TICK_SECONDS, Home
from hushwave_common.answers import Session, make_answer, session_at, sign_statement
from hushwave_common.certificates import Credentials
from hushwave_common.pairing import prove_code
from hushwave_common.wire import MAX_NONCE_BYTES

MAX_WATCHES = 4
"""Open at once, for one provider. They tick together, so more would tell it nothing more."""
REMAINING_BYTES = 16
UNGRANTED = "someone without a grant"
RATIONED = {kind_of(word): f"{word} answer" for word in KINDS}
"""The queries that count against a grant's daily allowance, and what the audit log calls their answers."""
_proof = lru_cache(maxsize=256)(prove_code)


@dataclass(frozen=True)
class Moment:
    """The home as it is now, read once for all the replies that leave together."""

    home: Home
    credentials: Credentials
    scenes: Sequence[Scene]
    grants: Mapping[str, Grant]
    paused: bool
    allowance: audit.Allowance

    def refusal(self, query: wire.Query) -> Outgoing | None:
        grant = self.grants.get(query.provider)
        if (
            grant is None
            or grant.certified_key != query.provider_key.hex()
            or not grant.in_force(time.time())
            or not covers(self.home, grant, query.kind, query.pseudonym)
            or max(len(query.nonce), len(query.pseudonym)) > MAX_NONCE_BYTES
        ):
            return self.denial(query, wire.DENIAL_NOT_GRANTED)
        return self.denial(query, wire.DENIAL_PAUSED) if self.paused else None

    def denial(self, query: wire.Query, why: wire.Denial.ValueType) -> Outgoing:
        asker = query.provider if query.provider in self.grants else UNGRANTED  # made-up names fill no log
        return Outgoing(wire.QueryReply(id=query.id, denial=why), "denial", asker)

    def answer(self, query: wire.Query, sequence: int = 1, watched: float = 0) -> Outgoing:
        grant, holder, now = self.grants[query.provider], self.credentials.holder, time.time()
        header = Statement(
            home=holder.name,
            provider=query.provider,
            kind=query.kind,
            nonce=query.nonce,
            pseudonym=query.pseudonym,
            time_ms=round(1000 * now),
            sequence=sequence,
        )
        if query.kind == KIND_WATCH:
            header.watched_ms, header.watch_seconds = round(1000 * watched), grant.watch_seconds
        if _waits(query) and sequence == 1:
            header.waiting = True
            answer, kind = sign_statement(header, self.credentials), "watch confirmation"
        else:
            findings, size = disclose(self.home, grant, query.kind, query.pseudonym, self.scenes)
            findings.remaining.queries = self.allowance.left(grant.provider, grant.per_day, now)
            findings.remaining.expires_ms = round(1000 * grant.expires)
            sealing = _sealing(grant, holder.name, query.session)
            answer = make_answer(header, findings, self.credentials, sealing, size + REMAINING_BYTES)
            kind = "watch update" if sequence > 1 else RATIONED.get(query.kind, "list grants answer")
        if proof := _proof(grant.code, holder.name, holder.identity):
            answer.pairing.CopyFrom(proof)
        return Outgoing(wire.QueryReply(id=query.id, answer=answer), kind, query.provider)


@dataclass
class OpenWatch:
    query: wire.Query
    began: float
    due: float
    sequence: int = 1


class Answering:
    """Lasts as long as one stream."""

    def __init__(
        self,
        home: Home,
        credentials: Credentials,
        scenes: Callable[[], Sequence[Scene]],
        send: Callable[[Sequence[Outgoing]], None],
    ) -> None:
        self._home, self._credentials, self._scenes, self._send = home, credentials, scenes, send
        self._consent = Remembered(home, lambda: (grants(home), home.switches().paused), TICK_SECONDS)
        self._allowance = audit.Allowance(home, set(RATIONED.values()))
        self._watches: dict[str, OpenWatch] = {}
        self._watched = asyncio.Event()

    def ask(self, queries: Iterable[wire.Query]) -> None:
        moment = self._moment()
        self._send([moment.refusal(query) or self._reply(moment, query) for query in queries])

    def end(self, query_id: str) -> None:
        self._watches.pop(query_id, None)

    async def keep_watches(self) -> None:
        """Answers each when it is due, and wakes in between only to notice a revocation."""
        while await self._watched.wait():
            while self._watches:
                soonest = min(watch.due for watch in self._watches.values())
                await asyncio.sleep(min(TICK_SECONDS, soonest - time.monotonic()))
                moment, now = self._moment(), time.monotonic()
                updates = [self._update(moment, watch, now) for watch in list(self._watches.values())]
                self._send([update for update in updates if update])
            self._watched.clear()

    def _moment(self) -> Moment:
        return Moment(self._home, self._credentials, self._scenes(), *self._consent.now(), self._allowance)

    def _reply(self, moment: Moment, query: wire.Query) -> Outgoing:
        grant = moment.grants[query.provider]
        if query.kind == KIND_WATCH and not self._may_watch(query):
            return moment.denial(query, wire.DENIAL_WATCHES)
        free = query.kind == KIND_LIST_GRANTS or _waits(query)
        if not free and not self._allowance.take(query.provider, grant.per_day, time.time()):
            return moment.denial(query, wire.DENIAL_RATE)
        if query.kind == KIND_WATCH:
            now = time.monotonic()
            self._watches[query.id] = OpenWatch(query, now, _next_multiple(grant.watch_seconds, now))
            self._watched.set()
        return moment.answer(query)

    def _may_watch(self, query: wire.Query) -> bool:
        watching = sum(watch.query.provider == query.provider for watch in self._watches.values())
        return watching < MAX_WATCHES and query.id not in self._watches

    def _update(self, moment: Moment, watch: OpenWatch, now: float) -> Outgoing | None:
        if refusal := moment.refusal(watch.query):
            self.end(watch.query.id)
            return refusal
        if now < watch.due:
            return None
        watch.due = _next_multiple(moment.grants[watch.query.provider].watch_seconds, now)
        watch.sequence += 1
        return moment.answer(watch.query, watch.sequence, now - watch.began)


def _waits(query: wire.Query) -> bool:
    """Such a Watch tells only what one that had stayed open would, so opening it costs nothing."""
    return query.wait and query.kind == KIND_WATCH


def _sealing(grant: Grant, home: str, in_session: bool) -> bytes | Session | None:
    if "plain" in grant.allows:
        return None
    key = bytes.fromhex(grant.sealing_key)
    return session_at(time.monotonic(), home, key) if in_session else key


def _next_multiple(seconds: int, now: float) -> float:
    """So that opening a Watch at a chosen time does not choose when it ticks."""
    return (now // seconds + 1) * seconds
