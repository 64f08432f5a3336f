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

Call = grpc.aio.ServicerContext[Any, Any]
CALLS = Counter("hushwave_calls", "Calls that have ended.", ["method", "status"])
_calls = cache(CALLS.labels)


class Denied(HushwaveError):
    """Ends a call with this status."""

    def __init__(self, status: grpc.StatusCode, why: str) -> None:
        super().__init__(why)
        self.status = status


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
        await call.abort(status, "The coordinator's Redis is down or full. Try again shortly.")
    except sqlite3.OperationalError as error:
        status = grpc.StatusCode.UNAVAILABLE
        await call.abort(status, f"The registrar cannot use its ledger: {error}. Tell whoever runs it.")
    except HushwaveError as error:
        status = error.status if isinstance(error, Denied) else grpc.StatusCode.INVALID_ARGUMENT
        await call.abort(status, str(error))
    finally:
        _calls(method, status.name).inc()
