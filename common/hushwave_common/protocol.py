"""Which protocol a stream speaks, and how a server's refusal is told from a failure on the way."""

from collections.abc import Iterable
from enum import StrEnum
from typing import cast

import grpc

PROTOCOL = 2
"""Only homes that speak this one train. Queries are the same in all."""
OLDEST_PROTOCOL = 1
REASON = "hushwave-reason"
"""The key, in a call's trailing metadata, of its `Reason`."""


class Reason(StrEnum):
    REFUSED = "refused"
    """The status and its sentences say all."""
    REVOKED = "revoked"


def shared_protocol(oldest: int, newest: int) -> int | None:
    """The newest that both this release and a peer with that range speak."""
    shared = min(newest, PROTOCOL)
    return shared if shared >= max(oldest, OLDEST_PROTOCOL) else None


def reason_of(error: grpc.RpcError) -> str | None:
    """None if the status is gRPC's own."""
    return dict(cast(Iterable[tuple[str, str]], error.trailing_metadata() or ())).get(REASON)
