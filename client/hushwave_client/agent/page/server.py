"""Serving the page, wherever the settings say just now."""

import asyncio
import errno
import logging
from contextlib import AsyncExitStack
from importlib.resources import files
from pathlib import PurePath

import msgspec
from aiohttp import web

from hushwave_client.agent.household import Household
from hushwave_client.agent.page.actions import ADMINISTERING, carry_out
from hushwave_client.agent.page.address import EVERYWHERE, LOOPBACK, Address, published
from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.gate import TurnedAway, admit, proxied, require_right
from hushwave_client.agent.page.orders import arguments
from hushwave_client.agent.page.views import VIEWS
from hushwave_client.storage.folder import FOLLOW_SECONDS
from hushwave_client.storage.page_token import token
from hushwave_common.errors import HushwaveError, explained

MAX_ORDER_BYTES = 2**16
RETRY_TICKS = 10
TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'self'; "
    "require-trusted-types-for 'script'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}

log = logging.getLogger(__name__)


async def serve_page(household: Household) -> None:
    await Page(household).run()


class Page:
    def __init__(self, household: Household) -> None:
        self._home, self._desk = household.home, Desk(household)
        self._settings = self._home.settings_file.last_readable().page
        self._files = {f"/{file.name}": file for file in (files(__package__) / "static").iterdir()}
        self._listening: dict[Address, web.ServerRunner] = {}
        """By the address asked for."""

    async def run(self) -> None:
        told: list[Address] = []
        ticks = 0
        try:
            async with AsyncExitStack() as publication:
                while True:
                    before, self._settings = self._settings, self._home.settings_file.last_readable().page
                    due = self._settings != before or ticks % RETRY_TICKS == 0
                    if due and (bound := await self._listen()) != told:
                        await publication.aclose()
                        told = self._publish(publication, bound)
                    ticks += 1
                    await asyncio.sleep(FOLLOW_SECONDS)
        finally:
            for runner in self._listening.values():
                await runner.cleanup()

    def _publish(self, publication: AsyncExitStack, bound: list[Address]) -> list[Address]:
        try:
            publication.enter_context(published(self._home, bound))
        except OSError as error:
            log.error("Commands cannot find the page: %s. Check that the disk has room.", error.strerror)
            return []
        log.info("The page is on %s. `hushwave page` prints its link.", ", ".join(f"{h}:{p}" for h, p in bound))
        return bound

    async def _listen(self) -> list[Address]:
        host, port = str(self._settings.host), self._settings.port
        wanted = [(each, port) for each in dict.fromkeys([host] if host == EVERYWHERE else [LOOPBACK, host])]
        for gone in self._listening.keys() - wanted:
            await self._listening.pop(gone).cleanup()  # also drops connections that are open
        for address in [address for address in wanted if address not in self._listening]:
            try:
                self._listening[address] = await self._bind(*address)
            except OSError as error:
                log.error("The page cannot listen on %s (%s). Run `hushwave page --open` again.", address[0], error)
        return [self._listening[address].addresses[0] for address in wanted if address in self._listening]

    async def _bind(self, host: str, port: int) -> web.ServerRunner:
        runner = web.ServerRunner(web.Server(self._respond, access_log=None), shutdown_timeout=0.5)
        await runner.setup()
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            await runner.cleanup()
            if error.errno != errno.EADDRINUSE or port == 0:
                raise
            return await self._bind(host, 0)  # another home on this machine, most likely
        return runner

    async def _respond(self, request: web.BaseRequest) -> web.Response:
        try:
            peer, settings = request.remote or "", self._home.settings_file.last_readable()
            path = admit(peer, request.path, request.headers, settings, token(self._home))
            if request.method == "POST" and proxied(peer, settings.page):
                await require_right(request.headers, self._home, administering=_name_in(path) in ADMINISTERING)
            response = await self._route(request, path)
        except TurnedAway as refusal:
            response = web.Response(status=403, text=str(refusal))
        except (HushwaveError, OSError) as error:
            words = {"plain": explained(error).plain, "terminal": str(explained(error))}
            response = web.json_response(words, status=500 if isinstance(error, OSError) else 400)
        response.headers.update(HEADERS)
        return response

    async def _route(self, request: web.BaseRequest, path: str) -> web.Response:
        name = _name_in(path)
        if request.method == "POST":
            return web.json_response(await carry_out(self._desk, name, await _order(request)))
        if not path:
            return web.Response(status=308, headers={"Location": f"{request.path}/"})
        if view := VIEWS.get(name):
            return web.json_response(await view(self._desk, **arguments(view, dict(request.query), strict=False)))
        if file := self._files.get("/index.html" if path == "/" else path):
            return web.Response(text=file.read_text("utf-8"), content_type=TYPES[PurePath(file.name).suffix])
        return web.Response(status=404, text="There is no such page.")


def _name_in(path: str) -> str:
    return path.removeprefix("/api/")


async def _order(request: web.BaseRequest) -> object:
    """A browser lets no other site send JSON without asking first, which guards the page behind a proxy too."""
    if request.content_type != "application/json" or (request.content_length or 0) > MAX_ORDER_BYTES:
        raise HushwaveError(f"An order is JSON of at most {MAX_ORDER_BYTES // 1024} kB. Send it as application/json.")
    try:
        return msgspec.json.decode(await request.read())
    except (ValueError, RecursionError):
        raise HushwaveError("The order is not valid JSON. Reload the page.") from None
