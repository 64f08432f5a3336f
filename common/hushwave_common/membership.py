"""Joining a federation and staying in it. A member's key is made where it is used, and never leaves."""

import json
import ssl
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

import grpc
from cryptography import x509
from cryptography.exceptions import InvalidSignature
from cryptography.hazmat.primitives import hashes
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hushwave.v1.registrar_pb2 import JoinRequest, Membership, Proof, RenewRequest
from hushwave.v1.registrar_pb2_grpc import RegistrarServiceStub
from hushwave_common.certificates import Credentials, Role, Untrusted, holder_of
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.invite import fingerprint, host_and_port, read_invite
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
PROOF = "registrar call"
FORMAT = 1
PEM_FILES = ("key.pem", "certificate.pem", "ca.pem")


class Unreachable(HushwaveError):
    """A server gave no answer, so trying again later may work."""


def join(invite: str, role: Role) -> Credentials:
    """Uses up the invite. Nothing is sent to a server that does not hold the key which the invite names."""
    terms = read_invite(invite)
    if terms.role != role:
        raise HushwaveError(f"The invite is for the role {terms.role!r}, not '{role}'. It is unused; ask for another.")
    key = ec.generate_private_key(ec.SECP256R1())
    signing_request = x509.CertificateSigningRequestBuilder(x509.Name([])).sign(key, hashes.SHA256())
    request = JoinRequest(
        token=terms.token, role=role, name=terms.name, signing_request=signing_request.public_bytes(Encoding.DER)
    )
    with _registrar(terms.registrar, terms.fingerprints) as registrar:
        return _credentials(private_pem(key), registrar.Join(request, timeout=CALL_SECONDS).membership)


def renew(credentials: Credentials) -> Credentials:
    """A new certificate for the same key, with today's CAs and addresses. The old one may have expired."""
    with registrar_of(credentials) as registrar:
        answer = registrar.Renew(RenewRequest(proof=prove(credentials)), timeout=CALL_SECONDS)
    return _credentials(credentials.key, answer.membership)


def renewal_due(credentials: Credentials, now: float) -> bool:
    """From a third of the way through the certificate's life, which leaves time for a long outage."""
    start, end = credentials.holder.lifetime
    return now >= start + (end - start) / 3


def tls(credentials: Credentials) -> grpc.ChannelCredentials:
    """For a channel to `credentials.coordinator`."""
    return grpc.ssl_channel_credentials(credentials.authorities, credentials.key, credentials.certificate)


def save_credentials(folder: Path, credentials: Credentials) -> None:
    folder.mkdir(0o700, parents=True, exist_ok=True)
    for name, content in zip(
        PEM_FILES, (credentials.key, credentials.certificate, credentials.authorities), strict=True
    ):
        write_atomically(folder / name, content)
    addresses = {"format": FORMAT, "coordinator": credentials.coordinator, "registrar": credentials.registrar}
    write_atomically(folder / "membership.json", json.dumps(addresses, indent=2).encode())


def load_credentials(folder: Path) -> Credentials:
    if not (folder / "membership.json").exists():
        raise HushwaveError(f"{folder} holds no membership. Join with an invite first, or name the folder that does.")
    try:
        saved = json.loads((folder / "membership.json").read_bytes())
        if saved["format"] != FORMAT:
            raise HushwaveError(f"The membership in {folder} was saved by a newer Hushwave. Upgrade this one.")
        key, certificate, authorities = ((folder / name).read_bytes() for name in PEM_FILES)
        credentials = Credentials(key, certificate, authorities, saved["coordinator"], saved["registrar"])
        x509.load_pem_x509_certificates(authorities)
        if credentials.private_key.public_key() == credentials.holder.key:
            return credentials
    except (ValueError, KeyError, TypeError, FileNotFoundError):
        pass
    raise HushwaveError(f"The membership in {folder} is damaged. Restore the folder, or join with a new invite.")


def private_pem(key: ec.EllipticCurvePrivateKey) -> bytes:
    return key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())


def prove(credentials: Credentials) -> Proof:
    time_ms = int(time.time() * 1000)
    return Proof(certificate=credentials.der, time_ms=time_ms, signature=credentials.sign(PROOF, b"%d" % time_ms))


@contextmanager
def registrar_of(credentials: Credentials) -> Iterator[RegistrarServiceStub]:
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
            raise Unreachable(f"{server} is not available ({error.details()}). Check it, and try again.") from None
        raise HushwaveError(error.details()) from None


@contextmanager
def _registrar(address: str, trusted: Collection[bytes]) -> Iterator[RegistrarServiceStub]:
    """Trusts one certificate alone, so that not even a coordinator on the same host can pass for the registrar."""
    server = f"The registrar at {address}"
    try:
        shown = ssl.get_server_certificate(host_and_port(address), timeout=CALL_SECONDS).encode()
    except OSError as error:
        raise Unreachable(f"{server} does not answer ({error}). Check the network, and try again.") from None
    name = _registrar_name(shown, trusted)
    if name is None:
        raise Untrusted(f"{server} does not hold this federation's key, so nothing was sent. Ask for a new invite.")
    options = [*CHANNEL_OPTIONS, ("grpc.ssl_target_name_override", name)]
    with grpc.secure_channel(address, grpc.ssl_channel_credentials(shown), options) as channel, plain_errors(server):
        yield RegistrarServiceStub(channel)


def _registrar_name(shown: bytes, trusted: Collection[bytes]) -> str | None:
    try:
        certificate = x509.load_pem_x509_certificate(shown)
        if fingerprint(certificate.public_key()) not in trusted or holder_of(certificate).role != Role.REGISTRAR:
            return None
        certificate.verify_directly_issued_by(certificate)
    except (ValueError, InvalidSignature):
        return None
    return str(certificate.extensions.get_extension_for_class(x509.SubjectAlternativeName).value[0].value)


def _credentials(key: bytes, membership: Membership) -> Credentials:
    return Credentials(
        key, membership.certificate, membership.authorities, membership.coordinator, membership.registrar
    )
