"""What the registrar and the coordinator share as servers: refusals, TLS, logs, probes and signals."""

import asyncio
import json
import logging
import resource
import signal
import sqlite3
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager, suppress
from datetime import UTC, datetime
from functools import cache
from typing import Any, TypeVar

import grpc
from prometheus_client import CONTENT_TYPE_LATEST, Counter, generate_latest
from redis import RedisError

from hushwave_common.errors import HushwaveError
from hushwave_common.invite import host_and_port

T = TypeVar("T")
Call = grpc.aio.ServicerContext[Any, Any]
CALLS = Counter("hushwave_calls", "Calls that have ended.", ["method", "status"])
_calls = cache(CALLS.labels)
OPTIONS = [
    ("grpc.so_reuseport", 0),
    ("grpc.keepalive_time_ms", 20_000),
    ("grpc.keepalive_timeout_ms", 20_000),
    ("grpc.http2.ping_timeout_ms", 20_000),
    ("grpc.keepalive_permit_without_calls", 1),
    ("grpc.http2.min_ping_interval_without_data_ms", 1000),
    ("grpc.http2.max_pings_without_data", 0),
    ("grpc.server_handshake_timeout_ms", 20_000),
    ("grpc.server.max_pending_requests", 10_000),  # a whole fleet may connect at once
    ("grpc.server.max_pending_requests_hard_limit", 20_000),
]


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


async def first_of(*work: Awaitable[T]) -> T:
    """The result or the error of whichever ends first. The rest are cancelled."""
    tasks = [asyncio.ensure_future(each) for each in work]
    try:
        done, _ = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        return next(task for task in tasks if task in done).result()
    finally:
        await cancel_all(tasks)


async def cancel_all(tasks: Collection[asyncio.Future[Any]]) -> None:
    """Insists, because Python 3.11 can lose a cancellation that arrives during a Redis command."""
    loop, ended = asyncio.get_running_loop(), asyncio.gather(*tasks, return_exceptions=True)

    def insist() -> None:
        if not ended.done():
            for task in tasks:
                task.cancel()
            loop.call_later(0.1, insist)

    insist()
    await asyncio.wait([ended])


async def wait_for(event: asyncio.Event, seconds: float | None) -> None:
    """Until the event is set or the time is up."""
    with suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def on_each(event: asyncio.Event, job: Callable[[], Awaitable[None]]) -> None:
    """Does a job in Redis whenever the event is set, and again each second for as long as it fails."""
    while await event.wait():
        event.clear()
        try:
            await job()
        except RedisError as error:
            log("Redis failed", logging.WARNING, job=job.__name__.strip("_"), error=type(error).__name__)
            await asyncio.sleep(1)
            event.set()


def listen(
    server: grpc.aio.Server,
    address: str,
    identity: Callable[[], tuple[bytes, bytes]],
    clients: Callable[[], bytes] | None,
) -> None:
    """Each new connection gets the key and certificate of the moment, and must be certified by `clients` if given."""
    allow_many_sockets()
    served: object = None

    def if_changed() -> Any:
        nonlocal served
        pair, authorities = current = identity(), clients() if clients else None
        if current == served:
            return None
        served = current
        return grpc.ssl_server_certificate_configuration([pair], authorities)

    try:
        server.add_secure_port(address, grpc.dynamic_ssl_server_credentials(if_changed(), if_changed, bool(clients)))
    except RuntimeError:
        raise HushwaveError(f"Cannot listen on {address}. Free the port, or give another with --listen.") from None


@asynccontextmanager
async def status_page(address: str | None, ready: Callable[[], bool]) -> AsyncIterator[None]:
    """/healthz, /readyz and /metrics in plain HTTP, because probes and scrapers hold no certificate."""
    if address is None:
        yield
        return
    from aiohttp import web

    async def healthy(_: web.Request) -> web.Response:
        return web.Response(text="alive\n")

    async def readiness(_: web.Request) -> web.Response:
        return web.Response(text="ready\n") if ready() else web.Response(text="not ready\n", status=503)

    async def metrics(_: web.Request) -> web.Response:
        return web.Response(body=generate_latest(), headers={"Content-Type": CONTENT_TYPE_LATEST})

    app = web.Application()
    app.add_routes([web.get("/healthz", healthy), web.get("/readyz", readiness), web.get("/metrics", metrics)])
    runner = web.AppRunner(app, access_log=None)
    await runner.setup()
    try:
        await web.TCPSite(runner, *host_and_port(address)).start()
        yield
    finally:
        await runner.cleanup()


def allow_many_sockets() -> None:
    """Each member takes one, and a process often starts with a soft limit of 1,024."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 10240) if hard == resource.RLIM_INFINITY else hard, hard))


def stop_signal() -> asyncio.Event:
    stop = asyncio.Event()
    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    return stop


def log(event: str, level: int = logging.INFO, **facts: str | float) -> None:
    """Facts are counts, ids and members' certified names: never anything out of a query, an answer or an update."""
    logging.getLogger("hushwave").log(level, event, extra={"facts": facts})


class JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
        line = {"time": time, "level": record.levelname.lower(), "event": record.getMessage()}
        if record.exc_info:
            line["traceback"] = self.formatException(record.exc_info)
        return json.dumps(line | getattr(record, "facts", {}))


def log_as_json() -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(JsonLines())
    logging.basicConfig(level=logging.WARNING, handlers=[handler])
    logging.getLogger("hushwave").setLevel(logging.INFO)
