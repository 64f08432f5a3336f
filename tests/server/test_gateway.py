"""`hushwave provider serve` between a real home's link and programs that know only docs/api.md."""

import json
import re
import subprocess
import time
from dataclasses import replace
from http.client import HTTPConnection

import pytest
from redis import Redis

from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import approve, grants, revoke
from hushwave_client.recognition.recipe import Verdict
from hushwave_common.certificates import Role
from hushwave_lab.loopback.light_home import LightHome
from hushwave_lab.loopback.processes import Processes, free_addresses
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home
from tests.needs import ROOT, program
from tests.provider.description import OPENAPI, SCHEMAS, fits
from tests.server.flat import Flat

pytestmark = pytest.mark.slow
GUIDE = (ROOT / "docs/api.md").read_text().split("## What an answer says")[0]
TERMS = {"kinds": ["identify", "verify", "watch"], "names": True, "occupancy": True, "watch_seconds": 1, "per_day": 3}


class Gateway:
    """The guide's first three steps, on free ports."""

    def __init__(self, stage, processes):
        self.stage, self.processes, self.folder = stage, processes, processes.folder / "provider"
        self.address, self.hook = free_addresses(2)
        _, serve, receive, *self.curls = re.findall(r"```sh\n(.*?)```", GUIDE, re.DOTALL)
        hushwave("provider", "join", stage.federation.invite(Role.PROVIDER, "care"), "--provider", self.folder)
        words = [*serve.replace("127.0.0.1:8080", self.hook).split()[1:], "--listen", self.address]
        self.process = processes.spawn("gateway", *words, env={"HUSHWAVE_PROVIDER": str(self.folder)})
        processes.wait_for(lambda: "Serving on" in self.process.log.read_text(), "the gateway")
        _, script, secret, _ = receive.split()
        command = [program("node"), str(ROOT / script), str(processes.folder / secret), self.hook.partition(":")[2]]
        self._receiver, self._seen = processes.start("receiver", command), 0
        self.token = (self.folder / "gateway-token").read_text().strip()

    def curl(self, command):
        command = command.replace("127.0.0.1:7450", self.address).replace("curl ", "curl --noproxy '*' -s ")
        return json.loads(subprocess.check_output(command, shell=True, cwd=self.processes.folder))

    def send(self, method, path, body=None, **headers):
        connection = HTTPConnection(self.address, timeout=60)
        body = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method, path, body, {"Authorization": f"Bearer {self.token}"} | headers)
        return connection.getresponse()

    def call(self, method, path, body=None, **headers):
        """The status and the JSON, which must be as the OpenAPI file says."""
        with self.send(method, path, body, **headers) as response:
            content, schema = json.load(response), SCHEMAS["Error"]
        if response.status == 200:
            operation = OPENAPI["paths"][re.sub(r"homes/[^/]+", "homes/{home}", path)][method.lower()]
            schema = operation["responses"]["200"]["content"]["application/json"]["schema"]
        assert fits(content, schema), content
        return response.status, content

    def next_event(self, kind, **fields):
        """The first such that reaches the webhook after the one that this gave last."""

        def found():
            events = [json.loads(line) for line in self._receiver.log.read_text().split("\n")[:-1]]
            for place, event in list(enumerate(events))[self._seen :]:
                assert fits(event, SCHEMAS["Event"]), event
                if (fields | {"type": kind}).items() <= event.items():
                    self._seen = place + 1
                    return event
            return None

        return self.processes.wait_for(found, f"the event {kind}")


@pytest.fixture(scope="module")
def gateway(stage, tmp_path_factory):
    with Processes(tmp_path_factory.mktemp("gateway")) as processes:
        yield (running := Gateway(stage, processes))
        assert "Traceback" not in running.process.log.read_text()


@pytest.fixture(scope="module")
def flat(stage, gateway, tmp_path_factory):
    """It has taken a code that was made as the guide says, but for a shorter interval and fewer queries."""
    with enrolled_home(tmp_path_factory.mktemp("flat") / "home", "Ada", takes=1) as home:
        (running := Flat(stage, home)).connect()
        quicker = gateway.curls[0].replace('"names"', '"watch_seconds": 1, "per_day": 3, "names"')
        running.ada = running.grant(gateway.curl(quicker)["codes"][0]["code"])
        gateway.next_event("reset")
        running.first_grant = gateway.next_event("grant")
        gateway.next_event("presence")
        yield running
        running.stop()


