"""The registrar's secret: its CAs, the certificates that they sign, and the steps by which a CA is changed."""

import ipaddress
import json
import secrets
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime, timedelta
from functools import cached_property
from pathlib import Path
from typing import Self

from cryptography import x509
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, load_pem_private_key
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from hushwave.v1.registrar_pb2 import Invite
from hushwave_common.certificates import Role, fingerprint, public_der
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.invite import host_and_port, write_invite
from hushwave_common.membership import ISSUER, private_pem
from hushwave_server.revocation import serial_number

FORMAT = 1
SECRET_FILE = "authority.json"
COORDINATOR_INVITE_FILE = "coordinator.invite"
CA_LIFE = timedelta(days=20 * 365)
TLS_LIFE = timedelta(days=7)
CLOCK_ALLOWANCE = timedelta(hours=1)


@dataclass(frozen=True)
class CA:
    """Both are PEM."""

    key: str
    certificate: str

    @classmethod
    def new(cls, now: float) -> Self:
        key, name = ec.generate_private_key(ec.SECP256R1()), _subject("authority", f"hushwave-{secrets.token_hex(4)}")
        draft = _draft(name, name, key.public_key(), now, CA_LIFE).add_extension(x509.BasicConstraints(True, 0), True)
        signs_certificates = x509.KeyUsage(False, False, False, False, False, True, True, False, False)
        certificate = draft.add_extension(signs_certificates, True).sign(key, hashes.SHA256())
        return cls(private_pem(key).decode(), certificate.public_bytes(Encoding.PEM).decode())

    @cached_property
    def private_key(self) -> ec.EllipticCurvePrivateKey:
        key = load_pem_private_key(self.key.encode(), None)
        assert isinstance(key, ec.EllipticCurvePrivateKey)
        return key

    @cached_property
    def subject(self) -> x509.Name:
        return x509.load_pem_x509_certificate(self.certificate.encode()).subject

    def sign(self, draft: x509.CertificateBuilder) -> bytes:
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self.private_key.public_key())
        draft = draft.add_extension(x509.BasicConstraints(False, None), True).add_extension(issuer, False)
        return draft.sign(self.private_key, hashes.SHA256()).public_bytes(Encoding.PEM)


@dataclass(frozen=True)
class Authority:
    """One CA, or the old and the new while it is being changed."""

    cas: tuple[CA, ...]
    signer: int
    coordinator_token: str
    """The one invite that can be used again, because replicas come and go. It yields no other role."""
    coordinator: str
    registrar: str

    def __post_init__(self) -> None:
        for address in (self.coordinator, self.registrar):
            host_and_port(address)

    @classmethod
    def new(cls, coordinator: str, registrar: str, now: float) -> Self:
        return cls((CA.new(now),), 0, secrets.token_hex(16), coordinator, registrar)

    @cached_property
    def bundle(self) -> bytes:
        """The signer comes first, so each step of a change gives another bundle."""
        return "".join(ca.certificate for ca in (*self.cas[self.signer :], *self.cas[: self.signer])).encode()

    @cached_property
    def invite_key(self) -> bytes:
        """From which invites' tokens follow. Coordinators must not know it, so it does not come from their token."""
        return HKDF(hashes.SHA256(), 32, None, b"hushwave.v1 invites").derive(self.cas[0].key.encode())

    def invite(self, role: Role, name: str, token: bytes) -> str:
        invite = Invite(registrar=self.registrar, coordinator=self.coordinator, role=role, name=name, token=token)
        invite.fingerprints.extend(fingerprint(ca.private_key.public_key()) for ca in self.cas)
        return write_invite(invite)

    def certify(
        self, role: Role, name: str, key: ec.EllipticCurvePublicKey, now: float, life: timedelta, endorsement: str = ""
    ) -> bytes:
        ca = self.cas[self.signer]
        draft = _draft(_subject(role, name), ca.subject, key, now, life)
        if role == Role.COORDINATOR:
            return ca.sign(_for_server(draft, self.coordinator))
        if endorsement:
            draft = draft.add_extension(
                x509.SubjectAlternativeName([x509.UniformResourceIdentifier(endorsement)]), False
            )
        return ca.sign(draft.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH]), False))

    def certify_registrar(self, key: ec.EllipticCurvePublicKey, now: float) -> bytes:
        """Under the oldest CA, which even a home that was long off knows."""
        ca = self.cas[0]
        draft = _draft(_subject(Role.REGISTRAR, "registrar"), ca.subject, key, now, TLS_LIFE)
        return ca.sign(_for_server(draft, self.registrar, ISSUER + public_der(ca.private_key.public_key()).hex()))

    def with_new_ca(self, now: float) -> Self:
        if len(self.cas) > 1:
            raise HushwaveError("A change of CA is under way. Finish it with `ca switch` and `ca retire` first.")
        return replace(self, cas=(*self.cas, CA.new(now)))

    def switched(self) -> Self:
        if len(self.cas) == 1:
            raise HushwaveError("There is no new CA to switch to. Run `hushwave registrar ca add` first.")
        return replace(self, signer=1)

    def without_old_ca(self) -> Self:
        if self.signer == 0:
            raise HushwaveError("The oldest CA still signs. Run `hushwave registrar ca add` and `ca switch` first.")
        return replace(self, cas=self.cas[1:], signer=0, coordinator_token=secrets.token_hex(16))


def save_authority(folder: Path, authority: Authority) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    write_atomically(folder / SECRET_FILE, json.dumps({"format": FORMAT, **asdict(authority)}, indent=2).encode())
    invite = authority.invite(Role.COORDINATOR, "coordinator", bytes.fromhex(authority.coordinator_token))
    write_atomically(folder / COORDINATOR_INVITE_FILE, f"{invite}\n".encode())


def load_authority(folder: Path) -> Authority:
    path = folder / SECRET_FILE
    try:
        saved = json.loads(path.read_bytes())
        if saved.pop("format") != FORMAT:
            raise HushwaveError(f"{path} was written by a newer Hushwave. Upgrade this one.")
        return Authority(**saved | {"cas": tuple(CA(**ca) for ca in saved["cas"])})
    except FileNotFoundError:
        raise HushwaveError(f"{folder} holds no CA. Make one with `hushwave registrar init`.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise HushwaveError(f"{path} is damaged. Restore it from your backup.") from None


def _subject(role: str, name: str) -> x509.Name:
    return x509.Name(
        [x509.NameAttribute(NameOID.ORGANIZATIONAL_UNIT_NAME, role), x509.NameAttribute(NameOID.COMMON_NAME, name)]
    )


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePublicKey, now: float, life: timedelta
) -> x509.CertificateBuilder:
    moment = datetime.fromtimestamp(now, UTC)
    start = moment - min(CLOCK_ALLOWANCE, life / 10)
    draft = x509.CertificateBuilder(issuer, subject, key, serial_number(now))
    draft = draft.not_valid_before(start).not_valid_after(moment + life)
    return draft.add_extension(x509.SubjectKeyIdentifier.from_public_key(key), False)


def _for_server(draft: x509.CertificateBuilder, address: str, *uris: str) -> x509.CertificateBuilder:
    host, _ = host_and_port(address)
    try:
        name: x509.GeneralName = x509.IPAddress(ipaddress.ip_address(host))
    except ValueError:
        name = x509.DNSName(host)
    draft = draft.add_extension(x509.SubjectAlternativeName([name, *map(x509.UniformResourceIdentifier, uris)]), False)
    return draft.add_extension(x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]), False)
