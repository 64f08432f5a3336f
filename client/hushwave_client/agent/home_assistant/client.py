"""Home Assistant's WebSocket API."""

import asyncio
import json
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar
from urllib.parse import urlsplit

import aiohttp
import msgspec

from hushwave_client.agent.connection import Cause, Failure
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings import HomeAssistantSettings
from hushwave_common.errors import HushwaveError

PATIENCE_SECONDS = 10.0
HEARTBEAT_SECONDS = 6.0
"""Of silence, after which Home Assistant has half as long again to show that it is there."""
MAX_BYTES = 2**20
FAILURES: dict[Cause, tuple[str, str]] = {
    "unknown_host": ("Home Assistant's name was not found on the network.", "Check its address under Set up."),
    "unreachable": ("Home Assistant cannot be reached.", "Check that it is running, and its address under Set up."),
    "certificate": ("Home Assistant's certificate is not trusted.", "Use the address that the certificate is for."),
    "login": ("Home Assistant refuses Hushwave's token.", "Make a new one in your profile there, and enter it."),
    "forbidden": ("Home Assistant refused what Hushwave asked.", "This needs an administrator's token."),
    "silent": ("Home Assistant has stopped answering.", "Check that it is running."),
    "unexpected": ("What answers at that address is not Home Assistant.", "Check its address under Set up."),
}

T = TypeVar("T")


@dataclass(frozen=True)
class Message:
    type: str
    success: bool = False
    result: Any = None
    event: Any = None


class Client:
    """One command at a time, and after a subscription only its events."""

    def __init__(self, home: Home, socket: aiohttp.ClientWebSocketResponse, host: str | None) -> None:
        self._home, self._socket, self._to = home, socket, f"Home Assistant at {host}"
        self._commands = 0

    async def sign_in(self, token: str) -> None:
        if (await self._receive()).type != "auth_required":
            raise _failure("unexpected")
        await self._send({"type": "auth", "access_token": token})
        if (await self._receive()).type != "auth_ok":
            raise _failure("login")

    async def call(self, command: str, result: type[T], **fields: object) -> T:
        self._commands += 1
        await self._send({"id": self._commands, "type": command, **fields})
        async with asyncio.timeout(PATIENCE_SECONDS):
            reply = await self._receive()
        if not reply.success:
            raise _failure("forbidden")
        return msgspec.convert(reply.result, result)

    async def event(self, kind: type[T]) -> T:
        return msgspec.convert((await self._receive()).event, kind)

    async def _send(self, message: dict[str, object]) -> None:
        text = json.dumps(message)
        await asyncio.to_thread(audit.note, self._home, "Home Assistant request", self._to, len(text), time.time())
        await self._socket.send_str(text)

    async def _receive(self) -> Message:
        received = await self._socket.receive()
        if received.type is not aiohttp.WSMsgType.TEXT:
            raise _failure("silent")
        return msgspec.json.decode(received.data, type=Message)


def settings_of(home: Home) -> HomeAssistantSettings:
    if not (settings := home.settings_file.last_readable().home_assistant).url:
        raise HushwaveError("Hushwave does not know where Home Assistant is.", "Enter its address under Set up.")
    return settings


@asynccontextmanager
async def connect(home: Home, settings: HomeAssistantSettings) -> AsyncIterator[Client]:
    """Whatever goes wrong with Home Assistant, there or inside the block, is a Failure."""
    try:
        url = f"{settings.url.rstrip('/')}/api/websocket"
        async with aiohttp.ClientSession() as session:
            async with asyncio.timeout(PATIENCE_SECONDS):
                socket = await session.ws_connect(url, heartbeat=HEARTBEAT_SECONDS, max_msg_size=MAX_BYTES)
                await (client := Client(home, socket, urlsplit(url).hostname)).sign_in(settings.token)
            async with socket:
                yield client
    except (aiohttp.ClientError, OSError, ValueError, msgspec.DecodeError, RecursionError) as error:
        raise _failure(_cause(error), error) from error


def _cause(error: Exception) -> Cause:
    match error:
        case aiohttp.ClientConnectorCertificateError():
            return "certificate"
        case aiohttp.ClientConnectorDNSError():
            return "unknown_host"
        case aiohttp.ClientResponseError(status=502 | 503 | 504):  # a proxy's, such as the Supervisor's
            return "unreachable"
        case OSError() | aiohttp.ClientConnectionError():
            return "unreachable"
    return "unexpected"


def _failure(cause: Cause, detail: object = "") -> Failure:
    return Failure(cause, *FAILURES[cause], detail=detail)