def show(gateway, flat, kind):
    """Changes who is there, and gives the event."""
    flat.verdict = Verdict(kind, "Ada" if kind == "resident" else None)
    return gateway.next_event("presence", home=flat.name)


def test_from_an_invite_to_a_webhook_by_the_guide(gateway, flat):
    assert (flat.first_grant["label"], flat.first_grant["grant"]["residents"][0]["name"]) == ("Flat 1", "Ada")
    event, shown = show(gateway, flat, "resident"), json.loads(re.search(r"```json\n(.*?)```", GUIDE, re.DOTALL)[1])
    assert fits(shown, SCHEMAS["PresenceEvent"])
    assert (event["label"], event["sightings"][0]["resident"]) == ("Flat 1", {"pseudonym": flat.ada, "name": "Ada"})
    (home,) = gateway.curl(gateway.curls[1])["homes"]
    assert fits(home, SCHEMAS["Home"])
    assert (home["gap"], home["presence"]["sightings"][0]["presence"]) == (None, "resident")
    assert [each["home"] for each in gateway.call("GET", "/v1/codes")[1]["codes"]] == [flat.name]
    assert not any(flat.ada.encode() in path.read_bytes() for path in gateway.folder.rglob("*") if path.is_file())

    unsigned = HTTPConnection(gateway.hook)
    unsigned.request("POST", "/", "{}", {"webhook-timestamp": int(time.time()), "webhook-signature": f"v1,{'A' * 43}="})
    assert unsigned.getresponse().status == 401


def test_calls_need_the_token_and_bad_ones_are_explained(gateway, flat):
    for path, methods in OPENAPI["paths"].items():
        for method, operation in methods.items():
            for wrong in ("", "Bearer ", f"Bearer {gateway.token[:-1]}", "Bearer é"):
                status, _ = gateway.call(method.upper(), path.format(home=flat.name), Authorization=wrong)
                assert status == (200 if operation.get("security") == [] else 401)
    for method, path, body, expected in (
        ("POST", "/v1/codes", b"\xff{", 400),
        ("POST", "/v1/codes", b'{"labels": ["\xff"]}', 400),
        ("POST", "/v1/codes", b"[" * 100_000, 400),
        ("POST", "/v1/codes", {"labels": ["a"], "kinds": ["listen"]}, 400),
        ("POST", "/v1/codes", {"labels": ["a"], "kinds": []}, 400),
        ("POST", "/v1/codes", {"labels": [" "]}, 400),
        ("POST", "/v1/codes", {"labels": ["a", "b", "a"]}, 400),
        ("POST", f"/v1/homes/{flat.name}/verify", {"pseudonym": "Ada"}, 400),
        ("POST", "/v1/codes", {"labels": ["a"], "purpose": "x" * 5000}, 400),
        ("POST", "/v1/codes", {"labels": ["a"], "valid_days": 15}, 400),
        ("POST", "/v1/codes", b" " * (2**20 + 1), 413),
        ("POST", "/v1/homes/No%0A/identify", None, 400),
        ("POST", "/v1/homes/%FF/identify", None, 400),
        ("POST", f"/v1/homes/{flat.name}/features", None, 403),
        ("POST", f"/v1/homes/{flat.name}/accept", {"code": "AAAA" * 8}, 502),
        ("GET", "/v1/homes/nowhere", None, 403),
        ("GET", f"/v1/homes/{flat.name}/identify", None, 405),
        ("GET", "/v2", None, 404),
    ):
        assert gateway.call(method, path, body)[0] == expected, (path, body)
    assert "list of homes" in gateway.call("POST", "/v1/homes/Flat%201/identify")[1]["message"]
    assert "Cannot listen" in refusal("provider", "serve", "--listen", gateway.address, "--provider", gateway.folder)


