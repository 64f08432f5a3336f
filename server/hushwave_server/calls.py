"""How a call ends: our errors as gRPC statuses, and a count of each."""

import asyncio
import sqlite3
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import cache
from typing import Any

import grpc
from prometheus_client import Counter
from redis import RedisError

from hushwave_common.errors import HushwaveError
from hushwave_common.protocol import REASON, Reason

Call = grpc.aio.ServicerContext[Any, Any]
CALLS = Counter("hushwave_calls", "Calls that have ended.", ["method", "status"])
_calls = cache(CALLS.labels)


class Denied(HushwaveError):
    """Ends a call with this status."""

    def __init__(self, status: grpc.StatusCode, why: str, reason: Reason = Reason.REFUSED) -> None:
        super().__init__(why)
        self.status, self.reason = status, reason


@asynccontextmanager
async def answering(method: str, call: Call) -> AsyncIterator[None]:
    """Turns our errors into statuses, and counts the call."""
    status = grpc.StatusCode.INTERNAL
    try:
        yield
        status = grpc.StatusCode.OK
    except asyncio.CancelledError:
        status = grpc.StatusCode.CANCELLED
        raise
    except RedisError:
        status = grpc.StatusCode.UNAVAILABLE
        await _refuse(call, status, "The coordinator's Redis is down or full. Try again shortly.")
    except sqlite3.OperationalError as error:
        status = grpc.StatusCode.UNAVAILABLE
        await _refuse(call, status, f"The registrar cannot use its ledger: {error}. Tell whoever runs it.")
    except HushwaveError as error:
        status = error.status if isinstance(error, Denied) else grpc.StatusCode.INVALID_ARGUMENT
        await _refuse(call, status, str(error), error.reason if isinstance(error, Denied) else Reason.REFUSED)
    finally:
        _calls(method, status.name).inc()


async def _refuse(call: Call, status: grpc.StatusCode, why: str, reason: Reason = Reason.REFUSED) -> None:
    await call.abort(status, why, ((REASON, reason.value),))
