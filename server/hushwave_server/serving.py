"""A server's sockets and signals, which are alike for the registrar and the coordinator."""

import asyncio
import resource
import signal
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

import grpc
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from hushwave_common.errors import HushwaveError
from hushwave_common.invite import host_and_port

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