def test_gaps_are_gaps_and_reopening_spends_no_query(gateway, flat):
    path = f"/v1/homes/{flat.name}"
    flat.home.switch(paused=True)
    assert gateway.next_event("gap", reason="paused")["since"] <= time.time()
    assert gateway.call("GET", path)[1]["presence"] is None
    status, error = gateway.call("POST", f"{path}/identify")
    assert (status, error["reason"]) == (503, "paused")
    flat.home.switch(paused=False)
    gateway.next_event("presence")
    flat.stop()
    gateway.next_event("gap", reason="offline")
    flat.connect()
    gateway.next_event("presence")
    assert gateway.call("GET", path)[1]["queries_left"] == 3
    logged = {each.kind: each.messages for each in audit.totals(audit.entries(flat.home)) if each.to == "care"}
    assert (logged["watch confirmation"], "watch answer" in logged) == (3, False)

    for kind, verified, left in (("no_signal", None, 2), ("nobody", False, 1), ("resident", True, 0)):
        show(gateway, flat, kind)
        _, answer = gateway.call("POST", f"{path}/verify", {"pseudonym": flat.ada})
        assert (answer["verified"], answer["queries_left"]) == (verified, left)
    status, error = gateway.call("POST", f"{path}/identify")
    assert (status, error["reason"]) == (429, "daily_limit")
    assert show(gateway, flat, "unknown")["sightings"][0]["presence"] == "someone"


def test_the_event_stream_starts_with_the_present_and_can_be_resumed(gateway, flat):
    def read(stream):
        id_, data, _ = (stream.readline().decode().strip() for _ in range(3))
        event = json.loads(data.removeprefix("data: "))
        assert (fits(event, SCHEMAS["Event"]), id_) == (True, f"id: {event['id']}")
        return read(stream) if event["type"] == "heartbeat" else event

    with gateway.send("GET", "/v1/events") as stream:
        assert [read(stream)["type"] for _ in range(3)] == ["reset", "grant", "presence"]
        last = show(gateway, flat, "no_signal")
        assert read(stream) == last
    missed = show(gateway, flat, "nobody")
    with gateway.send("GET", "/v1/events", **{"Last-Event-ID": last["id"]}) as stream:
        assert read(stream) == missed


def test_both_sides_are_told_before_a_grant_ends_and_the_household_renews_it(gateway, flat):
    assert "--renew" not in hushwave("grants", "--home", flat.home.folder)
    approve(flat.home, replace(grants(flat.home)["care"], starts=time.time() - 80 * 86400))
    assert gateway.next_event("grant_ending")["grant"]["expires"] < time.time() + 11 * 86400
    assert "ends soon. To renew it, run: hushwave grants --renew care" in hushwave("grants", "--home", flat.home.folder)
    hushwave("grants", "--renew", "care", "--home", flat.home.folder)
    renewed = gateway.next_event("grant")["grant"]
    assert renewed["expires"] > time.time() + 89 * 86400
    assert renewed | {"expires": 0} == flat.first_grant["grant"] | {"expires": 0}


def test_a_home_that_proves_no_code_is_a_gap_and_never_a_presence(gateway, flat, stage):
    stage.connect([impostor := LightHome(stage.federation.join(Role.HOME, "unproven"), [], {"care": None})])
    gateway.next_event("gap", home=impostor.name, reason="untrusted")
    status, error = gateway.call("POST", f"/v1/homes/{impostor.name}/identify")
    assert (status, error["reason"]) == (502, "untrusted")
    stage.disconnect([impostor])


def test_a_restarted_gateway_knows_the_label_of_a_home_that_is_offline(gateway, flat):
    flat.stop()
    gateway.next_event("gap", home=flat.name, reason="offline")
    gateway.process.process.terminate()
    gateway.process.process.wait()
    gateway.processes.restart(gateway.process)
    gateway.next_event("reset")
    assert gateway.next_event("gap", home=flat.name, reason="offline")["label"] == "Flat 1"
    flat.connect()
    gateway.next_event("presence", home=flat.name)


def test_a_revoked_grant_ends_and_a_restarted_gateway_starts_afresh_with_the_codes_that_were_lost(gateway, flat, stage):
    (letter,) = gateway.call("POST", "/v1/codes", TERMS | {"labels": ["Flat 2"]})[1]["codes"]
    revoke(flat.home, "care")
    gateway.next_event("gap", home=flat.name, reason="not_granted")
    gateway.next_event("grant_ended", home=flat.name)
    assert "care" in refusal("grants", "--renew", "care", "--home", flat.home.folder)

    with Redis.from_url(stage.federation.redis_url) as redis:
        redis.delete("hushwave:offered:care", f"hushwave:offer:{letter['code'][:19]}")
    gateway.process.process.terminate()
    assert gateway.process.process.wait() == 0
    gateway.processes.restart(gateway.process)
    gateway.next_event("reset")
    gateway.processes.wait_for(lambda: "They work again" in gateway.process.log.read_text(), "the code")
    flat.grant(letter["code"])
    gateway.next_event("presence", label="Flat 2")
