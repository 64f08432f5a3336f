"""The status with which the coordinator ended a stream, which gRPC's asyncio client can lose.

A write that meets the end of its stream fails, and gRPC then puts INTERNAL in the place of the status that came
(https://github.com/grpc/grpc/issues/36066). It calls back for both, in either order, so the true one can be kept.
"""

import asyncio
from collections.abc import Coroutine
from typing import Any, TypeVar

import grpc

STATUS_SECONDS = 1.0
"""How long after a failed write the true status is waited for."""

T = TypeVar("T")


class Ending:
    def __init__(self, call: grpc.aio.StreamStreamCall[Any, Any]) -> None:
        self._told: asyncio.Future[grpc.aio.AioRpcError] = asyncio.get_running_loop().create_future()
        call.add_done_callback(self._note)

    async def behind(self, error: grpc.aio.AioRpcError) -> grpc.aio.AioRpcError:
        """What a read that raised this should have raised."""
        if error.code() == grpc.StatusCode.INTERNAL:
            await asyncio.wait([self._told], timeout=STATUS_SECONDS)
        return self._told.result() if self._told.done() else error

    def _note(self, call: grpc.aio.StreamStreamCall[Any, Any]) -> None:
        if not self._told.done() and (code := _at_once(call.code())) != grpc.StatusCode.INTERNAL:
            trailing, details = _at_once(call.trailing_metadata()), _at_once(call.details())
            self._told.set_result(grpc.aio.AioRpcError(code, grpc.aio.Metadata(), trailing, details))


def _at_once(question: Coroutine[Any, Any, T]) -> T:
    """A call that has ended answers without waiting. By the loop's next turn, the answer may be another."""
    try:
        question.send(None)
    except StopIteration as answered:
        answer: T = answered.value
        return answer
    raise AssertionError("gRPC called back before the call had ended.")
