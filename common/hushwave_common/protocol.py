"""Which protocol a stream speaks, and how a server's refusal is told from a failure on the way."""

from collections.abc import Iterable
from enum import StrEnum
from typing import cast

import grpc
from grpc import StatusCode

PROTOCOL = 2
"""Only homes that speak this one train. Queries are the same in all."""
OLDEST_PROTOCOL = 1
REASON = "hushwave-reason"
"""The key, in a call's trailing metadata, of its `Reason`."""


class Reason(StrEnum):
    REFUSED = "refused"
    """The status and its sentences say all."""
    REVOKED = "revoked"
    NOT_GRANTED = "not_granted"
    OFFLINE = "offline"
    PAUSED = "paused"
    LATE = "late"
    DAILY_LIMIT = "daily_limit"
    WATCH_LIMIT = "watch_limit"


UNANSWERED = {
    Reason.NOT_GRANTED: (
        StatusCode.PERMISSION_DENIED,
        "No grant of that home covers this query. Pair with the household.",
    ),
    Reason.OFFLINE: (
        StatusCode.UNAVAILABLE,
        "The home is offline, or the coordinator lost its route there. Ask again shortly.",
    ),
    Reason.PAUSED: (StatusCode.UNAVAILABLE, "The household has paused sharing. Try again later."),
    Reason.LATE: (StatusCode.DEADLINE_EXCEEDED, "The home did not answer in time. Try again shortly."),
    Reason.DAILY_LIMIT: (StatusCode.RESOURCE_EXHAUSTED, "The grant's queries for the day are used up. Ask less often."),
    Reason.WATCH_LIMIT: (StatusCode.RESOURCE_EXHAUSTED, "Too many Watch streams to that home are open. End one."),
}
"""Why a home gives no answer, as its provider is told."""


def shared_protocol(oldest: int, newest: int) -> int | None:
    """The newest that both this release and a peer with that range speak."""
    shared = min(newest, PROTOCOL)
    return shared if shared >= max(oldest, OLDEST_PROTOCOL) else None


def reason_of(error: grpc.RpcError) -> str | None:
    """None if the status is gRPC's own."""
    return dict(cast(Iterable[tuple[str, str]], error.trailing_metadata() or ())).get(REASON)
