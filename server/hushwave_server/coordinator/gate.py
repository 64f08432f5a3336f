"""Who may call: checked at the start of each call, and for as long as it stays open."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from grpc import StatusCode

from hushwave.v1.registrar_pb2 import Revocation
from hushwave.v1.replica_pb2 import Envelope
from hushwave_common.certificates import Credentials, Role, Untrusted, certified, holder_of
from hushwave_common.errors import HushwaveError
from hushwave_common.membership import renewal_due
from hushwave_common.protocol import Reason
from hushwave_server.calls import Call, Denied, answering
from hushwave_server.cluster.bus import EVERYONE, Bus
from hushwave_server.cluster.settings import Settings
from hushwave_server.coordinator.store import Store
from hushwave_server.coordinator.trust import fetch_trust, new_credentials
from hushwave_server.limits import MAX_OPEN_CALLS, Rate
from hushwave_server.logs import log
from hushwave_server.revocation import Cutoffs, Issue, all_cutoffs, cutoffs_of, later_than
from hushwave_server.tasks import T, first_of, on_each

REVOKED = StatusCode.UNAUTHENTICATED, "This membership is revoked. Ask the operator for a new invite.", Reason.REVOKED
EXPIRED = "The certificate has expired. Renew it; release 0.1.0 must be upgraded for that, but needs no new invite."


@dataclass(eq=False)
class Caller:
    """One open call."""

    role: Role
    name: str
    issue: Issue
    certificate: bytes
    expires: float
    ended: asyncio.Future[Any] = field(default_factory=asyncio.Future)

    def end(self, status: StatusCode, why: str, reason: Reason = Reason.REFUSED) -> None:
        if not self.ended.done():
            self.ended.set_result(Denied(status, why, reason))

    async def unless_ended(self, *work: Awaitable[T]) -> T:
        result = await first_of(asyncio.shield(self.ended), *work)
        if self.ended.done():
            raise self.ended.result()
        return result


class Gate:
    def __init__(self, settings: Settings, credentials: Credentials, store: Store, bus: Bus) -> None:
        self.credentials, self._settings, self._store, self._bus = credentials, settings, store, bus
        self._callers: set[Caller] = set()
        self._open: Counter[bytes] = Counter()
        self._revoked: dict[bytes, float] = {}
        self._listed: list[Revocation] = []
        self._stale = asyncio.Event()
        self._news, self._news_read = 1, 0
        """How often revocations may have changed, and how many of those times `_revoked` reflects."""
        self._rates = {
            Role.HOME: Rate(per_second=2, burst=50),
            Role.PROVIDER: Rate(settings.calls_per_second, burst=4 * settings.calls_per_second),
            Role.OPERATOR: Rate(per_second=100, burst=1000),
        }
        bus.on_change("revoked", self._note_news)
        bus.when_lost.append(lambda _: self._note_news())  # it may have stored one, and died before saying so

    @asynccontextmanager
    async def admitting(self, method: str, call: Call, role: Role) -> AsyncIterator[Caller]:
        """Without Redis nobody is let in. A provider's call need not wait for it while all its news has arrived."""
        async with answering(method, call):
            (pem,) = call.auth_context()["x509_pem_cert"]
            caller = Caller(*_caller_in(pem))
            key = caller.issue.key
            if caller.role != role:
                raise Denied(StatusCode.PERMISSION_DENIED, f"{method} is for the role {role}, not {caller.role}.")
            if why := self._distrust(caller):
                raise Denied(StatusCode.UNAUTHENTICATED, why)
            if self.refuses(caller.issue):
                raise Denied(*REVOKED)
            if self._open[key] >= MAX_OPEN_CALLS or not self._rates[role].allows(key, time.monotonic()):
                raise Denied(StatusCode.RESOURCE_EXHAUSTED, "Too many calls with this certificate. Slow down.")
            self._callers.add(caller)
            self._open[key] += 1
            try:
                informed = self._bus.lively and self._news_read == self._news
                if not (informed and role == Role.PROVIDER) and await self._store.is_revoked(caller.issue):
                    raise Denied(*REVOKED)
                yield caller
            finally:
                self._callers.remove(caller)
                self._open[key] -= 1
                if not self._open[key]:
                    del self._open[key]

    def refuses(self, issue: Issue) -> bool:
        return issue.revoked_by(self._revoked)

    async def revoke(self, revocations: Sequence[Revocation]) -> None:
        self._refuse(all_cutoffs(revocations))
        await self._store.revoke(revocations)
        self._bus.send(EVERYONE, Envelope(changed="revoked"))
        await self._bus.flush()

    def end_all(self, status: StatusCode, why: str) -> None:
        for caller in self._callers:
            caller.end(status, why)

    async def run(self) -> None:
        await first_of(on_each(self._stale, self._read_revocations), self._end_expired(), self._follow_registrar())

    def _note_news(self) -> None:
        self._news += 1
        self._stale.set()

    def _distrust(self, caller: Caller) -> str | None:
        try:
            certified(caller.certificate, caller.role, self.credentials.authorities, time.time())
        except Untrusted as error:
            return f"{error} Renew the certificate."
        return None

    def _refuse(self, cutoffs: Cutoffs) -> None:
        if news := later_than(self._revoked, cutoffs):
            self._revoked.update(news)
            for caller in self._callers:
                if self.refuses(caller.issue):
                    caller.end(*REVOKED)

    async def _read_revocations(self) -> None:
        """Also puts back those that the registrar lists and Redis lacks, as after a restore."""
        news = self._news
        self._refuse(stored := await self._store.revoked())
        self._news_read = news
        await self._store.revoke([each for each in self._listed if later_than(stored, cutoffs_of(each))])

    async def _end_expired(self) -> None:
        while True:
            await asyncio.sleep(1)
            now = time.time()
            for caller in self._callers:
                if caller.expires < now:
                    caller.end(StatusCode.UNAUTHENTICATED, EXPIRED)

    async def _follow_registrar(self) -> None:
        while True:
            try:
                await self._refresh()
            except (HushwaveError, OSError) as error:
                log("could not refresh from the registrar", logging.WARNING, why=str(error))
            await asyncio.sleep(self._settings.refresh)

    async def _refresh(self) -> None:
        """Revocations come first, so that they arrive even if this replica's invite is out of date."""
        trust = None
        try:
            trust = await asyncio.to_thread(fetch_trust, self.credentials)
            self._listed = list(trust.revocations)
            self._refuse(all_cutoffs(self._listed))
            self._stale.set()
        except HushwaveError as error:
            log("could not fetch revocations", logging.WARNING, why=str(error))
        before = self.credentials
        if trust is None or trust.authorities != before.authorities or renewal_due(before, time.time()):
            self.credentials = await asyncio.to_thread(new_credentials, self._settings)
            log("certificate renewed")
        if self.credentials.authorities != before.authorities:
            for caller in self._callers:
                if why := self._distrust(caller):
                    caller.end(StatusCode.UNAUTHENTICATED, why)


@lru_cache(maxsize=4096)
def _caller_in(pem: bytes) -> tuple[Role, str, Issue, bytes, float]:
    certificate = x509.load_pem_x509_certificate(pem)
    holder = holder_of(certificate)
    return holder.role, holder.name, Issue.of(holder), certificate.public_bytes(Encoding.DER), holder.lifetime[1]
