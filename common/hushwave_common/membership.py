"""Joining a federation and staying in it. A member's key is made where it is used, and never leaves."""

import fcntl
import json
import os
import ssl
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import grpc
from cryptography import x509
from cryptography.exceptions import InvalidSignature, UnsupportedAlgorithm
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.kdf.hkdf import HKDF
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat, load_der_public_key

from hushwave.v1 import registrar_pb2 as wire
from hushwave.v1.registrar_pb2_grpc import RegistrarServiceStub
from hushwave_common.certificates import (
    ECDSA,
    Credentials,
    Holder,
    Role,
    Untrusted,
    endorse,
    fingerprint,
    holder_of,
    private_key_in,
    sign,
    uri_in,
)
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.invite import host_and_port, read_invite
from hushwave_common.sizes import MAX_MESSAGE_BYTES

CHANNEL_OPTIONS: list[tuple[str, int | str]] = [
    ("grpc.max_receive_message_length", MAX_MESSAGE_BYTES),
    ("grpc.keepalive_time_ms", 2500),
    ("grpc.keepalive_timeout_ms", 4500),
    ("grpc.http2.ping_timeout_ms", 4500),  # without it, a dead connection is kept for a minute
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.initial_reconnect_backoff_ms", 200),
    ("grpc.max_reconnect_backoff_ms", 2000),
    ("grpc.min_reconnect_backoff_ms", 5000),  # gRPC's name for how long one attempt to connect may take
    ("grpc.use_local_subchannel_pool", 1),  # a new channel never inherits a dead connection
    ("grpc.enable_http_proxy", 0),
]
CALL_SECONDS = 30
PROOF = "registrar request"
ISSUER = "hushwave:issuer:"
"""Starts a URI among the registrar's names. The CA's public key follows in hex, as an invite has only its digest."""
FORMAT = 1
PEM_FILES = ("key.pem", "certificate.pem", "ca.pem")
IDENTITY_FILE, JOINING_FILE, JOURNAL_FILE = "identity.pem", "joining.secret", "saving.json"

BY_IDENTITY_KEY = (wire.RenewRequest, wire.LeaveRequest)
"""So a working key that leaks can neither keep a membership nor end it."""

Request = TypeVar(
    "Request",
    wire.RenewRequest,
    wire.LeaveRequest,
    wire.CreateInvitesRequest,
    wire.TagMembersRequest,
    wire.ListMembersRequest,
    wire.RevokeMemberRequest,
    wire.GetTrustRequest,
)


class Unreachable(HushwaveError):
    """A server gave no answer, so trying again later may work."""


@dataclass(frozen=True)
class RegistrarChannel:
    stub: RegistrarServiceStub
    server_key: bytes
    """The fingerprint of its TLS key, which is new at each start."""

    def signed(self, request: Request, credentials: Credentials) -> Request:
        """The request inside a proof that holds for one call to this registrar."""
        proof = wire.Proof(
            certificate=credentials.der,
            time_ms=int(time.time() * 1000),
            nonce=os.urandom(16),
            request=request.SerializeToString(),
        )
        key = _identity(credentials) if isinstance(request, BY_IDENTITY_KEY) else credentials.private_key
        proof.signature = sign(key, PROOF, proof_statement(proof, request.DESCRIPTOR.name, self.server_key))
        return type(request)(proof=proof)


def proof_statement(proof: wire.Proof, kind: str, server_key: bytes) -> bytes:
    return f"{kind}\0{server_key.hex()}\0{proof.time_ms}\0{proof.nonce.hex()}\0".encode() + proof.request


def join(
    invite: str, role: Role, secret: bytes | None = None, before_sending: Callable[[], None] = lambda: None
) -> Credentials:
    """Uses up the invite. Nothing is sent to a server that the invite's CA has not certified as its registrar.

    The identity key follows from `secret` and the invite, so whoever keeps the secret can ask again after a lost reply.
    """
    terms = read_invite(invite)
    if terms.role != role:
        raise HushwaveError(f"The invite is for the role {terms.role!r}, not '{role}'. It is unused; ask for another.")
    scalar = int.from_bytes(
        HKDF(hashes.SHA256(), 48, terms.token, b"hushwave.v1 identity key").derive(secret or os.urandom(32))
    )
    identity = ec.derive_private_key(scalar % (ec.SECP256R1().group_order - 1) + 1, ec.SECP256R1())
    key, signing_request = _working_key(identity, role, terms.name)
    request = wire.JoinRequest(token=terms.token, role=role, name=terms.name, signing_request=signing_request)
    with _registrar(terms.registrar, terms.fingerprints) as registrar:
        before_sending()
        return _credentials(key, identity, registrar.stub.Join(request, timeout=CALL_SECONDS).membership)


