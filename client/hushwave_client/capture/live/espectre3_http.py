"""Asking an ESPectre 3 board for its stream. Only GET is used, so nothing on the board is ever changed."""

import asyncio
import re
import socket
from contextlib import suppress
from http import HTTPStatus
from typing import TypeVar

import aiohttp
import msgspec

from hushwave_client.capture.live.inbox import GATHER_SECONDS, Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_TIMEOUT = aiohttp.ClientTimeout(connect=3, sock_read=4)
"""A board itself gives a stream up when it cannot send for 3 seconds."""
_PATIENCE = 20.0
"""For an answer that trickles in and never ends."""
_ROAMING_SECONDS = 2.0
"""How often the board is asked whether it has moved to another access point."""
MOST_BYTES = 16_384
"""Of an answer other than the stream."""
_CHUNK = 1 << 16
"""The most that is read between two pauses, which allows 5,000 frames a second."""
_ADDRESS = re.compile(r"([0-9a-f]{2}:){5}[0-9a-f]{2}")


class _Wifi(msgspec.Struct):
    bssid: str | None = None


class _Sensing(msgspec.Struct):
    enabled: bool = True
    traffic_generator_mode: str = ""
    traffic_generator_target_mac: str = ""


_Resource = TypeVar("_Resource", _Wifi, _Sensing)


def read_board(source: Source, inbox: Inbox) -> None:
    inbox.run(_read(source, inbox), _PATIENCE)


async def _read(source: Source, inbox: Inbox) -> None:
    async with aiohttp.ClientSession(
        f"http://{source.place}:{source.port}/espectre/v1/",
        connector=aiohttp.TCPConnector(family=socket.AF_INET, force_close=True),  # a board has few sockets
        headers={"Origin": source.origin} if source.origin else {},
        timeout=_TIMEOUT,
        auto_decompress=False,
    ) as session:
        try:
            await _Board(session, source).relay(inbox)
        except aiohttp.ClientError as error:
            raise HushwaveError(
                f"The ESPectre board at {source.place}:{source.port} does not answer. Check its power and its "
                "address, which the router may have changed."
            ) from error


class _Board:
    def __init__(self, session: aiohttp.ClientSession, source: Source) -> None:
        self._session, self._origin = session, source.origin
        self._name = f"The ESPectre board at {source.place}"

    async def relay(self, inbox: Inbox) -> None:
        """Returns when the stream ends, or is of another transmitter from now on."""
        sensing = await self._get("sensing", _Sensing)
        if not sensing.enabled:
            raise HushwaveError(f"{self._name} has sensing switched off. Switch it on in the board's own settings.")
        inbox.heading = await self._transmitter(sensing)
        try:
            async with self._session.get("csi", allow_redirects=False) as response:
                self._check(response.status)
                roaming = asyncio.create_task(self._close_on_roaming(response, sensing, inbox.heading))
                try:
                    await _post_all(response, inbox)
                finally:
                    roaming.cancel()
        except aiohttp.SocketTimeoutError as error:
            raise HushwaveError(self._why_silent(sensing)) from error

    async def _transmitter(self, sensing: _Sensing) -> bytes:
        """The access point, unless the board is set to measure the replies of another device."""
        peer = sensing.traffic_generator_target_mac.lower() if sensing.traffic_generator_mode == "wifi_raw" else ""
        address = peer if _ADDRESS.fullmatch(peer) else ((await self._get("wifi", _Wifi)).bssid or "").lower()
        return address.encode() if _ADDRESS.fullmatch(address) else b""

    async def _close_on_roaming(self, response: aiohttp.ClientResponse, sensing: _Sensing, transmitter: bytes) -> None:
        while not response.closed:
            await asyncio.sleep(_ROAMING_SECONDS)
            with suppress(aiohttp.ClientError, HushwaveError):  # a board too busy to say still gives good signal
                if await self._transmitter(sensing) != transmitter:
                    response.close()

    async def _get(self, name: str, kind: type[_Resource]) -> _Resource:
        async with self._session.get(name, allow_redirects=False) as response:
            self._check(response.status)
            body = b""
            while more := await response.content.read(MOST_BYTES - len(body)):
                body += more
        try:
            return msgspec.json.decode(body, type=kind)
        except (msgspec.DecodeError, RecursionError, UnicodeError) as error:
            raise HushwaveError(
                f"{self._name} does not answer as ESPectre 3 does. Check the address, and the board's firmware."
            ) from error

    def _check(self, status: int) -> None:
        match status:
            case HTTPStatus.OK:
                return
            case HTTPStatus.FORBIDDEN:
                given = f"the origin {self._origin}" if self._origin else "programs that name no origin"
                trouble = (
                    f"refuses {given} (403): as it comes, it serves only its makers' own web site. Add an origin that "
                    "your board allows to the source, as ?origin=ADDRESS, or flash it with RuView."
                )
            case HTTPStatus.CONFLICT:
                trouble = (
                    "is busy (409): it gives its stream to one reader at a time. Close the other one, such as a "
                    "browser tab of ESPectre's, its collecting program or another room with this board."
                )
            case HTTPStatus.NOT_FOUND:
                trouble = "has no raw stream (404). Flash ESPectre 3's Native, ESPHome or Matter build."
            case _:
                trouble = f"answers with the status {status}. If that lasts, restart the board."
        raise HushwaveError(f"{self._name} {trouble}")

    def _why_silent(self, sensing: _Sensing) -> str:
        if sensing.traffic_generator_mode == "external":
            return (
                f"{self._name} sends no traffic of its own to measure, which is how its collecting program leaves it. "
                "Set its traffic source to ping in the board's own settings."
            )
        return (
            f"{self._name} is on, but measures no traffic. Check that the router answers pings, and switch 802.11b "
            "off in it, or set the board's traffic source to dns."
        )


async def _post_all(response: aiohttp.ClientResponse, inbox: Inbox) -> None:
    """A stream that is cut is no trouble yet: the next connection will tell."""
    transport = response.connection and response.connection.transport
    try:
        async for data in response.content.iter_chunked(_CHUNK):
            inbox.post(data)
            if transport:
                transport.pause_reading()
                await asyncio.sleep(GATHER_SECONDS)
                transport.resume_reading()
    except aiohttp.SocketTimeoutError:
        raise
    except aiohttp.ClientError:
        return
