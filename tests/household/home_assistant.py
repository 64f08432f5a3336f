"""A real Home Assistant on loopback, as its administrator and a phone's app use it."""

import asyncio
import json
import subprocess
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from threading import Thread
from urllib.request import ProxyHandler, Request, build_opener

import aiohttp
import pytest
from aiohttp import web

from hushwave_lab.loopback.processes import free_addresses
from tests.household.running import until
from tests.household.supervisor import TOKEN, Supervisor
from tests.needs import ROOT

PYTHON = ROOT / ".tools/home-assistant/bin/python"
STARTING_SECONDS = 500
HOME, GARDEN, WORK, ROAD = (52.123456, 4.5), (52.123456, 4.501), (51.654321, 4.5), (51.9, 4.5)
CONFIGURATION = f"""
homeassistant: {{latitude: {HOME[0]}, longitude: {HOME[1]}, time_zone: UTC, country: NL}}
zone:
  - {{name: Garden, latitude: {GARDEN[0]}, longitude: {GARDEN[1]}, radius: 20}}
  - {{name: Work, latitude: {WORK[0]}, longitude: {WORK[1]}}}
automation: !include automations.yaml
"""


class HomeAssistant:
    def __init__(self, folder, address, process):
        self.folder, self.url, self.process = folder, f"http://{address}", process
        self.tokens = json.loads((folder / "tokens.json").read_text())
        self._events, self._results, self._count = {}, {}, 0
        self._loop = asyncio.new_event_loop()
        Thread(target=self._loop.run_forever, daemon=True).start()
        self._do(self._connect())

    def close(self):
        self._do(self._session.close())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def rest(self, path, body=None):
        headers = {"Authorization": f"Bearer {self.tokens['system-admin']}", "Content-Type": "application/json"}
        request = Request(f"{self.url}/api/{path}", None if body is None else json.dumps(body).encode(), headers)
        with build_opener(ProxyHandler({})).open(request) as response:
            return json.loads(response.read() or "null")

    def call(self, command, **fields):
        number = self._count = self._count + 1
        self._do(self._socket.send_json({"id": number, "type": command, **fields}))
        reply = until(lambda: self._results.get(number), command)
        assert reply["success"], reply
        return reply["result"]

    def subscribe(self, command, **fields):
        """A list that grows as events come."""
        events = self._events[self._count + 1] = []
        self.call(command, **fields)
        return events

    def states(self):
        return {each["entity_id"]: each for each in self.rest("states")}

    def reads(self, entity, expected):
        return until(
            lambda: (found := self.states().get(entity)) and found["state"] == expected and found,
            f"{entity} as {expected}",
        )

    def device(self, name):
        return next((each["id"] for each in self.call("config/device_registry/list") if each["name"] == name), None)

    def automate(self, name, blueprint, **inputs):
        """As the editor saves an automation that is made from a blueprint."""
        use = {"alias": name, "use_blueprint": {"path": f"hushwave/{blueprint}.yaml", "input": inputs}}
        self.rest(f"config/automation/config/{name}", use)
        self.call("call_service", domain="automation", service="reload")
        self.reads(f"automation.{name}", "on")

    def _do(self, coroutine):
        return asyncio.run_coroutine_threadsafe(coroutine, self._loop).result()

    async def _connect(self):
        self._session = aiohttp.ClientSession()
        self._socket = await signed_in(self._session, self.url, self.tokens["system-admin"])
        self._reading = asyncio.create_task(self._read())

    async def _read(self):
        async for received in self._socket:
            if (message := received.json())["type"] == "event":
                self._events[message["id"]].append(message["event"])
            else:
                self._results[message["id"]] = message


class Phone:
    """It speaks to the mobile_app integration as the app does."""

    def __init__(self, ha, name):
        app = {"app_id": "tests", "app_name": "Tests", "app_version": "1", "app_data": {"push_websocket_channel": True}}
        device = {"device_id": name, "device_name": name, "manufacturer": "-", "model": "-", "os_name": "-"}
        registered = ha.rest("mobile_app/registrations", app | device | {"os_version": "1"})
        self._ha, self._webhook = ha, registered["webhook_id"]
        self.notifications = ha.subscribe("mobile_app/push_notification_channel", webhook_id=self._webhook)

    def go_to(self, place):
        self._tell("update_location", {"gps": place, "gps_accuracy": 5})

    def tap(self, action):
        self._tell("fire_event", {"event_type": "mobile_app_notification_action", "event_data": {"action": action}})

    def _tell(self, kind, data):
        self._ha.rest(f"webhook/{self._webhook}", {"type": kind, "data": data})


class SupervisorOf(Supervisor):
    """It names the broker, and passes the add-on's WebSocket on to a real Home Assistant as an administrator's."""

    def __init__(self, ha, broker, source):
        super().__init__(source)
        self._ha, self._broker = ha, broker
        self.sent, self.received = [], []
        """By the add-on."""

    async def respond(self, request):
        if request.path == "/services/mqtt":
            return web.json_response({"result": "ok", "data": {"host": "127.0.0.1", "port": self._broker.port}})
        return await super().respond(request)

    async def _core(self, request):
        await (add_on := web.WebSocketResponse()).prepare(request)
        await add_on.send_json({"type": "auth_required"})
        self.sent.append(await add_on.receive_str())
        assert json.loads(self.sent[-1])["access_token"] == TOKEN
        async with aiohttp.ClientSession() as session:
            core = await signed_in(session, self._ha.url, self._ha.tokens["system-admin"])
            await add_on.send_json({"type": "auth_ok"})
            await asyncio.gather(_pass_on(add_on, core, self.sent), _pass_on(core, add_on, self.received))
        return add_on


async def _pass_on(source, sink, seen):
    with suppress(ConnectionError):
        async for message in source:
            seen.append(message.data)
            await sink.send_str(message.data)
    await sink.close()


async def signed_in(session, url, token):
    socket = await session.ws_connect(f"{url}/api/websocket")
    await socket.receive_json()
    await socket.send_json({"type": "auth", "access_token": token})
    assert (await socket.receive_json())["type"] == "auth_ok"
    return socket


@contextmanager
def home_assistant(folder, broker):
    if not PYTHON.exists():
        pytest.skip("needs Home Assistant: run .ci/install-home-assistant")
    (folder / "configuration.yaml").write_text(CONFIGURATION)
    (folder / "automations.yaml").write_text("[]")
    [address] = free_addresses(1)
    command = [PYTHON, "-I", Path(__file__).with_name("core.py"), folder, address.rpartition(":")[2], str(broker.port)]
    with (folder / "log").open("w") as log, subprocess.Popen(command, stderr=log, env={}) as process:
        try:
            deadline = time.monotonic() + STARTING_SECONDS
            while not (folder / "tokens.json").exists():
                assert process.poll() is None, (folder / "log").read_text()
                assert time.monotonic() < deadline
                time.sleep(0.2)
            with closing(HomeAssistant(folder, address, process)) as ha:
                yield ha
        finally:
            process.kill()
