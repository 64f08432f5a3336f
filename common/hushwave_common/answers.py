"""A home's answer to a provider: sealed so that the coordinator cannot read it, signed so that it cannot alter it."""

import os
from functools import lru_cache
from typing import NamedTuple, TypeVar

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey
from cryptography.hazmat.primitives.ciphers.aead import AESGCM
from google.protobuf.message import DecodeError

from hushwave.v1.identity_pb2 import Answer, Findings, Statement
from hushwave_common.certificates import Credentials, Role, Untrusted, certified

SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
PURPOSE = "answer"
SESSION_SECONDS = 3600
IV_BYTES = 12

Parsed = TypeVar("Parsed", Statement, Findings)


class Opened(NamedTuple):
    findings: Findings
    statement: Statement
    identity: bytes
    """The fingerprint of the signer's lasting key. The operator can certify any key under a name, so pin it."""


class Session(NamedTuple):
    """A key for many answers of one home to one provider. Each answer carries it, sealed, so none rests on another."""

    sealed_key: bytes
    cipher: AESGCM


def session_at(now: float, home: str, sealing_key: bytes) -> Session:
    """`now` is on any clock."""
    return _session(now // SESSION_SECONDS, home, sealing_key)


def make_answer(
    header: Statement, findings: Findings, credentials: Credentials, sealing: bytes | Session | None, size: int
) -> Answer:
    """`header` has all but the content. Sealed findings are padded to `size` bytes, so their length tells nothing."""
    statement = Statement()
    statement.CopyFrom(header)
    if sealing is None:
        statement.plain.CopyFrom(findings)
    elif isinstance(sealing, Session):
        iv, content = os.urandom(IV_BYTES), statement.in_session
        content.sealed_key = sealing.sealed_key
        content.ciphertext = iv + sealing.cipher.encrypt(iv, _padded(findings, size), _info(header))
    else:
        key = X25519PublicKey.from_public_bytes(sealing)
        statement.sealed = SUITE.encrypt(_padded(findings, size), key, _info(header))
    return sign_statement(statement, credentials)


def sign_statement(statement: Statement, credentials: Credentials) -> Answer:
    signed = statement.SerializeToString()
    return Answer(
        statement=signed,
        certificate=credentials.der,
        signature=credentials.sign(PURPOSE, signed),
        plain=statement.plain if statement.HasField("plain") else None,
    )


def open_answer(answer: Answer, expected: Statement, authorities: bytes, key: X25519PrivateKey, now: float) -> Opened:
    """If it answers the query that `expected` describes. Its nonce shows that it is fresh, with no clock."""
    home = certified(answer.certificate, Role.HOME, authorities, now)
    if home.name != expected.home or not home.signed(answer.signature, PURPOSE, answer.statement):
        raise Untrusted(f"The answer was not signed by {expected.home}: it was altered on the way. Do not act on it.")
    statement = _parsed(Statement, answer.statement)
    for field in ("home", "provider", "kind", "nonce", "pseudonym", "sequence"):
        if getattr(statement, field) != getattr(expected, field):
            raise Untrusted(f"The answer's {field} is not that of this query: it was replayed. Do not act on it.")
    try:
        return Opened(_findings(statement, key, expected.waiting), statement, home.identity)
    except (InvalidTag, ValueError):
        raise Untrusted("The answer is sealed to another key than yours. Pair with this home again.") from None


def _findings(statement: Statement, key: X25519PrivateKey, may_wait: bool) -> Findings:
    match statement.WhichOneof("content"):
        case "plain":
            return statement.plain
        case "waiting" if may_wait and statement.waiting:
            return Findings()
        case "sealed":
            padded = SUITE.decrypt(statement.sealed, key, _info(statement))
        case "in_session":
            content = statement.in_session.ciphertext
            cipher = _opened_session(key, statement.home, statement.in_session.sealed_key)
            padded = cipher.decrypt(content[:IV_BYTES], content[IV_BYTES:], _info(statement))
        case _:
            raise Untrusted("The answer holds no findings: the query was altered on the way. Do not act on it.")
    return _parsed(Findings, padded[4 : 4 + int.from_bytes(padded[:4])])


def _parsed(kind: type[Parsed], content: bytes) -> Parsed:
    try:
        return kind.FromString(content)
    except DecodeError:
        raise Untrusted("The home signed something that is no answer. Do not act on it.") from None


def _padded(findings: Findings, size: int) -> bytes:
    content = findings.SerializeToString()
    return len(content).to_bytes(4) + content + bytes(size - len(content))


@lru_cache(maxsize=1024)
def _session(_period: float, home: str, sealing_key: bytes) -> Session:
    key, recipient = AESGCM.generate_key(128), X25519PublicKey.from_public_bytes(sealing_key)
    return Session(SUITE.encrypt(key, recipient, _session_info(home)), AESGCM(key))


@lru_cache(maxsize=4096)
def _opened_session(key: X25519PrivateKey, home: str, sealed_key: bytes) -> AESGCM:
    return AESGCM(SUITE.decrypt(sealed_key, key, _session_info(home)))


def _session_info(home: str) -> bytes:
    return f"hushwave.v1 session key\0{home}".encode()


def _info(statement: Statement) -> bytes:
    """Names the home, so that another home cannot pass the sealed findings off as its own."""
    return f"hushwave.v1 findings\0{statement.home}\0".encode() + statement.nonce
