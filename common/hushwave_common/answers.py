"""A home's answer to a provider: sealed so that the coordinator cannot read it, signed so that it cannot alter it."""

from typing import NamedTuple

from cryptography.exceptions import InvalidTag
from cryptography.hazmat.primitives import hpke
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey, X25519PublicKey

from hushwave.v1.identity_pb2 import Answer, Findings, Statement
from hushwave_common.certificates import Credentials, Role, Untrusted, certified

SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)
PURPOSE = "answer"


class Opened(NamedTuple):
    findings: Findings
    statement: Statement
    identity: bytes
    """The fingerprint of the signer's lasting key. The operator can certify any key under a name, so pin it."""


def make_answer(
    header: Statement, findings: Findings, credentials: Credentials, sealing_key: bytes | None, size: int
) -> Answer:
    """`header` has all but the content. Sealed findings are padded to `size` bytes, so their length tells nothing."""
    statement = Statement()
    statement.CopyFrom(header)
    if sealing_key is None:
        statement.plain.CopyFrom(findings)
    else:
        content = findings.SerializeToString()
        padded = len(content).to_bytes(4) + content + bytes(size - len(content))
        statement.sealed = SUITE.encrypt(padded, X25519PublicKey.from_public_bytes(sealing_key), _info(header))
    signed = statement.SerializeToString()
    return Answer(
        statement=signed,
        certificate=credentials.der,
        signature=credentials.sign(PURPOSE, signed),
        plain=findings if sealing_key is None else None,
    )


def open_answer(answer: Answer, expected: Statement, authorities: bytes, key: X25519PrivateKey, now: float) -> Opened:
    """If it answers the query that `expected` describes. Its nonce shows that it is fresh, with no clock."""
    home = certified(answer.certificate, Role.HOME, authorities, now)
    if home.name != expected.home or not home.signed(answer.signature, PURPOSE, answer.statement):
        raise Untrusted(f"The answer was not signed by {expected.home}: it was altered on the way. Do not act on it.")
    statement = Statement.FromString(answer.statement)
    for field in ("home", "provider", "kind", "nonce", "pseudonym", "sequence"):
        if getattr(statement, field) != getattr(expected, field):
            raise Untrusted(f"The answer's {field} is not that of this query: it was replayed. Do not act on it.")
    if statement.HasField("plain"):
        return Opened(statement.plain, statement, home.identity)
    try:
        padded = SUITE.decrypt(statement.sealed, key, _info(statement))
    except InvalidTag:
        raise Untrusted("The answer is sealed to another key than yours. Pair with this home again.") from None
    return Opened(Findings.FromString(padded[4 : 4 + int.from_bytes(padded[:4])]), statement, home.identity)


def _info(statement: Statement) -> bytes:
    """Names the home, so that another home cannot pass the sealed findings off as its own."""
    return f"hushwave.v1 findings\0{statement.home}\0".encode() + statement.nonce
