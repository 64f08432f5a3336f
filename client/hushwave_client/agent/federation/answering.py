"""Providers' queries: each is checked against its grant as that stands now, then answered or denied."""

import asyncio
import time
from collections.abc import Callable, Sequence

from hushwave.v1 import home_pb2 as wire
from hushwave.v1.identity_pb2 import KIND_LIST_GRANTS, KIND_WATCH, Kind, Statement
from hushwave_client.agent.household import TICK_SECONDS
from hushwave_client.home.folder import Home
from hushwave_client.privacy import audit
from hushwave_client.privacy.disclosure import Scene, covers, disclose
from hushwave_client.privacy.grants import KINDS, Grant, grants
from hushwave_common.answers import make_answer
from hushwave_common.wire import MAX_NONCE_BYTES

MAX_WATCHES = 4
"""Open at once, for one provider. They tick together, so more would tell it nothing more."""
UNGRANTED = "someone without a grant"

Send = Callable[[wire.QueryReply, str, str], None]
"""Takes the reply, and its kind and recipient for the audit log."""


class Answering:
    """Lasts as long as one stream."""

    def __init__(self, home: Home, scenes: Callable[[], Sequence[Scene]], send: Send, tasks: asyncio.TaskGroup) -> None:
        self._home, self._scenes, self._send, self._tasks = home, scenes, send, tasks
        self._allowance = audit.Allowance(audit.entries(home), {f"{kind} answer" for kind in KINDS})
        self._watches: dict[str, tuple[str, asyncio.Task[None]]] = {}

    def ask(self, query: wire.Query) -> None:
        if (grant := self._grant_for(query)) is None:
            return
        watching = sum(provider == query.provider for provider, _ in self._watches.values())
        if (query.kind == KIND_WATCH and (watching >= MAX_WATCHES or query.id in self._watches)) or (
            query.kind != KIND_LIST_GRANTS and not self._allowance.take(query.provider, grant.per_day, time.time())
        ):
            self._deny(query, wire.DENIAL_RATE)
            return
        self._answer(query, grant, 1, Kind.Name(query.kind).removeprefix("KIND_").lower().replace("_", " ") + " answer")
        if query.kind == KIND_WATCH:
            self._watches[query.id] = query.provider, self._tasks.create_task(self._watch(query, grant))

    def end(self, query_id: str) -> None:
        if watch := self._watches.pop(query_id, None):
            watch[1].cancel()

    async def _watch(self, query: wire.Query, grant: Grant | None) -> None:
        """Answers on whole multiples of the grant's interval, and wakes in between only to notice a revocation."""
        sequence, last = 1, time.monotonic()
        while grant:
            due = (last // grant.watch_seconds + 1) * grant.watch_seconds
            await asyncio.sleep(min(TICK_SECONDS, due - time.monotonic()))
            if (grant := self._grant_for(query)) and (now := time.monotonic()) >= due:
                sequence, last = sequence + 1, now
                self._answer(query, grant, sequence, "watch update")
        del self._watches[query.id]

    def _grant_for(self, query: wire.Query) -> Grant | None:
        """None once the query has been denied."""
        grant = grants(self._home).get(query.provider)
        if (
            grant is None
            or grant.certified_key != query.provider_key.hex()
            or not grant.in_force(time.time())
            or not covers(self._home, grant, query.kind, query.pseudonym)
            or max(len(query.nonce), len(query.pseudonym)) > MAX_NONCE_BYTES
        ):
            self._deny(query, wire.DENIAL_NOT_GRANTED)
        elif self._home.switches().paused:
            self._deny(query, wire.DENIAL_PAUSED)
        else:
            return grant
        return None

    def _deny(self, query: wire.Query, denial: wire.Denial.ValueType) -> None:
        asker = query.provider if query.provider in grants(self._home) else UNGRANTED  # made-up names fill no log
        self._send(wire.QueryReply(id=query.id, denial=denial), "denial", asker)

    def _answer(self, query: wire.Query, grant: Grant, sequence: int, label: str) -> None:
        if (credentials := self._home.credentials()) is None:
            return
        header = Statement(
            home=credentials.holder.name,
            provider=query.provider,
            kind=query.kind,
            nonce=query.nonce,
            pseudonym=query.pseudonym,
            time_ms=round(1000 * time.time()),
            sequence=sequence,
        )
        findings, size = disclose(self._home, grant, query.kind, query.pseudonym, self._scenes())
        sealing_key = None if "plain" in grant.allows else bytes.fromhex(grant.sealing_key)
        answer = make_answer(header, findings, credentials, sealing_key, size)
        self._send(wire.QueryReply(id=query.id, answer=answer), label, query.provider)
