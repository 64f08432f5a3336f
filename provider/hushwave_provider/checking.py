"""Whether an answer is the paired home's own, and given to this very query."""

import time

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey

from hushwave.v1 import identity_pb2 as api
from hushwave_common.answers import Opened, open_answer
from hushwave_common.certificates import Untrusted
from hushwave_common.invite import NAME
from hushwave_common.pairing import PUBLIC_HALF, proves, whole_code
from hushwave_provider.pins import Pins

PIN_SECONDS = 1
"""How soon a key stops counting once another program has accepted a new one."""


class Checker:
    def __init__(self, sealing_key: X25519PrivateKey, pins: Pins) -> None:
        self._key, self.pins = sealing_key, pins
        self._trusted: dict[str, tuple[bytes, float]] = {}
        """Each home's pinned key, and until when it need not be read again."""

    def open(self, answer: api.Answer, query: api.Statement, authorities: bytes) -> Opened:
        home, opened = query.home, open_answer(answer, query, authorities, self._key, time.time())
        identity, until = self._trusted.get(home, (b"", 0))
        if identity != opened.identity or time.monotonic() > until:
            self._require_pinned(answer, home, opened.identity)
            self._trusted[home] = opened.identity, time.monotonic() + PIN_SECONDS
        return opened

    def accept(self, answer: api.Answer, query: api.Statement, authorities: bytes, code: str) -> None:
        home, opened = query.home, open_answer(answer, query, authorities, self._key, time.time())
        if self.proven_code(answer, home, opened.identity) != code:
            raise Untrusted(f"What answers as {home} is not the first to have taken that code. Nothing was changed.")
        self.pins.replace(home, opened.identity.hex())
        self._trusted.pop(home, None)

    def proven_code(self, answer: api.Answer, home: str, identity: bytes) -> str | None:
        """The whole code, if this home is the first to prove it."""
        proof = answer.pairing
        if not PUBLIC_HALF.fullmatch(proof.code):
            return None
        code = whole_code(proof.code, self._key)
        proven = proves(proof, code, home, identity) and self.pins.claim(proof.code, f"{home} {identity.hex()}")
        return code if proven else None

    def pinned_taker(self, code: str) -> str | None:
        """The home that took this public half, if it did so with the key that is pinned now."""
        home = self.pins.taker(code)
        return home if home and self.pins.claim(code, f"{home} {self.pins.key_of(home)}") else None

    def _require_pinned(self, answer: api.Answer, home: str, identity: bytes) -> None:
        if not NAME.fullmatch(home):
            raise Untrusted(f"{home!r} is not a home's name. Take it from `hushwave provider grants`.")
        pinned, code = self.pins.key_of(home), self.proven_code(answer, home, identity)
        if pinned is None and code is None:
            raise Untrusted(
                f"What answers as {home} has not proved a code of yours, or another home took that code first. "
                "Do not act on it. Give the household a new code."
            )
        if (pinned or self.pins.pin(home, identity.hex())) != identity.hex():
            raise Untrusted(
                f"Another key answers as {home} than the one you paired with. Do not act on it. If the household has "
                f"joined anew, give it a new code, and once it has granted run `hushwave provider accept {home} CODE`."
            )
