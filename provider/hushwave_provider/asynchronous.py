"""A provider's client for asyncio. Whatever it returns was signed by the home asked, just now, over a fresh nonce."""

import os
import random
import time
from collections import Counter, defaultdict
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import aclosing, suppress
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, Self

import grpc
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from grpc import StatusCode

from hushwave.v1 import identity_pb2 as api
from hushwave_common.answers import Opened
from hushwave_common.certificates import Credentials, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import NAME
from hushwave_common.membership import Unreachable
from hushwave_common.pairing import (
    PUBLIC_HALF,
    code_of,
    open_offer,
    secret_check,
    sign_offer,
    tidy_code,
    whole_code,
)
from hushwave_common.protocol import Reason
from hushwave_provider.checking import Checker
from hushwave_provider.folder import open_folder
from hushwave_provider.lines import AsyncLine, Line
from hushwave_provider.offers import KeptOffer, Offers, tidy_label
from hushwave_provider.pins import PinsInMemory, open_pins, pins_exist
from hushwave_provider.renewing import Renewing
from hushwave_provider.replies import UNREACHABLE, WAITING, Gap, NotAnswered, Reply
from hushwave_provider.watching import Newest

OFFER_SECONDS = 600
MAX_LABELS = 10_000
SHORTEST_RETRY, LONGEST_RETRY = 0.25, 15.0
FINAL = (StatusCode.PERMISSION_DENIED, StatusCode.INVALID_ARGUMENT)
Entry = api.ListGrantsResponse.Entry


@dataclass(frozen=True)
class Code:
    code: str
    label: str
    expires: float
    """The Unix time until which it can be entered."""
    home: str | None = None
    """The one that has proved it."""


