"""Who someone is, according to the registrar: certificates, and signatures made with their keys.

A member has two keys. The working key is the certificate's, and is replaced at each renewal. The identity key lasts: it
asks for renewals and endorses each working key, so whoever pins it need not trust the registrar afterwards.
"""

import hashlib
from contextlib import suppress
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property, lru_cache

from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.asymmetric.types import CertificatePublicKeyTypes
from cryptography.hazmat.primitives.asymmetric.utils import decode_dss_signature, encode_dss_signature
from cryptography.x509.oid import NameOID

from hushwave_common.errors import HushwaveError

ECDSA = ec.ECDSA(hashes.SHA256())
ENDORSEMENT = "hushwave:identity:"
"""Starts a URI among a certificate's names. The identity key and its signature follow, in hex, with a colon between."""
WORKING_KEY = "working key"


class Untrusted(HushwaveError):
    """A certificate or a signature that does not hold."""


class Role(StrEnum):
    HOME = "home"
    PROVIDER = "provider"
    OPERATOR = "operator"
    COORDINATOR = "coordinator"
    REGISTRAR = "registrar"


@dataclass(frozen=True)
class Holder:
    """A certificate's subject: the role is its organisational unit, and the name its common name."""

    role: Role
    name: str
    certificate: x509.Certificate

    @cached_property
    def key(self) -> CertificatePublicKeyTypes:
        return self.certificate.public_key()

    @cached_property
    def identity_key(self) -> CertificatePublicKeyTypes:
        return endorser(uri_in(self.certificate.extensions, ENDORSEMENT), self.role, self.name, self.key)

    @cached_property
    def identity(self) -> bytes:
        """The fingerprint that stays the same for as long as the membership lasts."""
        return fingerprint(self.identity_key)

    @cached_property
    def lifetime(self) -> tuple[float, float]:
        """The first and the last Unix time at which the certificate holds."""
        return self.certificate.not_valid_before_utc.timestamp(), self.certificate.not_valid_after_utc.timestamp()

    def signed(self, signature: bytes, purpose: str, content: bytes) -> bool:
        return verifies(self.key, signature, purpose, content)


def sign(key: ec.EllipticCurvePrivateKey, purpose: str, content: bytes) -> bytes:
    """ECDSA on P-256 as r then s: always 64 bytes, where DER would vary."""
    r, s = decode_dss_signature(key.sign(_labelled(purpose, content), ECDSA))
    return r.to_bytes(32) + s.to_bytes(32)


def verifies(key: CertificatePublicKeyTypes, signature: bytes, purpose: str, content: bytes) -> bool:
    if len(signature) != 64 or not isinstance(key, ec.EllipticCurvePublicKey):
        return False
    der = encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
    try:
        key.verify(der, _labelled(purpose, content), ECDSA)
    except InvalidSignature:
        return False
    return True


def public_der(key: CertificatePublicKeyTypes) -> bytes:
    return key.public_bytes(serialization.Encoding.DER, serialization.PublicFormat.SubjectPublicKeyInfo)


def fingerprint(key: CertificatePublicKeyTypes) -> bytes:
    return hashlib.sha256(public_der(key)).digest()


def private_key_in(pem: bytes) -> ec.EllipticCurvePrivateKey:
    key = serialization.load_pem_private_key(pem, None)
    if not isinstance(key, ec.EllipticCurvePrivateKey):
        raise Untrusted("The key is not a P-256 key. Join again with a new invite.")
    return key


def uri_in(extensions: x509.Extensions, prefix: str) -> str:
    """The first URI among the alternative names that starts so, or the empty string."""
    names = (each.value for each in extensions if isinstance(each.value, x509.SubjectAlternativeName))
    uris = (uri for each in names for uri in each.get_values_for_type(x509.UniformResourceIdentifier))
    return next((uri for uri in uris if uri.startswith(prefix)), "")


def endorse(identity: ec.EllipticCurvePrivateKey, role: str, name: str, key: CertificatePublicKeyTypes) -> str:
    signature = sign(identity, WORKING_KEY, _endorsed(role, name, key))
    return f"{ENDORSEMENT}{public_der(identity.public_key()).hex()}:{signature.hex()}"


def endorser(endorsement: str, role: str, name: str, key: CertificatePublicKeyTypes) -> CertificatePublicKeyTypes:
    """The identity key behind a working key. One that nothing endorses stands for itself."""
    if not endorsement:
        return key
    with suppress(ValueError, UnsupportedAlgorithm):
        der, signature = map(bytes.fromhex, endorsement.removeprefix(ENDORSEMENT).split(":"))
        identity = serialization.load_der_public_key(der)
        content = _endorsed(role, name, key)
        if isinstance(identity, ec.EllipticCurvePublicKey) and verifies(identity, signature, WORKING_KEY, content):
            return identity
    raise Untrusted(f"The key of {name} is not signed by the identity key that it names. Do not trust it.")


def _endorsed(role: str, name: str, key: CertificatePublicKeyTypes) -> bytes:
    return f"{role}\0{name}\0".encode() + public_der(key)


def holder_of(certificate: x509.Certificate) -> Holder:
    """Reads the subject, and checks nothing."""
    (role,), (name,) = map(
        certificate.subject.get_attributes_for_oid, (NameOID.ORGANIZATIONAL_UNIT_NAME, NameOID.COMMON_NAME)
    )
    return Holder(Role(str(role.value)), str(name.value), certificate)


def certified(der: bytes, role: Role, authorities: bytes, now: float) -> Holder:
    """The holder of a certificate that one of `authorities` (PEM) issued for `role`, and that is valid at `now`."""
    holder = _issued(der, authorities)
    if holder.role != role:
        raise Untrusted(f"The certificate is for the role {holder.role}, not {role}.")
    if not holder.lifetime[0] <= now <= holder.lifetime[1]:
        start, end = holder.certificate.not_valid_before_utc, holder.certificate.not_valid_after_utc
        raise Untrusted(f"The certificate of {holder.name} holds from {start} to {end}, not now. Check the clock.")
    return holder


@lru_cache(maxsize=4096)
def _issued(der: bytes, authorities: bytes) -> Holder:
    for authority in x509.load_pem_x509_certificates(authorities):
        try:
            certificate = x509.load_der_x509_certificate(der)
            certificate.verify_directly_issued_by(authority)
            return holder_of(certificate)
        except (ValueError, TypeError, InvalidSignature, UnsupportedAlgorithm, x509.InvalidVersion):
            continue
    raise Untrusted("The certificate was not issued by this federation's registrar.")


@dataclass(frozen=True)
class Credentials:
    """One member's place in a federation. The first three are PEM."""

    key: bytes
    certificate: bytes
    authorities: bytes
    coordinator: str
    registrar: str
    identity_key: bytes = b""
    """PEM. Empty if the working key is the identity key too."""

    @cached_property
    def holder(self) -> Holder:
        return holder_of(x509.load_pem_x509_certificate(self.certificate))

    @cached_property
    def der(self) -> bytes:
        return self.holder.certificate.public_bytes(serialization.Encoding.DER)

    @cached_property
    def private_key(self) -> ec.EllipticCurvePrivateKey:
        return private_key_in(self.key)

    def sign(self, purpose: str, content: bytes) -> bytes:
        return sign(self.private_key, purpose, content)


def _labelled(purpose: str, content: bytes) -> bytes:
    return f"hushwave.v1 {purpose}\0".encode() + content
