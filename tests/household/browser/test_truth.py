"""No view shows as current what it does not know to be."""

import signal
import socket

import pytest
from playwright.sync_api import expect

from hushwave_client.agent.page.client import page_url
from hushwave_client.storage.folder import Home
from hushwave_lab.simulator.radio import SimulatedRadio
from tests.home.simulated import ROOM
from tests.household.browsing import card, go, is_plain_and_fits, press, seen_text, verdict
from tests.household.running import agent

pytestmark = pytest.mark.slow

LOST = "No contact with Hushwave"
CLAIMS = {"Now": "Here now", "Visits": "here now", "Set up": "Signal is arriving", "Health": "All is well"}


def test_when_traffic_is_dropped_every_tab_says_so_and_keeps_what_was_typed(tab, lived_in):
    tab.clock.install()
    tab.goto(page_url(lived_in.home))
    lived_in.stay("Ada")
    for name, claim in (CLAIMS | {"Privacy": "No provider may ask"}).items():
        go(tab, name)
        expect(shown := tab.get_by_text(claim).first).to_be_visible()
        if name == "Privacy":
            tab.get_by_label("Invite").fill("half an invi")
        tab.route("**/api/*", lambda _unanswered: None)
        tab.clock.fast_forward(5000)
        expect(tab.get_by_text(LOST)).to_be_visible()
        expect(shown).to_be_hidden()
        assert "Ada" not in seen_text(tab)
        tab.unroute_all(behavior="ignoreErrors")
        expect(shown).to_be_visible()
    expect(tab.get_by_label("Invite")).to_have_value("half an invi")


def test_a_real_agent_that_is_suspended_or_loses_its_radio(tab, tmp_path):
    with SimulatedRadio(ROOM) as radio, Home(tmp_path / "home") as home:
        home.change_setting("rooms", "Hall", "source", to=radio.source)
        with agent(home) as process:
            tab.goto(page_url(home))
            expect(live := tab.get_by_text("Live", exact=True)).to_be_visible()
            process.send_signal(signal.SIGSTOP)
            try:
                expect(tab.get_by_text(LOST)).to_be_visible()
                expect(live).to_be_hidden()
            finally:
                process.send_signal(signal.SIGCONT)
            go(tab, "Health")
            expect(tab.get_by_text("It delivers esp32")).to_be_visible()
            radio.cable.unplug()
            expect(tab.get_by_text("Plug the board in")).to_be_visible()
            expect(tab.get_by_role("heading", level=1)).to_have_text("1 problem")
            assert "It delivers" not in seen_text(tab)
            is_plain_and_fits(tab)


def test_a_room_without_signal_claims_nobody(tab, lived_in):
    tab.goto(page_url(lived_in.home))
    lived_in.stay("Ada")
    expect(verdict(tab)).to_have_text("Ada")
    expect(card(tab, "Residents")).to_contain_text("main, now")
    lived_in.plugged = False
    expect(verdict(tab)).to_have_text("No signal")
    assert not any(claim in seen_text(tab) for claim in ("Live", "ere now", "main, now"))
    go(tab, "Set up")
    expect(card(tab, "main")).to_contain_text("Plug the board in")


def test_the_broker_card_is_connected_only_while_it_is(tab, bare, broker):
    def connect(address, fold="Change the broker"):
        if not tab.get_by_label("Broker", exact=True).is_visible():
            tab.get_by_text(fold).press("Enter")
        tab.get_by_label("Broker", exact=True).fill(address)
        with tab.expect_response("**/set_broker"):
            press(tab, "Connect")

    tab.goto(page_url(bare.home) + "#setup")
    state = card(tab, "Home Assistant").locator(".state")
    connect(f"127.0.0.1:{broker.port}", "Connect a broker")
    expect(tab.get_by_text("Change the broker")).to_be_visible()
    expect(state).to_have_text("Connected")
    with socket.create_server(("127.0.0.1", 0)) as mute:
        connect(f"127.0.0.1:{mute.getsockname()[1]}")
        expect(state).to_have_text("Connecting")
    expect(state).to_have_text("Not connected")
    is_plain_and_fits(tab)

    broker.allow_only("read #")
    connect(f"127.0.0.1:{broker.port}")
    expect(card(tab, "Home Assistant")).to_contain_text("does not pass on what Hushwave sends")
    expect(state).to_have_text("Not connected")

    broker.require_login("ada", "sesame")
    expect(card(tab, "Home Assistant")).to_contain_text("password")
    is_plain_and_fits(tab)
    go(tab, "Health")
    expect(tab.locator(".wide")).to_contain_text("password")
    is_plain_and_fits(tab)


def test_trouble_with_settings_and_sources_is_told_in_plain_words(tab, bare, tmp_path):
    (tmp_path / "no-port").touch()
    bare.home.change_setting("rooms", "Den", "source", to=f"serial:{tmp_path / 'no-port'}")
    bare.home.change_setting("rooms", "Loft", "receivers", to=[f"log:{tmp_path}"])
    tab.goto(page_url(bare.home) + "#setup")
    tab.get_by_text("Add a room with its own radio").press("Enter")
    adding = card(tab, "Another room")
    adding.get_by_label("Room", exact=True).fill("Hall")
    adding.get_by_label("Radio").fill(f"log:{tmp_path / 'other'}")
    press(adding, "Add room")
    expect(tab.get_by_role("alert")).to_contain_text("set at the machine itself")
    is_plain_and_fits(tab)
    for name in ("Now", "Health"):
        go(tab, name)
        expect(tab.locator("main")).to_contain_text("does not work as a serial port. Check")
        expect(tab.locator("main")).to_contain_text("failed. Check the room's source.")
        is_plain_and_fits(tab)
    bare.home.settings_path.write_text("[page]\nport = 'any'\n")
    expect(tab.locator(".wide")).to_contain_text("A setting is wrong (Expected 'int', got 'str' - at 'page.port')")
    is_plain_and_fits(tab)
