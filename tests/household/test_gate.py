"""Who gets in, and what the page may do to the machine."""

import http.client
import json
import socket
from contextlib import closing
from urllib.parse import urlsplit

import pytest

from hushwave_client.agent.page.actions import ACTIONS
from hushwave_client.agent.page.address import addresses
from hushwave_client.agent.page.client import agent_status, ask, page_url
from hushwave_client.agent.page.gate import TurnedAway, admit
from hushwave_client.agent.page.views import VIEWS
from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings import PageSettings, Settings
from hushwave_common.errors import HushwaveError
from tests.command import hushwave, refusal
from tests.household.running import agent, until

JSON = {"Content-Type": "application/json"}


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    with Home(tmp_path_factory.mktemp("gate") / "home") as home, agent(home):
        yield home


def fetch(url, body=None, headers=None):
    place = urlsplit(url)
    with closing(http.client.HTTPConnection(place.netloc, timeout=60)) as line:
        line.request("GET" if body is None else "POST", place.path, body, headers or {})
        response = line.getresponse()
        return response.status, response.read().decode(), response.headers


def test_every_route_needs_the_token(home):
    link = page_url(home)
    root = f"http://{urlsplit(link).netloc}/"
    for route in ("", "app.js", "style.css", *(f"api/{view}" for view in VIEWS)):
        assert [fetch(start + route)[0] for start in (link, root, root + "a" * 32 + "/")] == [200, 403, 403]
    for action in ACTIONS:
        assert fetch(f"{root}api/{action}", "{}", JSON)[0] == 403
    assert "default-src 'none'" in fetch(link)[2]["Content-Security-Policy"]
    assert fetch(link[:-1])[2]["Location"] == urlsplit(link).path
    assert fetch(link + "../key")[0] == 404


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "other.example"},
        {"Host": "127.0.0.1.other.example"},
        {"Host": "["},
        {"Origin": "http://other.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Content-Type": "text/plain"},
    ],
)
def test_other_origins_and_host_names_are_refused_even_with_the_token(home, headers):
    url = page_url(home) + "api/switch"
    assert fetch(url, '{"guest": false}', JSON)[0] == 200
    assert fetch(url, '{"guest": true}', JSON | headers)[0] in (400, 403)
    assert not home.switches().guest


def test_only_the_home_network_and_a_chosen_name():
    settings, headers = Settings(page=PageSettings(name="Pi.local")), {"Host": "pi.local:8732"}
    assert admit("192.168.1.9", "/t/app.js", headers, settings, "t") == "/app.js"
    with pytest.raises(TurnedAway, match="home network only"):
        admit("1.2.3.4", "/t/app.js", headers, settings, "t")


@pytest.mark.parametrize(
    ("route", "body"),
    [
        ("switch", "{"),
        ("switch", "[]"),
        ("switch", "[" * 60_000),
        ("switch", " " * 70_000 + "{}"),
        ("switch", '{"paused": "perhaps"}'),
        ("switch", '{"desk": 1}'),
        ("forget", "{}"),
        ("forget", '{"name": "\\ud800"}'),
        ("start_guide", '{"task": "enroll", "room": "nowhere"}'),
        ("look_up", '{"code": "AAAA-AAAA-AAAA-AAAA"}'),
        ("set_broker", '{"host": "mqtt://broker"}'),
        ("now", "{}"),
    ],
    ids=range(12),
)
def test_a_bad_order_gets_a_sentence(home, route, body):
    status, text, _ = fetch(f"{page_url(home)}api/{route}", body, JSON)
    assert (status, json.loads(text)["plain"][-1]) == (400, ".")


def test_the_page_opens_no_file_that_was_not_offered(home, tmp_path):
    (path := tmp_path / "diary.txt").write_text("private")
    for kind in ("log", "replay", "serial"):
        with pytest.raises(HushwaveError, match="For any other source"):
            ask(home, "set_room", {"room": "Hall", "source": f"{kind}:{path}"})
    assert not agent_status(home)["rooms"]
    hushwave("room", "set", "Hall", f"replay:{path}", "--home", home.folder)
    ask(home, "set_room", {"room": "hall", "source": f"replay:{path}?loop=yes"})
    assert [room["source"] for room in agent_status(home)["rooms"]] == [f"replay:{path}?loop=yes"]
    ask(home, "remove_room", {"room": "Hall"})
    assert not agent_status(home)["rooms"]


def test_opening_closing_and_a_new_token_take_effect_at_once(home):
    own = hushwave("page", "--home", home.folder).strip()
    assert [host for host, _ in addresses(home)] == ["127.0.0.1"]
    printed = hushwave("page", "--open", "--address", "127.0.0.2", "--home", home.folder)
    opened = urlsplit(printed.split()[0])
    assert (opened.hostname, "█" in printed) == ("127.0.0.2", True)

    with closing(http.client.HTTPConnection(opened.netloc, timeout=60)) as phone:
        phone.request("GET", opened.path)
        assert b"Hushwave" in phone.getresponse().read()
        renewed = hushwave("page", "--close", "--new-token", "--home", home.folder).split()[-1]
        assert phone.sock.recv(1) == b""
    assert [host for host, _ in addresses(home)] == ["127.0.0.1"]
    assert (fetch(own)[0], fetch(renewed)[0]) == (403, 200)


def test_pausing_works_while_the_settings_are_broken(home):
    home.settings_path.write_text("[page\n")
    until(lambda: "not valid TOML" in agent_status(home)["trouble"])
    ask(home, "switch", {"paused": True})
    assert home.switches().paused
    home.settings_path.unlink()


def test_a_taken_port_and_a_killed_agent(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as other, Home(tmp_path / "home") as home:
        with agent(home, env={"HUSHWAVE_PAGE__PORT": str(other.getsockname()[1])}) as process:
            assert json.loads(fetch(page_url(home) + "api/now")[1])["rooms"] == []
            assert (home.folder / "page.json").stat().st_mode & 0o077 == 0
            process.kill()
        assert agent_status(home) is None
        assert "not running" in refusal("page", "--home", home.folder)
