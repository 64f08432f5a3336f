"""What a provider gets for a query: a reply, or the reason why there is none."""

from dataclasses import dataclass
from typing import Self

import grpc

from hushwave.v1 import identity_pb2 as api
from hushwave_common.answers import Opened
from hushwave_common.certificates import Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.protocol import UNANSWERED, Reason, reason_of

UNREACHABLE, UNTRUSTED, WAITING, FAILED = "unreachable", "untrusted", "waiting", "failed"
"""The reasons that a client finds by itself. The coordinator's are in `Reason`."""


class NotAnswered(HushwaveError):
    def __init__(self, status: grpc.StatusCode, details: str, reason: str = Reason.REFUSED) -> None:
        super().__init__(f"{status.name}: {details}")
        self.status, self.details, self.reason = status, details, reason

    @classmethod
    def of(cls, error: grpc.RpcError) -> Self:
        details = error.details() or ""
        if reason := reason_of(error):
            return cls(error.code(), details, reason)
        details = f"The coordinator gave no answer ({details}). Check the network and your certificate's date."
        return cls(error.code(), details, UNREACHABLE)

    @classmethod
    def because(cls, reason: str) -> Self:
        """One that this release does not know counts as a home that is offline."""
        known = next((each for each in UNANSWERED if each == reason), Reason.OFFLINE)
        return cls(*UNANSWERED[known], known)


@dataclass(frozen=True)
class Reply:
    home: str
    time: float
    """Unix time on the home's clock."""
    findings: api.Findings
    queries_left: int | None = None
    """Of the grant's allowance for a day. A home of release 0.1.0 tells neither this nor the next."""
    expires: float | None = None
    """The Unix time at which the grant ends."""

    @classmethod
    def of(cls, opened: Opened) -> Self:
        findings, home, time = opened.findings, opened.statement.home, opened.statement.time_ms / 1000
        if not findings.HasField("remaining"):
            return cls(home, time, findings)
        queries, expires = findings.remaining.queries, findings.remaining.expires_ms / 1000
        findings.ClearField("remaining")
        return cls(home, time, findings, queries, expires)

    @property
    def residents(self) -> list[api.Resident]:
        return [sighting.resident for sighting in self.findings.sightings if sighting.HasField("resident")]


@dataclass(frozen=True)
class Gap:
    """Nothing is known of the home from here until its next reply."""

    home: str
    reason: str
    message: str

    @classmethod
    def of(cls, home: str, error: Exception) -> Self:
        if isinstance(error, NotAnswered):
            return cls(home, error.reason, error.details)
        return cls(home, UNTRUSTED if isinstance(error, Untrusted) else FAILED, str(error))
