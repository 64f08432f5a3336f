"""A connection to a broker, whose failures are in a household's words."""

import asyncio
import socket
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

import aiomqtt
from aiomqtt.exceptions import MqttConnectError

from hushwave_client.agent.connection import Cause, Failure
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings import MqttSettings

KEEPALIVE_SECONDS = 20
REFUSED_LOGINS = (134, 135)
"""MQTT's reason codes for a wrong password, and for an account that may not connect."""
FAILURES: dict[Cause, tuple[str, str]] = {
    "unknown_host": ("was not found on the network", "Check its name under Set up."),
    "unreachable": ("cannot be reached", "Check that it is running, and its address and port under Set up."),
    "certificate": ("has a certificate that is not trusted", "Use the name that the certificate is for."),
    "login": ("refuses the login", "Check the user name and password under Set up."),
    "forbidden": (
        "does not pass on what Hushwave sends",
        "Allow its account to read and write Hushwave's topics and Home Assistant's discovery topics.",
    ),
    "silent": ("does not answer", "Check that it is running, and its port under Set up."),
}


@asynccontextmanager
async def connect(
    home: Home, settings: MqttSettings, identifier: str, will: aiomqtt.Will | None = None
) -> AsyncIterator[aiomqtt.Client]:
    """Whatever goes wrong with the broker, there or inside the block, is a Failure."""
    client = aiomqtt.Client(
        settings.host,
        settings.port,
        username=settings.username or None,
        password=settings.password or None,
        identifier=identifier,
        will=will,
        keepalive=KEEPALIVE_SECONDS,
        tls_context=ssl.create_default_context() if settings.encrypted else None,
    )
    size = len(identifier) + (len(f"{will.topic}{will.payload!s}") if will else 0)
    try:
        async with AsyncExitStack() as stack:
            try:
                await stack.enter_async_context(client)
            except aiomqtt.MqttError as error:
                if _cause(error) in ("login", "silent"):  # the other attempts never left
                    await note(home, settings, "connection", size)
                raise
            await note(home, settings, "connection", size)
            yield client
    except* (aiomqtt.MqttError, UnicodeError) as errors:
        raise failure(settings, _cause(errors.exceptions[0]), errors.exceptions[0]) from None


async def note(home: Home, settings: MqttSettings, kind: str, size: int) -> None:
    await asyncio.to_thread(audit.note, home, f"MQTT {kind}", f"the broker at {settings.host}", size, time.time())


def failure(settings: MqttSettings, cause: Cause, detail: object = "") -> Failure:
    what, remedy = FAILURES[cause]
    return Failure(cause, f"Not connected: the broker at {settings.host} {what}.", remedy, detail=detail)


def _cause(error: BaseException) -> Cause:
    """aiomqtt keeps only the text of the system's error, which is itself still there as the context."""
    match error, error.__context__:
        case MqttConnectError(rc=code), _:
            return "login" if code in REFUSED_LOGINS else "silent"
        case (UnicodeError(), _) | (_, socket.gaierror()):
            return "unknown_host"
        case _, ssl.SSLCertVerificationError():
            return "certificate"
        case _, TimeoutError(args=()):  # asyncio's, in waiting for a reply
            return "silent"
        case _, OSError():
            return "unreachable"
    return "silent"
