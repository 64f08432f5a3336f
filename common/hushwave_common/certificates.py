"""Who someone is, according to the registrar: certificates, and signatures made with their keys."""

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
    def lifetime(self) -> tuple[float, float]:
        """The first and the last Unix time at which the certificate holds."""
        return self.certificate.not_valid_before_utc.timestamp(), self.certificate.not_valid_after_utc.timestamp()

    def signed(self, signature: bytes, purpose: str, content: bytes) -> bool:
        if len(signature) != 64 or not isinstance(self.key, ec.EllipticCurvePublicKey):
            return False
        der = encode_dss_signature(int.from_bytes(signature[:32]), int.from_bytes(signature[32:]))
        try:
            self.key.verify(der, _labelled(purpose, content), ECDSA)
        except InvalidSignature:
            return False
        return True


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

    @cached_property
    def holder(self) -> Holder:
        return holder_of(x509.load_pem_x509_certificate(self.certificate))

    @cached_property
    def der(self) -> bytes:
        return self.holder.certificate.public_bytes(serialization.Encoding.DER)

    @cached_property
    def private_key(self) -> ec.EllipticCurvePrivateKey:
        key = serialization.load_pem_private_key(self.key, None)
        if not isinstance(key, ec.EllipticCurvePrivateKey):
            raise Untrusted("The key is not a P-256 key. Join again with a new invite.")
        return key

    def sign(self, purpose: str, content: bytes) -> bytes:
        """ECDSA on P-256 as r then s: always 64 bytes, where DER would vary."""
        r, s = decode_dss_signature(self.private_key.sign(_labelled(purpose, content), ECDSA))
        return r.to_bytes(32) + s.to_bytes(32)


def _labelled(purpose: str, content: bytes) -> bytes:
    return f"hushwave.v1 {purpose}\0".encode() + content
