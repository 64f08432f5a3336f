"""A provider's two clients. `Provider` is `AsyncProvider` on a line that blocks, and can be shared between threads."""

from collections.abc import AsyncGenerator, Generator, Sequence
from pathlib import Path
from typing import Self, TypeVar

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1 import identity_pb2 as api
from hushwave_common.certificates import Credentials, Untrusted
from hushwave_provider.asynchronous import OFFER_SECONDS, AsyncProvider, Code
from hushwave_provider.folder import open_folder
from hushwave_provider.lines import BlockingLine, finish
from hushwave_provider.replies import Gap, NotAnswered, Reply

__all__ = ["AsyncProvider", "Code", "Gap", "NotAnswered", "Provider", "Reply", "Untrusted"]

T = TypeVar("T")


class Provider:
    """`AsyncProvider` describes each method."""

    def __init__(
        self, credentials: Credentials, sealing_key: X25519PrivateKey, timeout: float = 10.0, folder: Path | None = None
    ) -> None:
        """Use `from_folder`. With no folder, nothing is renewed, and each home's key is trusted at first sight."""
        self._client = AsyncProvider(credentials, sealing_key, timeout, folder, BlockingLine())

    @classmethod
    def from_folder(cls, folder: str | Path) -> Self:
        """The folder that `hushwave provider join` made."""
        return cls(*open_folder(Path(folder)), folder=Path(folder))

    @property
    def credentials(self) -> Credentials:
        return self._client.credentials

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        finish(self._client.__aexit__())

    def identify(self, home: str) -> Reply:
        return finish(self._client.identify(home))

    def verify(self, home: str, pseudonym: str) -> Reply:
        return finish(self._client.verify(home, pseudonym))

    def features(self, home: str) -> Reply:
        return finish(self._client.features(home))

    def watch(self, home: str) -> Generator[Reply, None, None]:
        return _each(self._client.watch(home))

    def follow(self, home: str) -> Generator[Reply | Gap, None, None]:
        return _each(self._client.follow(home))

    def homes(self) -> list[str]:
        return finish(self._client.homes())

    def grants(self, home: str = "") -> dict[str, api.Grant | None]:
        return finish(self._client.grants(home))

    def grant(self, home: str) -> Reply:
        return finish(self._client.grant(home))

    def accept(self, home: str, code: str) -> None:
        finish(self._client.accept(home, code))

    def pair(self, terms: api.Terms, purpose: str = "", valid_seconds: float = OFFER_SECONDS) -> str:
        return finish(self._client.pair(terms, purpose, valid_seconds))

    def pair_each(
        self, labels: Sequence[str], terms: api.Terms, purpose: str = "", valid_seconds: float = OFFER_SECONDS
    ) -> list[Code]:
        return finish(self._client.pair_each(labels, terms, purpose, valid_seconds))

    def codes(self) -> list[Code]:
        return finish(self._client.codes())

    def labels(self) -> dict[str, str]:
        return finish(self._client.labels())

    def label_of(self, grant: api.Grant) -> str:
        return self._client.label_of(grant)

    def restore_codes(self) -> int:
        return finish(self._client.restore_codes())


def _each(endless: AsyncGenerator[T, None]) -> Generator[T, None, None]:
    try:
        while True:
            yield finish(endless.asend(None))
    finally:
        finish(endless.aclose())