class AsyncProvider:
    """Raises `NotAnswered` for a gRPC status, and `Untrusted` for an answer that is not the paired home's own."""

    def __init__(
        self,
        credentials: Credentials,
        sealing_key: X25519PrivateKey,
        timeout: float = 10.0,
        folder: Path | None = None,
        line: Line[Any] | None = None,
    ) -> None:
        """Use `from_folder`. With no folder, nothing is renewed, and each home's key is trusted at first sight."""
        self._key, self._timeout, self._folder, self._line = sealing_key, timeout, folder, line or AsyncLine()
        self._renewing, self._offers = Renewing(credentials, folder), Offers(folder)
        self._checker = None if folder else Checker(sealing_key, PinsInMemory())

    @classmethod
    def from_folder(cls, folder: str | Path) -> Self:
        """The folder that `hushwave provider join` made."""
        return cls(*open_folder(Path(folder)), folder=Path(folder))

    @property
    def credentials(self) -> Credentials:
        return self._renewing.credentials

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._line.close()
        await self._line.run(self._renewing.settle)

    async def identify(self, home: str) -> Reply:
        request = api.IdentifyRequest(home=home, nonce=os.urandom(16), session=True)
        return await self._ask("Identify", request, self._query(home, api.KIND_IDENTIFY, request.nonce))

    async def verify(self, home: str, pseudonym: str) -> Reply:
        """The outcome is `findings.verified`. If that is false and `findings.no_signal` true, the home cannot tell."""
        request = api.VerifyRequest(home=home, nonce=os.urandom(16), pseudonym=pseudonym, session=True)
        return await self._ask("Verify", request, self._query(home, api.KIND_VERIFY, request.nonce, pseudonym))

    async def features(self, home: str) -> Reply:
        request = api.FeaturesRequest(home=home, nonce=os.urandom(16), session=True)
        return await self._ask("Features", request, self._query(home, api.KIND_FEATURES, request.nonce))

    async def watch(self, home: str) -> AsyncGenerator[Reply, None]:
        """One stream, for one query: an answer at once, and then the newest each time.

        It ends only by raising, so that a stream that was cut or held back is never taken for a quiet home.
        """
        async with aclosing(self._stream(home, wait=False)) as answers:
            async for opened in answers:
                yield Reply.of(opened)

    async def follow(self, home: str) -> AsyncGenerator[Reply | Gap, None]:
        """A Watch that costs no query and is reopened whenever it ends. It raises only where that cannot help."""
        pauses, gap = retry_pauses(), None
        while True:
            try:
                async with aclosing(self._stream(home, wait=True)) as answers:
                    async for opened in answers:
                        if opened.statement.waiting:
                            yield (gap := waiting(home))
                            continue
                        if opened.statement.sequence > 1:  # a home of release 0.1.0 charges for each first answer
                            pauses = retry_pauses()
                        gap = None
                        yield Reply.of(opened)
            except (NotAnswered, Untrusted) as error:
                if isinstance(error, NotAnswered) and (error.status in FINAL or error.reason == Reason.REVOKED):
                    raise
                if (latest := Gap.of(home, error)) != gap:
                    yield (gap := latest)
            await self._line.sleep(next(pauses))

    async def homes(self) -> list[str]:
        """Those that the coordinator lists as having granted something. No home is asked."""
        return [entry.home for entry in await self._entries(api.ListGrantsRequest(names_only=True))]

    async def grants(self, home: str = "") -> dict[str, api.Grant | None]:
        """By home. None for one that is offline, or whose answer fails a check: `grant` tells which."""
        checker, nonce = await self._checks(), os.urandom(16)
        found: dict[str, api.Grant | None] = {}
        for entry in await self._entries(api.ListGrantsRequest(home=home, nonce=nonce)):
            found[entry.home] = None
            with suppress(NotAnswered) if home else suppress(NotAnswered, Untrusted):  # one cannot spoil the list
                found[entry.home] = self._grant_in(entry, nonce, checker).findings.grant
        return found

    async def grant(self, home: str) -> Reply:
        """The terms are in `findings.grant`. It costs no query."""
        checker, nonce = await self._checks(), os.urandom(16)
        return self._grant_in(await self._entry(home, nonce), nonce, checker)

    async def accept(self, home: str, code: str) -> None:
        """Pins the key that now answers for a home in place of any other, if it took the code you gave that home."""
        code, checker, nonce = tidy_code(code), await self._checks(), os.urandom(16)
        answer, query = _answer_in(await self._entry(home, nonce)), self._query(home, api.KIND_LIST_GRANTS, nonce)
        checker.accept(answer, query, self.credentials.authorities, code)

    async def pair(self, terms: api.Terms, purpose: str = "", valid_seconds: float = OFFER_SECONDS) -> str:
        """A code for one household, usable once. Send it by a way that the operator cannot read."""
        return (await self._offer(terms, purpose, valid_seconds, "")).code

    async def pair_each(
        self, labels: Sequence[str], terms: api.Terms, purpose: str = "", valid_seconds: float = OFFER_SECONDS
    ) -> list[Code]:
        """A code for each household, noted under your label for it. One that already has such a code keeps it."""
        labels = list(map(tidy_label, labels))
        if not (all(labels) and 0 < len(labels) <= MAX_LABELS):
            raise HushwaveError(f"Give 1 to {MAX_LABELS:,} labels, none of them empty.")
        label, count = Counter(labels).most_common(1)[0]
        if count > 1:
            raise HushwaveError(f"The label {label!r} is given {count} times. Give each household its own.")
        await self.restore_codes()
        asked = terms, purpose, valid_seconds
        earlier = {
            kept.label: code
            for kept, code in await self._given()
            if (kept.offer.terms, kept.offer.purpose, kept.valid_seconds) == asked and code.expires > time.time()
        }
        for label in labels:
            if label not in earlier or earlier[label].home:
                earlier[label] = await self._offer(terms, purpose, valid_seconds, label)
        return [earlier[label] for label in labels]

    async def codes(self) -> list[Code]:
        """All that were given out, by expiry. A home is known to have taken one once it has given any answer."""
        return [code for _, code in await self._given()]

    async def labels(self) -> dict[str, str]:
        """By home, from the folder alone. One whose pinned key has taken codes under differing labels is left out."""
        checker = await self._checks()

        def read() -> dict[str, str]:
            found = defaultdict(set)
            for code, kept in self._offers.all().items():
                if home := checker.pinned_taker(code):
                    found[home].add(kept.label)
            return {home: labels.pop() for home, labels in found.items() if len(labels) == 1}

        return await self._line.run(read)

    def label_of(self, grant: api.Grant) -> str:
        """What you noted with the code that this home has proved."""
        public = grant.code.rsplit("-", 4)[0]
        proven = PUBLIC_HALF.fullmatch(public) and grant.code == whole_code(public, self._key)
        return kept.label if proven and (kept := self._offers.get(public)) else ""

    async def restore_codes(self) -> int:
        """Leaves those offers again that wait for a household, and that the coordinator has lost. Gives their count."""
        if not (lost := await self._waiting_offers()):
            return 0
        lost -= set((await self._call("ListOffers", api.ListOffersRequest())).codes)
        if lost:
            await self.grants()  # so that a code which has been taken meanwhile does not come back
            lost &= await self._waiting_offers()
        for code, kept in self._offers.all().items():
            if code in lost:
                await self._leave(api.SignedOffer.FromString(kept.signed))
        return len(lost)

    async def _offer(self, terms: api.Terms, purpose: str, valid_seconds: float, label: str) -> Code:
        await self._checks()  # the homes that need no proof are settled before the first code that asks for one
        expires = time.time() + valid_seconds
        if (credentials := await self._certified(expires)).holder.lifetime[1] < expires:
            raise HushwaveError("The code would outlast your certificate, even after a renewal. Make a shorter one.")
        offer = api.Offer(terms=terms, purpose=purpose, expires_ms=round(1000 * expires), salt=os.urandom(8))
        offer.sealing_key = self._key.public_key().public_bytes_raw()
        signed = sign_offer(offer, credentials)
        open_offer(signed, credentials.authorities, time.time())
        code = whole_code(code_of(signed), self._key)
        signed.secret_check = secret_check(code)
        await self._leave(signed)
        await self._line.run(partial(self._offers.keep, KeptOffer(signed.SerializeToString(), label, valid_seconds)))
        return Code(code, label, offer.expires_ms / 1000)

    async def _leave(self, offer: api.SignedOffer) -> None:
        """A long list outruns the coordinator's rate, and then waits for it."""
        for pause in (*islice(retry_pauses(), 3), None):
            try:
                await self._call("Pair", api.PairRequest(offer=offer))
                return
            except NotAnswered as error:
                if pause is None or error.status != StatusCode.RESOURCE_EXHAUSTED:
                    raise
                await self._line.sleep(pause)

    async def _given(self) -> list[tuple[KeptOffer, Code]]:
        pins = (await self._checks()).pins

        def read() -> list[tuple[KeptOffer, Code]]:
            given = [
                (kept, Code(whole_code(code, self._key), kept.label, kept.offer.expires_ms / 1000, pins.taker(code)))
                for code, kept in self._offers.all().items()
            ]
            return sorted(given, key=lambda each: each[1].expires)

        return await self._line.run(read)

    async def _waiting_offers(self) -> set[str]:
        """Their codes' public halves. One in its last minute is not worth putting back."""
        pins, soon_ms = (await self._checks()).pins, 1000 * (time.time() + 60)

        def read() -> set[str]:
            in_date = (code for code, kept in self._offers.all().items() if kept.offer.expires_ms > soon_ms)
            return {code for code in in_date if not pins.taker(code)}

        return await self._line.run(read)

    async def _ask(self, method: str, request: object, query: api.Statement) -> Reply:
        checker, response = await self._checks(), await self._call(method, request)
        return Reply.of(checker.open(response.answer, query, self.credentials.authorities))

    async def _stream(self, home: str, wait: bool) -> AsyncGenerator[Opened, None]:
        """Reads in the background, so that a slow caller skips answers and does not fall behind."""
        line, checker, stub = self._line, await self._checks(), await self._line.stub(await self._certified())
        request = api.WatchRequest(home=home, nonce=os.urandom(16), session=True, wait=wait)
        query = self._query(home, api.KIND_WATCH, request.nonce)
        newest, news = Newest(time.monotonic(), self._timeout), line.event()
        stream, query.waiting = stub.Watch(request), wait

        async def read() -> None:
            try:
                while (response := await line.read(stream)) is not None:
                    self._renewing.look(time.time())
                    newest.put(checker.open(response.answer, query, self.credentials.authorities), time.monotonic())
                    query.sequence, query.waiting = query.sequence + 1, False
                    news.set()
            except Exception as error:
                newest.end(NotAnswered.of(error) if isinstance(error, grpc.RpcError) else error)
            finally:
                newest.end(NotAnswered(StatusCode.UNAVAILABLE, "The stream ended.", UNREACHABLE))
                news.set()

        line.start(read())
        try:
            while True:
                news.clear()
                if opened := newest.take(time.monotonic()):
                    yield opened
                else:
                    await line.wait(news, min(newest.due - time.monotonic(), 86400))
        finally:
            stream.cancel()

    async def _entry(self, home: str, nonce: bytes) -> Entry:
        if not NAME.fullmatch(home):
            raise NotAnswered(StatusCode.INVALID_ARGUMENT, "That is not a home's name. Take it from your grants.")
        for entry in await self._entries(api.ListGrantsRequest(home=home, nonce=nonce)):
            if entry.home == home:
                return entry
        raise NotAnswered.because(Reason.NOT_GRANTED)

    async def _entries(self, request: api.ListGrantsRequest) -> list[Entry]:
        entries: list[Entry] = []
        while True:
            page = await self._call("ListGrants", request)
            entries += (entry for entry in page.homes if NAME.fullmatch(entry.home))  # they become files' names
            if not page.next_page_token:
                return entries
            request.page_token = page.next_page_token

    def _grant_in(self, entry: Entry, nonce: bytes, checker: Checker) -> Reply:
        answer, query = _answer_in(entry), self._query(entry.home, api.KIND_LIST_GRANTS, nonce)
        opened = checker.open(answer, query, self.credentials.authorities)
        grant = opened.findings.grant
        whole = checker.proven_code(answer, entry.home, opened.identity) if grant.code == answer.pairing.code else None
        grant.code = whole or grant.code
        return Reply.of(opened)

    async def _call(self, method: str, request: object) -> Any:
        stub = await self._line.stub(await self._certified())
        try:
            return await self._line.result(getattr(stub, method)(request, timeout=self._timeout))
        except grpc.RpcError as error:
            raise NotAnswered.of(error) from None

    async def _certified(self, until: float = 0) -> Credentials:
        """A renewal is waited for only if the certificate would not last."""
        until = max(until, now := time.time())
        if self.credentials.holder.lifetime[1] < until:
            try:
                await self._line.run(partial(self._renewing.refresh, now, until))
            except Unreachable as error:
                why = f"Your certificate needs renewing. {error}"
                raise NotAnswered(StatusCode.UNAVAILABLE, why, UNREACHABLE) from None
        self._renewing.look(now)
        return self.credentials

    async def _checks(self) -> Checker:
        if self._checker is None:
            assert self._folder
            earlier = [] if pins_exist(self._folder) else await self.homes()
            self._checker = Checker(self._key, open_pins(self._folder, earlier))
        return self._checker

    def _query(self, home: str, kind: api.Kind.ValueType, nonce: bytes, pseudonym: str = "") -> api.Statement:
        provider = self.credentials.holder.name
        return api.Statement(home=home, provider=provider, kind=kind, nonce=nonce, pseudonym=pseudonym, sequence=1)


def waiting(home: str) -> Gap:
    return Gap(home, WAITING, "The home's next answer is awaited.")


def retry_pauses() -> Iterator[float]:
    """Ever longer, and spread, so that the streams of many homes do not come back at one instant."""
    longest = SHORTEST_RETRY
    while True:
        yield longest * random.uniform(0.5, 1)
        longest = min(2 * longest, LONGEST_RETRY)


def _answer_in(entry: Entry) -> api.Answer:
    if not entry.HasField("answer"):
        raise NotAnswered.because(entry.reason)
    return entry.answer
