"""Which certificates a revocation covers.

It covers a name up to a moment, because a ledger that was restored does not know the keys that joined since. It also
covers the key for good, because such a ledger would renew a key that was revoked since.
"""

import math
import secrets
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Self

from hushwave.v1.registrar_pb2 import Revocation
from hushwave_common.certificates import Holder

RANDOM_BITS = 96
Cutoffs = Mapping[bytes, float]
"""For keys and for names, the last time of issue that is refused."""


@dataclass(frozen=True, slots=True)
class Issue:
    """What a revocation can tell a certificate by."""

    key: bytes
    """The identity key's fingerprint."""
    member: bytes
    time_ms: int

    @classmethod
    def of(cls, holder: Holder) -> Self:
        time_ms = holder.certificate.serial_number >> RANDOM_BITS
        return cls(holder.identity, member_of(holder.role, holder.name), time_ms)

    def revoked_by(self, cutoffs: Cutoffs) -> bool:
        return self.key in cutoffs or self.time_ms <= cutoffs.get(self.member, -1)


def serial_number(now: float) -> int:
    """It holds the time of issue, since a certificate's start is backdated and counts whole seconds."""
    return int(now * 1000) << RANDOM_BITS | secrets.randbits(RANDOM_BITS)


def cutoffs_of(revocation: Revocation) -> Cutoffs:
    by_key = {revocation.key: math.inf} if revocation.key else {}
    return by_key | {member_of(revocation.role, revocation.name): revocation.until_ms}


def all_cutoffs(revocations: Iterable[Revocation]) -> Cutoffs:
    in_order = sorted(revocations, key=lambda revocation: revocation.until_ms)
    return {subject: until for revocation in in_order for subject, until in cutoffs_of(revocation).items()}


def later_than(known: Cutoffs, cutoffs: Cutoffs) -> Cutoffs:
    """Those of `cutoffs` that refuse more than `known` does."""
    return {subject: until for subject, until in cutoffs.items() if until > known.get(subject, -1)}


def member_of(role: str, name: str) -> bytes:
    return f"{role}/{name}".encode()
