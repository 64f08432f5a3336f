"""A bare gRPC echo over mutual TLS. Run as a program, it serves on the address and with the keys in a folder."""

import sys
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, cast

import grpc
import uvloop

from hushwave_common.certificates import Credentials, Role
from hushwave_common.membership import join, load_credentials, save_credentials, tls
from hushwave_lab.loopback.processes import Processes, free_addresses

SERVERS = ("threads", "asyncio")
"""grpcio has both kinds, and which is faster depends on the load."""


@contextmanager
def echo(processes: Processes, invite: str, client: Credentials, server: str) -> Iterator[Callable[[], None]]:
    """One call of 32 bytes, about the size of an `Identify` request. The invite is a coordinator's."""
    folder, [address] = processes.folder / f"echo-{server}", free_addresses(1)
    save_credentials(folder, replace(join(invite, Role.COORDINATOR), coordinator=address, identity_key=b""))
    processes.start(folder.name, [sys.executable, "-m", __name__, server, str(folder)])
    with grpc.secure_channel(address, tls(client), [("grpc.max_reconnect_backoff_ms", 200)]) as channel:
        grpc.channel_ready_future(channel).result(60)
        say = cast(Any, channel).unary_unary("/Echo/Say", _registered_method=True)  # as generated stubs call it

        def call() -> None:
            assert say(bytes(32)) == bytes(32)

        yield call


def _listen(server: grpc.Server | grpc.aio.Server, say: Callable[[bytes, object], object], own: Credentials) -> None:
    handlers = grpc.method_handlers_generic_handler("Echo", {"Say": grpc.unary_unary_rpc_method_handler(say)})
    server.add_generic_rpc_handlers([handlers])
    server.add_secure_port(
        own.coordinator, grpc.ssl_server_credentials([(own.key, own.certificate)], own.authorities, True)
    )


def _serve_in_threads(own: Credentials) -> None:
    _listen(server := grpc.server(ThreadPoolExecutor(4)), lambda request, _: request, own)
    server.start()
    server.wait_for_termination()


async def _serve_in_asyncio(own: Credentials) -> None:
    async def say(request: bytes, _: object) -> bytes:
        return request

    _listen(server := grpc.aio.server(), say, own)
    await server.start()
    await server.wait_for_termination()


if __name__ == "__main__":
    kind, credentials = sys.argv[1], load_credentials(Path(sys.argv[2]))
    if kind == "threads":
        _serve_in_threads(credentials)
    else:
        uvloop.run(_serve_in_asyncio(credentials))
