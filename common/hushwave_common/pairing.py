"""A provider's offer, and the short code by which a household finds it.

The code is a digest of the offer, so the coordinator that keeps the offer cannot put another in its place.
"""

import base64
import hashlib
import re

from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from google.protobuf.message import DecodeError

from hushwave.v1.identity_pb2 import Offer, SignedOffer
from hushwave_common.certificates import Credentials, Role, Untrusted, certified
from hushwave_common.codes import grouped, letters_of
from hushwave_common.errors import HushwaveError

PURPOSE = "offer"
MAX_OFFER_SECONDS = 15 * 60
MAX_PURPOSE = 200


def sign_offer(offer: Offer, credentials: Credentials) -> SignedOffer:
    content = offer.SerializeToString()
    return SignedOffer(offer=content, certificate=credentials.der, signature=credentials.sign(PURPOSE, content))


def code_of(signed: SignedOffer) -> str:
    digest = hashlib.sha256(hashlib.sha256(signed.certificate).digest() + signed.offer).digest()
    return tidy_code(base64.b32encode(digest[:10]).decode())


def tidy_code(typed: str) -> str:
    letters = letters_of(typed)
    if not re.fullmatch("[A-Z2-7]{16}", letters):
        raise HushwaveError(f"{typed!r} is not a pairing code, which looks like ABCD-EFGH-JKLM-NPQR. Check the typing.")
    return grouped(letters)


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
    if not 0 < offer.expires_ms / 1000 - now <= MAX_OFFER_SECONDS:
        raise HushwaveError("The offer has expired, or lasts over 15 minutes. Check the clock, and get a new code.")
    terms = offer.terms
    if not (terms.kinds and terms.days and terms.per_day and terms.watch_seconds):
        raise HushwaveError("The offer's terms must set kinds, days, per_day and watch_seconds. Make a new one.")
    if len(offer.purpose) > MAX_PURPOSE or not offer.purpose.isprintable():
        raise HushwaveError(f"The offer's purpose must be one line of at most {MAX_PURPOSE} characters. Shorten it.")
    return provider.name, offer