def join_into(folder: Path, invite: str, role: Role) -> Credentials:
    """Joins and saves. If it fails at any point, the same call can be made again."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    if not (path := folder / JOINING_FILE).exists():
        write_atomically(path, os.urandom(32))
    credentials = join(invite, role, path.read_bytes())
    save_credentials(folder, credentials)
    path.unlink()
    return credentials


def renew(credentials: Credentials, before_sending: Callable[[], None] = lambda: None) -> Credentials:
    """A new working key and certificate, with today's CAs and addresses. The old ones may have expired."""
    identity = _identity(credentials)
    key, signing_request = _working_key(identity, credentials.holder.role, credentials.holder.name)
    with registrar_of(credentials) as registrar:
        request = registrar.signed(wire.RenewRequest(signing_request=signing_request), credentials)
        before_sending()
        return _credentials(key, identity, registrar.stub.Renew(request, timeout=CALL_SECONDS).membership)


def leave(credentials: Credentials, before_sending: Callable[[], None] = lambda: None) -> None:
    """Frees the name for a new invite."""
    with registrar_of(credentials) as registrar:
        before_sending()
        registrar.stub.Leave(registrar.signed(wire.LeaveRequest(), credentials), timeout=CALL_SECONDS)


def renewal_due(credentials: Credentials, now: float) -> bool:
    """From a third of the way through the certificate's life, which leaves time for a long outage."""
    start, end = credentials.holder.lifetime
    return now >= start + (end - start) / 3


def tls(credentials: Credentials) -> grpc.ChannelCredentials:
    """For a channel to `credentials.coordinator`."""
    return grpc.ssl_channel_credentials(credentials.authorities, credentials.key, credentials.certificate)


def save_credentials(folder: Path, credentials: Credentials) -> None:
    """A key and its certificate must change together, so all files go through a journal, which `load` also reads."""
    folder.mkdir(0o700, parents=True, exist_ok=True)
    addresses = {"format": FORMAT, "coordinator": credentials.coordinator, "registrar": credentials.registrar}
    files = {"membership.json": json.dumps(addresses, indent=2), IDENTITY_FILE: credentials.identity_key.decode()}
    pems = (credentials.key, credentials.certificate, credentials.authorities)
    files |= {name: pem.decode() for name, pem in zip(PEM_FILES, pems, strict=True)}
    with _locked(folder):
        write_atomically(folder / JOURNAL_FILE, json.dumps(files).encode())
        for name, content in files.items():
            write_atomically(folder / name, content.encode())
        (folder / JOURNAL_FILE).unlink()


def load_credentials(folder: Path) -> Credentials:
    if not (folder / "membership.json").exists():
        raise HushwaveError(f"{folder} holds no membership. Join with an invite first, or name the folder that does.")
    with suppress(ValueError, KeyError, TypeError), _locked(folder):
        paths = (folder / name for name in ("membership.json", IDENTITY_FILE, JOURNAL_FILE, *PEM_FILES))
        files = {path.name: path.read_text("utf-8") for path in paths if path.exists()}
        files |= json.loads(files.get(JOURNAL_FILE, "{}"))
        saved = json.loads(files["membership.json"])
        if saved["format"] != FORMAT:
            raise HushwaveError(f"The membership in {folder} was saved by a newer Hushwave. Upgrade this one.")
        key, certificate, authorities = (files[name].encode() for name in PEM_FILES)
        identity = files.get(IDENTITY_FILE, "").encode()
        credentials = Credentials(key, certificate, authorities, saved["coordinator"], saved["registrar"], identity)
        x509.load_pem_x509_certificates(authorities)
        if credentials.private_key.public_key() == credentials.holder.key and (
            not identity or _identity(credentials).public_key() == credentials.holder.identity_key
        ):
            return credentials
    raise HushwaveError(f"The membership in {folder} is damaged. Restore the folder, or join with a new invite.")


