"""The page, as a household uses it on a phone."""

import json

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from playwright.sync_api import expect

from hushwave.v1 import identity_pb2 as api
from hushwave_client.agent.page.address import addresses
from hushwave_client.agent.page.client import page_url
from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Role
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_provider.client import NotAnswered, Provider
from tests.home.simulated import ROOM
from tests.household.running import ODD, SPEED, agent, following_prompts, lived_in, stays_empty, until
from tests.household.supervisor import supervisor

HALL = "Hall <i>é</i> +/#"


def press(place, name):
    place.get_by_role("button", name=name, exact=True).first.click()


def go(tab, name):
    tab.get_by_role("link", name=name, exact=True).click()


def shown(tab):
    return tab.locator(".verdict strong")


def stays_text_and_fits(tab):
    assert tab.locator("b, i").count() == 0
    assert tab.evaluate("document.documentElement.scrollWidth <= innerWidth")


def answer(provider):
    try:
        return [resident.name for resident in provider.identify("ours").residents]
    except NotAnswered as refusal:
        return refusal.status.name


def set_up(tab, home, radio):
    go(tab, "Set up the first room")
    tab.get_by_label("Room", exact=True).fill(HALL)
    expect(tab.get_by_label("Radio", exact=True)).to_have_value(radio.source)
    press(tab, "Add room")
    expect(tab.get_by_text("Signal is arriving")).to_be_visible()
    press(tab, "Record the empty room")
    expect(tab.locator("#guide")).to_contain_text("The empty room is recorded.")
    press(tab, "Close")
    for name, body in ((ODD, "Ada"), ("Ben", "Ben")):
        with following_prompts(home, radio, body):
            tab.get_by_label("Name", exact=True).fill(name)
            press(tab, "Enroll")
            expect(tab.locator("#guide")).to_contain_text(f"{name} is enrolled")
            expect(tab.locator("#guide .notice")).to_have_count(0)
            press(tab, "Test it")
            expect(tab.locator("#guide")).to_contain_text(f"Welcome back, {name}.")
            stays_text_and_fits(tab)
            press(tab, "Close")


def grant(tab, provider):
    terms = api.Terms(kinds=[api.KIND_IDENTIFY, api.KIND_WATCH], names=True, per_day=9000, watch_seconds=5, days=30)
    tab.get_by_label("Pairing code").fill(provider.pair(terms, "Opens the <b>door</b>").lower())
    press(tab, "See what it asks")
    offer = tab.locator("#question")
    expect(offer).to_contain_text("Opens the <b>door</b>")
    offer.get_by_label("be told who is there").uncheck()
    offer.get_by_label(ODD).check()
    stays_text_and_fits(tab)
    press(offer, "Grant")
    expect(tab.locator(".grant .terms li")).to_have_text(["May ask who is there now", "May see residents' names"])


def test_from_plugging_in_to_forgetting(tab, tmp_path):
    with (
        Federation(tmp_path / "federation", paused=True) as federation,
        Provider(federation.join(Role.PROVIDER, "lock"), X25519PrivateKey.generate()) as provider,
        SimulatedRadio(ROOM, SPEED) as radio,
        Home(tmp_path / "home") as home,
        agent(home, env={"HUSHWAVE_PAGE__RADIOS": json.dumps([radio.source])}),
    ):
        tab.goto(page_url(home))
        set_up(tab, home, radio)

        go(tab, "Now")
        for body, seen in (("Dev", "Someone unknown"), ("Ben", "Ben"), ("Ada", ODD)):
            stays_empty(home, radio)
            expect(shown(tab)).to_have_text("Nobody")
            radio.show([Body.of(body)])
            expect(shown(tab)).to_have_text(seen)
            expect(tab.locator(".visits li strong").first).to_have_text("Unknown" if body == "Dev" else seen)
        expect(tab.locator(".room h2")).to_have_text(HALL)
        expect(tab.get_by_role("img", name="The last seconds of signal")).to_be_visible()
        stays_text_and_fits(tab)

        go(tab, "Privacy")
        tab.get_by_label("Invite").fill(federation.invite(Role.HOME, "ours"))
        press(tab, "Join")
        expect(tab.get_by_text("Connected to")).to_be_visible()
        assert answer(provider) == "PERMISSION_DENIED"
        grant(tab, provider)
        until(lambda: answer(provider) == [ODD])
        expect(tab.get_by_text("Identify answer")).to_be_visible()
        with tab.expect_download() as download:
            go(tab, "Download grants, budget and log")
        assert json.loads(download.value.path().read_text())["grants"][0]["residents"] == [ODD]
        stays_text_and_fits(tab)

        tab.get_by_role("switch", name="Pause sharing").click()
        expect(tab.get_by_role("status")).to_contain_text("Sharing is paused")
        assert answer(provider) != [ODD]
        tab.get_by_role("switch", name="Pause sharing").click()
        until(lambda: answer(provider) == [ODD])

        press(tab, "Revoke")
        expect(tab.get_by_text("No provider may ask anything.")).to_be_visible()
        assert answer(provider) == "PERMISSION_DENIED"

        press(tab.locator("li", has_text=ODD), "Forget")
        press(tab.locator("#question"), "Forget")
        expect(tab.get_by_role("alert")).to_contain_text("This cannot reach")
        go(tab, "Now")
        expect(shown(tab)).to_have_text("Someone unknown")
        expect(tab.locator("main")).to_contain_text("Ben")
        expect(tab.locator("main")).not_to_contain_text("Zoë")

        go(tab, "Health")
        expect(tab.get_by_text("1 resident is enrolled.")).to_be_visible()
        stays_text_and_fits(tab)


@pytest.mark.parametrize("source", ["127.0.0.2", "127.0.0.3"])
def test_behind_ingress_and_only_its_address(tab, tmp_path, source):
    with (
        lived_in(tmp_path / "home", "Ada") as (home, radio),
        supervisor(source) as mock,
        agent(home, env=mock.environment),
    ):
        mock.page_port = addresses(home)[0][1]
        tab.goto(mock.url)
        frame = tab.frame_locator("iframe")
        if source != "127.0.0.2":
            expect(frame.locator("body")).to_contain_text("lacks the page's token")
            return
        stays_empty(home, radio)
        radio.show([Body.of("Ada")])
        expect(shown(frame)).to_have_text("Ada")
        press(frame, "That was me")
        frame.locator("#question").get_by_role("button", name="Ada").click()
        expect(frame.locator(".visits li").first).to_contain_text("confirmed · learned")
        press(frame, "Not me")
        expect(shown(frame)).to_have_text("Someone unknown")
        expect(frame.locator(".visits li").first).not_to_contain_text("learned")


def test_an_empty_room_that_looks_like_a_resident_is_kept_only_on_insisting(tab, tmp_path):
    with lived_in(tmp_path / "home", "Ada") as (home, radio), agent(home):
        radio.show([Body.of("Ada")])
        tab.goto(page_url(home))
        go(tab, "Set up")
        press(tab, "Record again")
        expect(tab.locator("#guide")).to_contain_text("looked like Ada, so nothing was changed")
        stays_text_and_fits(tab)
        press(tab, "It is empty: record anyway")
        expect(tab.locator("#guide")).to_contain_text("The empty room is recorded.")
