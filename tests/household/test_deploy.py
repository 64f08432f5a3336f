"""The add-on's start, and that the deployment files agree with the project. No image is built here."""

import json
import os
import re
import sys
import threading
import tomllib
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import pytest
import yaml

from hushwave_client.agent.page.client import agent_status
from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings_file import read_settings
from tests.household.running import agent, until
from tests.needs import ROOT

ADD_ON = ROOT / "deploy/home-assistant/hushwave"


def test_the_add_on_agrees_with_itself_and_the_project(monkeypatch, tmp_path):
    config, image = yaml.safe_load((ADD_ON / "config.yaml").read_text()), (ADD_ON / "Dockerfile").read_text()
    for name, value in re.findall(r"(HUSHWAVE_\w+)=(\S+)", image):
        monkeypatch.setenv(name, value)
    page = read_settings(tmp_path / "none.toml").page
    assert (page.port, page.ingress is not None) == (config["ingress_port"], config["ingress"])
    assert config["version"] == tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]["version"]
    assert re.search(r"torch==\S+", image)[0] in (ROOT / "constraints.txt").read_text().split()
    assert config["options"].keys() == config["schema"].keys()


def test_the_service_loads_the_usb_drivers_before_its_device_policy_is_fixed():
    unit = (ROOT / "deploy/agent/hushwave-agent.service").read_text()
    drivers = {"ttyUSB": "usbserial", "ttyACM": "cdc_acm"}
    assert set(re.findall(r"DeviceAllow=char-(\w+)", unit)) - {"ttyAMA"} == drivers.keys()  # which is built in
    for key in ("Wants", "After"):
        units = " ".join(re.findall(rf"^{key}=(.*)", unit, re.MULTILINE)).split()
        assert {f"modprobe@{driver}.service" for driver in drivers.values()} <= set(units)


@pytest.mark.parametrize(
    ("announce", "provided", "state"), [(True, True, "Connected"), (True, False, "No MQTT"), (False, True, "No MQTT")]
)
def test_the_broker_comes_from_the_supervisor(tmp_path, broker, announce, provided, state):
    broker.require_login("addons", 's3 cr"et')
    service = {"host": "127.0.0.1", "port": broker.port, "ssl": False, "username": "addons", "password": 's3 cr"et'}

    class Supervisor(BaseHTTPRequestHandler):
        def do_GET(self):
            known = provided and (self.path, self.headers["Authorization"]) == ("/services/mqtt", "Bearer token")
            self.send_response(200 if known else 400)
            self.end_headers()
            self.wfile.write(json.dumps({"result": "ok", "data": service} if known else {"result": "error"}).encode())

    (options := tmp_path / "options.json").write_text(json.dumps({"announce": announce}))
    env = {"SUPERVISOR_TOKEN": "token", "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    with HTTPServer(("127.0.0.1", 0), Supervisor) as supervisor, Home(tmp_path / "home") as home:
        threading.Thread(target=supervisor.serve_forever, daemon=True).start()
        command = [sys.executable, ADD_ON / "start.py", options, f"http://127.0.0.1:{supervisor.server_port}"]
        with agent(home, command, env):
            until(lambda: agent_status(home)["mqtt"].startswith(state))
            assert home.log.path.exists() == (state == "Connected")
        supervisor.shutdown()