def private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


@contextmanager
def registrar_of(credentials: Credentials) -> Iterator[RegistrarChannel]:
    trusted = [fingerprint(each.public_key()) for each in x509.load_pem_x509_certificates(credentials.authorities)]
    with _registrar(credentials.registrar, trusted) as registrar:
        yield registrar


@contextmanager
def plain_errors(server: str) -> Iterator[None]:
    """Our servers refuse in whole sentences. gRPC's own failures get some."""
    try:
        yield
    except grpc.RpcError as error:
        if error.code() in (grpc.StatusCode.UNAVAILABLE, grpc.StatusCode.DEADLINE_EXCEEDED):
            raise Unreachable(
                f"{server} is not available.", "Check it, and try again.", detail=error.details()
            ) from None
        if error.code() in (grpc.StatusCode.UNKNOWN, grpc.StatusCode.INTERNAL, grpc.StatusCode.CANCELLED):
            raise HushwaveError(
                f"{server} failed.", "Try again, or tell the operator.", detail=error.details()
            ) from None
        raise HushwaveError(str(error.details())) from None


@contextmanager
def _registrar(address: str, trusted: Collection[bytes]) -> Iterator[RegistrarChannel]:
    """Trusts one certificate alone, so that not even a coordinator on the same host can pass for the registrar."""
    server = f"The registrar at {address}"
    try:
        shown = ssl.get_server_certificate(host_and_port(address), timeout=CALL_SECONDS).encode()
    except OSError as error:
        raise Unreachable(f"{server} does not answer.", "Check the network, and try again.", detail=error) from None
    holder = _registrar_in(shown, trusted)
    if holder is None:
        raise Untrusted(
            f"{server} is not certified by this federation's CA, so nothing was sent. "
            "Ask the operator for a new invite, or to upgrade the registrar."
        )
    if not holder.lifetime[0] <= time.time() <= holder.lifetime[1]:
        raise Untrusted(f"{server} shows a certificate that does not hold now, so nothing was sent. Check the clock.")
    names = holder.certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
    options = [*CHANNEL_OPTIONS, ("grpc.ssl_target_name_override", str(names[0].value))]
    with grpc.secure_channel(address, grpc.ssl_channel_credentials(shown), options) as channel, plain_errors(server):
        yield RegistrarChannel(RegistrarServiceStub(channel), fingerprint(holder.key))


def _registrar_in(shown: bytes, trusted: Collection[bytes]) -> Holder | None:
    with suppress(ValueError, InvalidSignature, UnsupportedAlgorithm):
        holder = holder_of(certificate := x509.load_pem_x509_certificate(shown))
        issuer = load_der_public_key(bytes.fromhex(uri_in(certificate.extensions, ISSUER).removeprefix(ISSUER)))
        if holder.role == Role.REGISTRAR and isinstance(issuer, ec.EllipticCurvePublicKey):
            issuer.verify(certificate.signature, certificate.tbs_certificate_bytes, ECDSA)
            return holder if fingerprint(issuer) in trusted else None
    return None


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def _identity(credentials: Credentials) -> ec.EllipticCurvePrivateKey:
    return private_key_in(credentials.identity_key or credentials.key)


def _working_key(identity: ec.EllipticCurvePrivateKey, role: str, name: str) -> tuple[bytes, bytes]:
    """A new key in PEM, and its signing request."""
    key = ec.generate_private_key(ec.SECP256R1())
    names = x509.SubjectAlternativeName(
        [x509.UniformResourceIdentifier(endorse(identity, role, name, key.public_key()))]
    )
    request = x509.CertificateSigningRequestBuilder(x509.Name([])).add_extension(names, False)
    return private_pem(key), request.sign(key, hashes.SHA256()).public_bytes(Encoding.DER)


def _credentials(key: bytes, identity: ec.EllipticCurvePrivateKey, given: wire.Membership) -> Credentials:
    return Credentials(
        key, given.certificate, given.authorities, given.coordinator, given.registrar, private_pem(identity)
    )
