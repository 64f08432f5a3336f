"""A provider's client. Whatever it returns was signed by the home asked, just now, over a fresh nonce."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

import grpc
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_common import membership
from hushwave_common.answers import Opened, open_answer
from hushwave_common.certificates import Credentials, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import NAME
from hushwave_common.pairing import (
    PUBLIC_HALF,
    code_of,
    proves,
    secret_check,
    sign_offer,
    tidy_code,
    whole_code,
)
from hushwave_common.protocol import reason_of
from hushwave_provider.folder import open_folder
from hushwave_provider.pins import Pins, PinsInMemory, open_pins
from hushwave_provider.watching import FellBehind, Newest

OFFER_SECONDS = 600
PIN_SECONDS = 1
"""How soon a key stops counting once another program has accepted a new one."""


class NotAnswered(HushwaveError):
    def __init__(self, status: grpc.StatusCode, details: str) -> None:
        super().__init__(f"{status.name}: {details}")
        self.status = status


@dataclass(frozen=True)
class Reply:
    home: str
    time: float
    """Unix time on the home's clock."""
    findings: api.Findings

    @property
    def residents(self) -> list[api.Resident]:
        return [sighting.resident for sighting in self.findings.sightings if sighting.HasField("resident")]


class Provider:
    """Raises `NotAnswered` for a gRPC status, and `Untrusted` for an answer that is not the paired home's own."""

    def __init__(
        self, credentials: Credentials, sealing_key: X25519PrivateKey, timeout: float = 10.0, folder: Path | None = None
    ) -> None:
        """Homes' keys are pinned in `folder`. Without one, each is trusted at first sight until this is closed."""
        self.credentials, self._key, self._timeout, self._folder = credentials, sealing_key, timeout, folder
        self._channel = grpc.secure_channel(
            credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS
        )
        self._stub = IdentityServiceStub(self._channel)
        self._in_memory = PinsInMemory()
        self._trusted: dict[str, tuple[bytes, float]] = {}
        """Each home's pinned key, and until when it need not be read again."""

    @classmethod
    def from_folder(cls, folder: str | Path) -> Self:
        """The folder that `hushwave provider join` made."""
        return cls(*open_folder(Path(folder)), folder=Path(folder))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def pair(self, terms: api.Terms, purpose: str = "", valid_seconds: float = OFFER_SECONDS) -> str:
        """A code for one household, usable once. Send it by a way that the operator cannot read."""
        _ = self._pins  # the homes that need no proof are settled before the first code that asks for one
        expires = time.time() + valid_seconds
        if expires > self.credentials.holder.lifetime[1]:
            raise HushwaveError("The code would outlast your certificate. Run `hushwave provider renew` first.")
        sealing_key = self._key.public_key().public_bytes_raw()
        offer = api.Offer(terms=terms, sealing_key=sealing_key, purpose=purpose, expires_ms=round(1000 * expires))
        signed = sign_offer(offer, self.credentials)
        code = whole_code(code_of(signed), self._key)
        signed.secret_check = secret_check(code)
        with _statuses():
            self._stub.Pair(api.PairRequest(offer=signed), timeout=self._timeout)
        return code

    def grants(self, home: str = "") -> dict[str, api.Grant | None]:
        """By home. None for one that is offline, or whose answer fails a check: ask for that home to learn which."""
        nonce = os.urandom(16)
        found: dict[str, api.Grant | None] = {}
        for entry in self._entries(home, nonce):
            found[entry.home] = None
            if entry.HasField("answer"):
                with nullcontext() if home else suppress(Untrusted):  # one home cannot spoil the list
                    opened = self._open(entry.answer, self._query(entry.home, api.KIND_LIST_GRANTS, nonce))
                    grant = found[entry.home] = opened.findings.grant
                    if grant.code == entry.answer.pairing.code:
                        grant.code = self._proven_code(entry.answer, entry.home, opened.identity) or grant.code
        return found

    def accept(self, home: str, code: str) -> None:
        """Pins the key that now answers for a home in place of any other, if it took the code you gave that home."""
        code, nonce = tidy_code(code), os.urandom(16)
        answers = [entry.answer for entry in self._entries(home, nonce) if entry.HasField("answer")]
        if not answers:
            raise HushwaveError(f"{home} is offline or has no grant for you. Try again once it has taken the code.")
        query = self._query(home, api.KIND_LIST_GRANTS, nonce)
        opened = open_answer(answers[0], query, self.credentials.authorities, self._key, time.time())
        if self._proven_code(answers[0], home, opened.identity) != code:
            raise Untrusted(f"What answers as {home} is not the first to have taken that code. Nothing was changed.")
        self._pins.replace(home, opened.identity.hex())
        self._trusted.pop(home, None)

    def identify(self, home: str) -> Reply:
        request = api.IdentifyRequest(home=home, nonce=os.urandom(16))
        with _statuses():
            answer = self._stub.Identify(request, timeout=self._timeout).answer
        return _reply(self._open(answer, self._query(home, api.KIND_IDENTIFY, request.nonce)))

    def verify(self, home: str, pseudonym: str) -> Reply:
        """The outcome is `findings.verified`. If that is false and `findings.no_signal` true, the home cannot tell."""
        request = api.VerifyRequest(home=home, nonce=os.urandom(16), pseudonym=pseudonym)
        with _statuses():
            answer = self._stub.Verify(request, timeout=self._timeout).answer
        return _reply(self._open(answer, self._query(home, api.KIND_VERIFY, request.nonce, pseudonym)))

    def features(self, home: str) -> Reply:
        request = api.FeaturesRequest(home=home, nonce=os.urandom(16))
        with _statuses():
            answer = self._stub.Features(request, timeout=self._timeout).answer
        return _reply(self._open(answer, self._query(home, api.KIND_FEATURES, request.nonce)))

    def watch(self, home: str) -> Generator[Reply, None, None]:
        """Gives the newest answer each time, with the time since its signing added to `age_ms`.

        It ends only by raising, so that a stream that was cut or held back is never taken for a quiet home.
        """
        request, asked = api.WatchRequest(home=home, nonce=os.urandom(16)), time.monotonic()
        stream, query = self._stub.Watch(request), self._query(home, api.KIND_WATCH, request.nonce)

        def answers() -> Iterator[Opened]:
            with _statuses():
                for response in stream:
                    yield self._open(response.answer, query)
                    query.sequence += 1
            raise NotAnswered(grpc.StatusCode.UNAVAILABLE, "The stream ended. Open it again.")

        try:
            for opened, age in Newest(answers(), asked, self._timeout):
                for sighting in opened.findings.sightings:
                    sighting.age_ms = min(sighting.age_ms + round(1000 * age), 2**32 - 1)
                yield _reply(opened)
        except FellBehind:
            why = "The Watch fell behind: an answer came late, or not at all. Open it again."
            raise NotAnswered(grpc.StatusCode.DEADLINE_EXCEEDED, why) from None
        finally:
            stream.cancel()

    @cached_property
    def _pins(self) -> Pins:
        if self._folder is None:
            return self._in_memory
        return open_pins(self._folder, lambda: (entry.home for entry in self._entries("", os.urandom(16))))

    def _entries(self, home: str, nonce: bytes) -> Iterator[api.ListGrantsResponse.Entry]:
        request = api.ListGrantsRequest(nonce=nonce, home=home)
        while True:
            with _statuses():
                page = self._stub.ListGrants(request, timeout=self._timeout)
            yield from (entry for entry in page.homes if NAME.fullmatch(entry.home))  # they become files' names
            if not page.next_page_token:
                return
            request.page_token = page.next_page_token

    def _query(self, home: str, kind: api.Kind.ValueType, nonce: bytes, pseudonym: str = "") -> api.Statement:
        provider = self.credentials.holder.name
        return api.Statement(home=home, provider=provider, kind=kind, nonce=nonce, pseudonym=pseudonym, sequence=1)

    def _open(self, answer: api.Answer, query: api.Statement) -> Opened:
        home, opened = query.home, open_answer(answer, query, self.credentials.authorities, self._key, time.time())
        identity, until = self._trusted.get(home, (b"", 0))
        if identity != opened.identity or time.monotonic() > until:
            self._require_pinned(answer, home, opened.identity)
            self._trusted[home] = opened.identity, time.monotonic() + PIN_SECONDS
        return opened

    def _require_pinned(self, answer: api.Answer, home: str, identity: bytes) -> None:
        if not NAME.fullmatch(home):
            raise Untrusted(f"{home!r} is not a home's name. Take it from `hushwave provider grants`.")
        pinned, code = self._pins.key_of(home), self._proven_code(answer, home, identity)
        if pinned is None and code is None:
            raise Untrusted(
                f"What answers as {home} has not proved a code of yours, or another home took that code first. "
                "Do not act on it. Give the household a new code."
            )
        if (pinned or self._pins.pin(home, identity.hex())) != identity.hex():
            raise Untrusted(
                f"Another key answers as {home} than the one you paired with. Do not act on it. If the household has "
                f"joined anew, give it a new code, and once it has granted run `hushwave provider accept {home} CODE`."
            )

    def _proven_code(self, answer: api.Answer, home: str, identity: bytes) -> str | None:
        """The whole code, if this home is the first to prove it."""
        proof = answer.pairing
        if not PUBLIC_HALF.fullmatch(proof.code):
            return None
        code = whole_code(proof.code, self._key)
        proven = proves(proof, code, home, identity) and self._pins.claim(proof.code, f"{home} {identity.hex()}")
        return code if proven else None


def _reply(opened: Opened) -> Reply:
    return Reply(opened.statement.home, opened.statement.time_ms / 1000, opened.findings)


@contextmanager
def _statuses() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        details = error.details() or ""
        if reason_of(error) is None:
            details = f"The coordinator gave no answer ({details}). Check the network and your certificate's date."
        raise NotAnswered(error.code(), details) from None
