"""A provider's client. Whatever it returns was signed by the home asked, just now, over a fresh nonce."""

import os
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path
from typing import Self

import grpc
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.identity_pb2_grpc import IdentityServiceStub
from hushwave_common import membership
from hushwave_common.answers import open_answer
from hushwave_common.certificates import Credentials, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import code_of, sign_offer
from hushwave_provider.folder import open_folder

OFFER_SECONDS = 600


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
    """Raises `NotAnswered` for a gRPC status, and `Untrusted` for an answer that was altered or replayed."""

    def __init__(self, credentials: Credentials, sealing_key: X25519PrivateKey, timeout: float = 10.0) -> None:
        self.credentials, self._key, self._timeout = credentials, sealing_key, timeout
        self._channel = grpc.secure_channel(
            credentials.coordinator, membership.tls(credentials), membership.CHANNEL_OPTIONS
        )
        self._stub = IdentityServiceStub(self._channel)

    @classmethod
    def from_folder(cls, folder: str | Path) -> Self:
        """The folder that `hushwave provider join` made."""
        return cls(*open_folder(Path(folder)))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._channel.close()

    def pair(self, terms: api.Terms, purpose: str = "") -> str:
        """A code for one household, good for ten minutes."""
        offer = api.Offer(
            terms=terms,
            sealing_key=self._key.public_key().public_bytes_raw(),
            purpose=purpose,
            expires_ms=round(1000 * (time.time() + OFFER_SECONDS)),
        )
        signed = sign_offer(offer, self.credentials)
        with _statuses():
            self._stub.Pair(api.PairRequest(offer=signed), timeout=self._timeout)
        return code_of(signed)

    def grants(self, home: str = "") -> dict[str, api.Grant | None]:
        """By home. None for one that is offline, or whose answer fails a check: ask for that home to learn which."""
        request = api.ListGrantsRequest(nonce=os.urandom(16), home=home)
        found: dict[str, api.Grant | None] = {}
        while True:
            with _statuses():
                page = self._stub.ListGrants(request, timeout=self._timeout)
            for entry in page.homes:
                found[entry.home] = None
                if entry.HasField("answer"):
                    with nullcontext() if home else suppress(Untrusted):  # one home cannot spoil the list
                        reply = self._open(entry.answer, entry.home, api.KIND_LIST_GRANTS, request.nonce)
                        found[entry.home] = reply.findings.grant
            if not page.next_page_token:
                return found
            request.page_token = page.next_page_token

    def identify(self, home: str) -> Reply:
        request = api.IdentifyRequest(home=home, nonce=os.urandom(16))
        with _statuses():
            answer = self._stub.Identify(request, timeout=self._timeout).answer
        return self._open(answer, home, api.KIND_IDENTIFY, request.nonce)

    def verify(self, home: str, pseudonym: str) -> Reply:
        """The outcome is `findings.verified`."""
        request = api.VerifyRequest(home=home, nonce=os.urandom(16), pseudonym=pseudonym)
        with _statuses():
            answer = self._stub.Verify(request, timeout=self._timeout).answer
        return self._open(answer, home, api.KIND_VERIFY, request.nonce, pseudonym)

    def features(self, home: str) -> Reply:
        request = api.FeaturesRequest(home=home, nonce=os.urandom(16))
        with _statuses():
            answer = self._stub.Features(request, timeout=self._timeout).answer
        return self._open(answer, home, api.KIND_FEATURES, request.nonce)

    def watch(self, home: str) -> Generator[Reply, None, None]:
        """Ends only by raising, so that a stream that was cut is never taken for a quiet home."""
        request = api.WatchRequest(home=home, nonce=os.urandom(16))
        stream = self._stub.Watch(request)
        try:
            with _statuses():
                for sequence, response in zip(count(1), stream):
                    yield self._open(response.answer, home, api.KIND_WATCH, request.nonce, sequence=sequence)
        finally:
            stream.cancel()
        raise NotAnswered(grpc.StatusCode.UNAVAILABLE, "The stream ended. Open it again.")

    def _open(
        self,
        answer: api.Answer,
        home: str,
        kind: api.Kind.ValueType,
        nonce: bytes,
        pseudonym: str = "",
        sequence: int = 1,
    ) -> Reply:
        expected = api.Statement(
            home=home,
            provider=self.credentials.holder.name,
            kind=kind,
            nonce=nonce,
            pseudonym=pseudonym,
            sequence=sequence,
        )
        findings, signed_at = open_answer(answer, expected, self.credentials.authorities, self._key, time.time())
        return Reply(home, signed_at, findings)


@contextmanager
def _statuses() -> Iterator[None]:
    try:
        yield
    except grpc.RpcError as error:
        details = error.details() or ""
        if not details.endswith("."):  # the coordinator refuses in whole sentences, so this is gRPC's own
            details = f"The coordinator gave no answer ({details}). Check the network and your certificate's date."
        raise NotAnswered(error.code(), details) from None
