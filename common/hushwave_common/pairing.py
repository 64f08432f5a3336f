"""A provider's offer, and the code by which a household finds it.

A code has two halves. The public one is a digest of the offer, so the coordinator that keeps the offer cannot put
another in its place. The secret one goes from the provider to the household alone, so that a home which proves it is
that household's, whatever the operator has certified. A provider may leave the secret half out.
"""

import base64
import hashlib
import hmac
import re

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from google.protobuf.message import DecodeError

from hushwave.v1.identity_pb2 import Offer, PairingProof, SignedOffer
from hushwave_common.certificates import Credentials, Role, Untrusted, certified
from hushwave_common.codes import grouped, letters_of
from hushwave_common.errors import HushwaveError

PURPOSE = "offer"
MAX_OFFER_DAYS = 14
CLOCK_SLACK_SECONDS = 3600
MAX_PURPOSE = 200
NOTICE_DAYS = 14
HALF = 16
"""Letters in each half: 80 bits."""
PUBLIC_HALF = re.compile(r"[A-Z2-7]{4}(-[A-Z2-7]{4}){3}")


def sign_offer(offer: Offer, credentials: Credentials) -> SignedOffer:
    content = offer.SerializeToString()
    return SignedOffer(offer=content, certificate=credentials.der, signature=credentials.sign(PURPOSE, content))


def code_of(signed: SignedOffer) -> str:
    """The public half."""
    return _half(hashlib.sha256(hashlib.sha256(signed.certificate).digest() + signed.offer).digest())


def whole_code(public: str, sealing_key: X25519PrivateKey) -> str:
    """The secret half is derived, so that every copy of a provider's keys knows it and nothing need be stored."""
    return f"{public}-{_half(_mac(sealing_key.private_bytes_raw(), 'code secret', public.encode()))}"


def public_half(code: str) -> str:
    return grouped(letters_of(tidy_code(code))[:HALF])


def tidy_code(typed: str) -> str:
    letters = letters_of(typed)
    if not re.fullmatch(f"([A-Z2-7]{{{HALF}}}){{1,2}}", letters):
        raise HushwaveError(
            f"{typed!r} is not a pairing code, which has eight groups of four letters and digits. Check the typing."
        )
    return grouped(letters)


def secret_check(code: str) -> bytes:
    """For `SignedOffer.secret_check`."""
    return _mac(code.encode(), "code check") if _has_secret(code) else b""


def prove_code(code: str, home: str, identity: bytes) -> PairingProof | None:
    """That the home with this name and lasting key was given the code. None if the code has no secret half."""
    if not _has_secret(code):
        return None
    return PairingProof(code=public_half(code), mac=_mac(code.encode(), "code proof", home.encode(), identity))


def proves(proof: PairingProof, code: str, home: str, identity: bytes) -> bool:
    expected = prove_code(code, home, identity)
    return expected is not None and hmac.compare_digest(proof.mac, expected.mac)


def open_offer(signed: SignedOffer, authorities: bytes, now: float) -> tuple[str, Offer]:
    """The provider's certified name and what it asks, if the offer is its own, sound and in force."""
    provider = certified(signed.certificate, Role.PROVIDER, authorities, now)
    if not provider.signed(signed.signature, PURPOSE, signed.offer):
        raise Untrusted(f"The offer was not signed by {provider.name}. Ask the provider for a new code.")
    try:
        offer = Offer.FromString(signed.offer)
        X25519PrivateKey.generate().exchange(X25519PublicKey.from_public_bytes(offer.sealing_key))
    except (DecodeError, ValueError):
        raise HushwaveError("The offer is malformed or has no usable sealing key. Make a new one.") from None
    if not 0 < offer.expires_ms / 1000 - now <= MAX_OFFER_DAYS * 86400 + CLOCK_SLACK_SECONDS:
        raise HushwaveError(
            f"The offer has expired, or lasts over {MAX_OFFER_DAYS} days. Check the clock, and get a new code."
        )
    terms = offer.terms
    if not (terms.kinds and terms.days and terms.per_day and terms.watch_seconds):
        raise HushwaveError("The offer's terms must set kinds, days, per_day and watch_seconds. Make a new one.")
    if len(offer.purpose) > MAX_PURPOSE or not offer.purpose.isprintable():
        raise HushwaveError(f"The offer's purpose must be one line of at most {MAX_PURPOSE} characters. Shorten it.")
    return provider.name, offer


def ends_soon(expires: float, days: int, now: float) -> bool:
    """Whether a grant of so many days is near enough to its end for both sides to be told."""
    return expires - now <= 86400 * min(NOTICE_DAYS, days / 4)


def _has_secret(code: str) -> bool:
    return len(letters_of(code)) > HALF


def _half(digest: bytes) -> str:
    return grouped(base64.b32encode(digest).decode()[:HALF])


def _mac(key: bytes, purpose: str, *parts: bytes) -> bytes:
    return hmac.digest(key, b"\0".join([f"hushwave.v1 {purpose}".encode(), *parts]), "sha256")
