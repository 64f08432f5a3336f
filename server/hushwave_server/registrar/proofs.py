"""Who made a call to the registrar, and what they asked."""

import hashlib
from collections import OrderedDict
from contextlib import suppress

from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from google.protobuf.message import DecodeError
from grpc import StatusCode

from hushwave.v1.registrar_pb2 import Proof
from hushwave_common.certificates import Holder, Untrusted, holder_of, verifies
from hushwave_common.membership import BY_IDENTITY_KEY, PROOF, Request, proof_statement
from hushwave_server.calls import Denied
from hushwave_server.limits import MAX_SKEW_SECONDS

UNREADABLE = (
    ValueError,
    DecodeError,
    Untrusted,
    UnsupportedAlgorithm,
    x509.InvalidVersion,
    x509.DuplicateExtension,
    x509.UnsupportedGeneralNameType,
)


class Proofs:
    """A proof names this process's TLS key, so those that were used need not be remembered past a restart."""

    def __init__(self, server_key: bytes) -> None:
        self._server_key = server_key
        self._used: OrderedDict[bytes, float] = OrderedDict()

    def open(self, call: Request, now: float) -> tuple[Holder, Request]:
        """The signer, whose certificate's issuer is not looked at, and the request that the signature covers."""
        proof = call.proof
        with suppress(*UNREADABLE):
            holder = holder_of(x509.load_der_x509_certificate(proof.certificate))
            key = holder.identity_key if isinstance(call, BY_IDENTITY_KEY) else holder.key
            if verifies(key, proof.signature, PROOF, proof_statement(proof, call.DESCRIPTOR.name, self._server_key)):
                if (skew := abs(now - proof.time_ms / 1000)) > MAX_SKEW_SECONDS:
                    raise Denied(StatusCode.UNAUTHENTICATED, f"This clock is {skew:.0f} s off the registrar's. Set it.")
                return holder, type(call).FromString(proof.request)
        raise Denied(
            StatusCode.UNAUTHENTICATED,
            "The call is not signed by a member, or for a renewal not by its identity key. "
            "Use the whole folder that joined, or join with an invite.",
        )

    def use_up(self, proof: Proof, now: float) -> None:
        while self._used and next(iter(self._used.values())) < now - 2 * MAX_SKEW_SECONDS:
            self._used.popitem(last=False)
        if (nonce := hashlib.sha256(proof.nonce).digest()) in self._used:
            raise Denied(StatusCode.UNAUTHENTICATED, "This call was made before. Sign it again with a new nonce.")
        self._used[nonce] = now
