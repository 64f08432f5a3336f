"""Home Assistant's Supervisor as an add-on meets it, on loopback: the ingress proxy, and the way to Core's accounts."""

import asyncio
import threading
from contextlib import contextmanager

import aiohttp
from aiohttp import web

PREFIX = "/api/hassio_ingress/Xy-9_z/"
ADDRESS = "127.0.0.2"
DROPPED = ("Content-Length", "X-Remote-User-Id")
TOKEN = "the add-on's token"


def account(name, group, owner=False, active=True, system=False):
    flags = {"is_owner": owner, "is_active": active, "system_generated": system}
    return {"id": name.lower(), "name": name, "username": name.lower(), "group_ids": [group], **flags}


class Supervisor:
    def __init__(self, source):
        self.source, self.url, self.page_port, self.signed_in = source, "", 0, "admin"
        self.people = [{"id": "ada", "name": "Ada L.", "device_trackers": ["device_tracker.phone"]}]
        self.accounts = [
            account("Owner", "system-users", owner=True),
            account("Admin", "system-admin"),
            account("Former", "system-admin", active=False),
            account("Supervisor", "system-admin", system=True),
            account("Lodger", "system-users"),
        ]

    @property
    def environment(self):
        """As the add-on gives it to the agent."""
        core = {"HUSHWAVE_HOME_ASSISTANT__URL": f"{self.url}core", "HUSHWAVE_HOME_ASSISTANT__TOKEN": TOKEN}
        return core | {"HUSHWAVE_PAGE__INGRESS": ADDRESS}

    async def respond(self, request):
        if request.path.removeprefix("/core") == "/api/websocket":
            return await self._core(request)
        if request.path.startswith(PREFIX):
            return await self._relay(request)
        return web.Response(text=f'<iframe src="{PREFIX}" width="360" height="700">', content_type="text/html")

    async def _relay(self, request):
        """It strips its prefix, names the user, passes the browser's headers on, and calls from its own address."""
        headers = [("X-Remote-User-Id", self.signed_in)] if self.signed_in else []
        headers += [(name, value) for name, value in request.headers.items() if name not in DROPPED]
        headers += [("X-Forwarded-Host", request.host), ("X-Ingress-Path", PREFIX[:-1])]
        url = f"http://127.0.0.1:{self.page_port}/{request.path.removeprefix(PREFIX)}"
        async with (
            aiohttp.ClientSession(connector=aiohttp.TCPConnector(local_addr=(self.source, 0))) as session,
            session.request(request.method, url, headers=headers, data=await request.read()) as response,
        ):
            return web.Response(status=response.status, headers=response.headers, body=await response.read())

    async def _core(self, request):
        await (line := web.WebSocketResponse()).prepare(request)
        await line.send_json({"type": "auth_required"})
        if await line.receive_json() != {"type": "auth", "access_token": TOKEN}:
            await line.send_json({"type": "auth_invalid"})
        else:
            await line.send_json({"type": "auth_ok"})
            asked = await line.receive_json()
            result = {"config/auth/list": self.accounts, "person/list": {"storage": self.people}}.get(asked["type"])
            outcome = {"error": {"code": "unauthorized"}} if result is None else {"result": result}
            await line.send_json({"id": asked["id"], "type": "result", "success": result is not None, **outcome})
        await line.close()
        return line


@contextmanager
def supervisor(source=ADDRESS, kind=Supervisor):
    mock = kind(source)

    async def start():
        runner = web.ServerRunner(web.Server(mock.respond), shutdown_timeout=0.1)
        await runner.setup()
        await web.TCPSite(runner, "127.0.0.1", 0).start()
        return runner

    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever)
    thread.start()
    runner = asyncio.run_coroutine_threadsafe(start(), loop).result()
    mock.url = f"http://127.0.0.1:{runner.addresses[0][1]}/"
    try:
        yield mock
    finally:
        asyncio.run_coroutine_threadsafe(runner.cleanup(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()
