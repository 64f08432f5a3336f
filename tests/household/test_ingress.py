"""Behind Home Assistant, every account can look, and only some can change things."""

import json
from ipaddress import IPv4Address

import pytest
from playwright.sync_api import expect

from hushwave_client.agent.page.actions import ACTIONS
from hushwave_client.agent.page.address import addresses
from hushwave_client.agent.page.gate import TurnedAway, admit, require_right
from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings import PageSettings, Settings
from tests.household.running import agent
from tests.household.supervisor import ADDRESS, PREFIX, Supervisor, supervisor
from tests.household.test_gate import JSON, fetch


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("ingress") / "home"
    with supervisor() as mock, Home(folder) as home, agent(home, env=mock.environment):
        mock.page_port = addresses(home)[0][1]
        yield home, mock


@pytest.fixture
def home(running):
    running[0].switch(guest=False)
    running[0].change_setting("page", "editors", to=None)
    return running[0]


@pytest.fixture
def mock(running):
    running[1].accounts, running[1].signed_in = Supervisor(ADDRESS).accounts, "admin"
    return running[1]


def send(mock, who, route, order=None, headers=None):
    mock.signed_in = who
    body = None if order is None else json.dumps(order)
    return fetch(f"{mock.url}{PREFIX[1:]}api/{route}", body, JSON | (headers or {}))[:2]


@pytest.mark.parametrize(
    ("who", "may"),
    [("owner", True), ("admin", True), *((each, False) for each in ("lodger", "former", "supervisor", "gone", None))],
)
def test_only_administrators_change_things(home, mock, who, may):
    assert send(mock, who, "now")[0] == 200
    assert (send(mock, who, "switch", {"guest": True})[0], home.switches().guest) == (200 if may else 403, may)


def test_no_action_is_left_open(home, mock):
    assert {send(mock, "lodger", action, {})[0] for action in ACTIONS} == {403}


@pytest.mark.parametrize("header", ["X-Remote-User-Id", "x-remote-user-id", "X-REMOTE-USER-ID"])
def test_a_browser_cannot_name_another_account(home, mock, header):
    assert send(mock, "lodger", "switch", {"guest": True}, {header: "admin"})[0] == 403


def test_an_administrator_allows_an_account_which_cannot_allow_others(home, mock):
    listed = json.loads(send(mock, "admin", "list_accounts", {})[1])
    assert listed == {"accounts": [{"id": "lodger", "name": "Lodger", "allowed": False}]}
    assert send(mock, "admin", "allow_account", {"account": "*", "allowed": True})[0] == 400
    for allowed, status in ((True, 200), (False, 403)):
        assert send(mock, "admin", "allow_account", {"account": "lodger", "allowed": allowed})[0] == 200
        assert send(mock, "lodger", "switch", {"guest": True})[0] == status
        assert send(mock, "lodger", "allow_account", {"account": "lodger", "allowed": True})[0] == 403


def test_a_right_ends_at_once_and_is_not_guessed(home, mock):
    assert send(mock, "admin", "switch", {"guest": False})[0] == 200
    mock.accounts[1]["group_ids"] = ["system-users"]
    assert send(mock, "admin", "switch", {"guest": True})[0] == 403
    mock.accounts = None
    assert "did not say who its administrators are" in send(mock, "owner", "switch", {"guest": True})[1]
    assert not home.switches().guest


@pytest.mark.parametrize(
    ("who", "headers", "status"),
    [
        ("admin", {"Host": "ha.example:8123", "Origin": "http://ha.example:8123"}, 200),
        ("admin", {"Host": "ha.example", "Origin": "https://ha.example:8443", "Sec-Fetch-Site": "same-origin"}, 200),
        ("admin", {"Host": "ha.example:8123", "Origin": "http://ha.example:3000"}, 403),
        ("admin", {"Origin": "http://other.example"}, 403),
        ("admin", {"Origin": "null"}, 403),
        (None, {"Host": "other.example"}, 403),
    ],
)
def test_host_and_origin_are_checked(mock, who, headers, status):
    assert send(mock, who, "now", headers=headers)[0] == status


async def test_another_proxy_needs_its_name_and_leave_for_everyone(tmp_path):
    def behind(**page):
        return Settings(page=PageSettings(ingress=IPv4Address(ADDRESS), **page))

    headers = {"Host": "pi.example", "X-Remote-User-Id": "admin"}
    assert admit(ADDRESS, "/app.js", headers, behind(name="pi.example"), "t") == "/app.js"
    for claimed in ({}, {"X-Forwarded-Host": "localhost"}):
        with pytest.raises(TurnedAway, match="host name"):
            admit(ADDRESS, "/app.js", headers | claimed, behind(), "t")
    (home := Home(tmp_path)).change_setting("page", "editors", to=["*"])
    await require_right(headers, home, administering=False)
    home.change_setting("page", "editors", to=["admin"])
    with pytest.raises(TurnedAway, match="Only an administrator"):
        await require_right(headers, home, administering=False)


@pytest.mark.slow
def test_accounts_are_chosen_on_the_page(home, mock, tab):
    tab.goto(f"{mock.url}{PREFIX[1:]}#privacy")
    tab.get_by_role("button", name="Choose accounts").click()
    with tab.expect_response("**/allow_account"):
        tab.get_by_label("Lodger").check()
    assert home.settings().page.editors == ["lodger"]
    mock.signed_in = "lodger"
    tab.get_by_label("Lodger").click()
    expect(tab.locator("#toast")).to_contain_text("Only an administrator")
    expect(tab.get_by_label("Lodger")).to_be_checked()
