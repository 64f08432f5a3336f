"""Joining, granting and taking back, with a real federation."""

import json
import re
import time
from dataclasses import replace

import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from playwright.sync_api import expect

from hushwave.v1 import identity_pb2 as api
from hushwave_client.agent.page.client import ask, page_url
from hushwave_client.federation.joining import join
from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import DAY, EXTRAS, KINDS, Grant, approve, grants, kind_of
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import read_invite, write_invite
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider.client import NotAnswered, Provider
from tests.household.browsing import button, card, go, is_plain_and_fits, press, question
from tests.household.running import until

pytestmark = pytest.mark.slow

EVERYTHING = api.Terms(
    kinds=map(kind_of, KINDS), per_day=9000, watch_seconds=5, days=3000, **dict.fromkeys(EXTRAS, True)
)


@pytest.fixture(scope="module")
def federation(tmp_path_factory):
    with Federation(tmp_path_factory.mktemp("federation"), paused=True) as running:
        yield running


def give(home, provider, *names, days_ago=0):
    approve(home, Grant(provider, "", "", "00", "00", ["identify"], names, 10, 5, time.time() - days_ago * DAY, 30))


def answer(provider, home):
    try:
        return [resident.name for resident in provider.identify(home).residents]
    except NotAnswered as refusal:
        return refusal.status.name


def look_up(tab, provider):
    tab.get_by_label("Pairing code").fill(provider.pair(EVERYTHING, "Opens the <b>door</b>").lower())
    press(tab, "See what it asks")
    expect(question(tab)).to_contain_text("Opens the <b>door</b>")
    is_plain_and_fits(tab)


def test_joining_is_explained_first_and_a_revoked_home_is_called_that(tab, bare, federation):
    home = bare.home
    tab.goto(page_url(home) + "#privacy")
    tab.get_by_label("Invite").fill(federation.invite(Role.HOME, "elm"))
    press(tab, "See what joining means")
    expect(question(tab).locator("dt")).to_have_text(
        ["Who runs it", "What leaves", "What it costs for good", "What it gives"]
    )
    expect(question(tab)).to_contain_text("127.0.0.1, who will know this home as “elm”")
    is_plain_and_fits(tab)
    assert (home.credentials(), list(audit.entries(home))) == (None, [])

    question(tab).get_by_label("Take part in training").uncheck()
    button(question(tab), "Join").dblclick()
    expect(card(tab, "Federation").locator(".state")).to_have_text("Connected")
    expect(tab.get_by_role("alert")).to_be_hidden()
    assert (home.settings().privacy.train, home.settings().privacy.share_health) == (False, False)
    expect(card(tab, "All that left in 90 days")).to_contain_text("Nothing about people has left")

    tab.get_by_role("switch", name="Take part in training").press("Space")
    (opting := tab.get_by_role("switch", name="Train on labelled visits")).press("Space")
    expect(question(tab)).to_contain_text("cannot be taken back")
    expect(opting).not_to_be_checked()
    assert home.settings().privacy.train_visits == 0
    press(question(tab), "Allow")
    expect(opting).to_be_checked()
    assert home.settings().privacy.train_visits == 10

    federation.operator.revoke(Role.HOME, "elm")
    expect(card(tab, "Federation").locator(".state")).to_have_text("Revoked")
    is_plain_and_fits(tab)
    go(tab, "Health")
    expect(tab.locator(".wide")).to_contain_text("The operator has revoked this home")
    is_plain_and_fits(tab)


def test_a_grant_starts_small_and_is_replaced_only_knowingly(tab, lived_in, federation):
    home = lived_in.home
    join(home, federation.invite(Role.HOME, "oak"))
    lived_in.stay("Ada")
    with Provider(federation.join(Role.PROVIDER, "lock"), X25519PrivateKey.generate()) as provider:
        tab.goto(page_url(home) + "#privacy")
        look_up(tab, provider)
        expect(question(tab).locator("[name=allows]")).to_have_count(len(KINDS | EXTRAS))
        question(tab).get_by_label("Ada").press("Space")
        press(question(tab), "Grant")
        expect(tab.locator(".grant .terms li")).to_have_text(
            ["Ask who is there", "Check whether one resident is there"]
        )
        first = grants(home)["lock"]
        assert (first.allows, first.residents, first.days, first.per_day) == (["identify", "verify"], ["Ada"], 90, 100)
        until(lambda: answer(provider, "oak") == [""])
        expect(tab.locator(".sent li").first).to_contain_text("Who was there")

        look_up(tab, provider)
        expect(question(tab).locator(".notice")).to_contain_text("would replace. That one is about Ada")
        tab.keyboard.press("Escape")
        offer = ask(home, "look_up", {"code": provider.pair(EVERYTHING, "Unseen")})
        with pytest.raises(HushwaveError, match="has a grant already"):
            ask(home, "grant", {"code": offer["code"], "names": ["Ben"], "without": [], "days": 1, "per_day": 1})
        assert grants(home)["lock"] == first

        look_up(tab, provider)
        for words in ("Ada", "See residents' names"):
            question(tab).get_by_label(words).check()
        press(question(tab), "Replace the grant")
        until(lambda: tab.wait_for_timeout(200) or answer(provider, "oak") == ["Ada"])
        with tab.expect_download() as download:
            go(tab, "Download the full log")
        assert json.loads(download.value.path().read_text())["grants"][0]["residents"] == ["Ada"]

        tab.get_by_role("switch", name="Pause sharing").dblclick()
        expect(tab.get_by_role("status")).to_contain_text("Sharing is paused")
        assert answer(provider, "oak") != ["Ada"]


def test_what_never_left_is_not_counted(tab, bare, federation):
    home, [nowhere] = bare.home, free_addresses(1)
    invite = read_invite(real := federation.invite(Role.HOME, "ash"))
    invite.registrar = nowhere
    tab.goto(page_url(home) + "#privacy")
    tab.get_by_label("Invite").fill(write_invite(invite))
    press(tab, "See what joining means")
    press(question(tab), "Join")
    expect(tab.get_by_role("alert")).to_contain_text("does not answer. Check the network")
    is_plain_and_fits(tab)
    tab.keyboard.press("Escape")
    assert list(audit.entries(home)) == []

    home.keep_credentials(replace(federation.join(Role.HOME, "yew"), coordinator=nowhere))
    expect(card(tab, "Federation").locator(".state")).to_have_text("Not connected")
    expect(card(tab, "All that left in 90 days")).to_contain_text("Nothing has left the home.")
    is_plain_and_fits(tab)
    go(tab, "Health")
    expect(tab.locator(".wide")).to_contain_text("did not answer. Check the network")
    is_plain_and_fits(tab)
    assert list(audit.entries(home)) == []

    ask(home, "leave", {})
    ask(home, "join", {"invite": real})
    expect(tab.get_by_text("accepts this home")).to_be_visible()
    until(lambda: {"certificate request", "hello", "connection check"} <= {each.kind for each in audit.entries(home)})


@pytest.mark.parametrize("twice", ["click", "tap", "key"])
def test_doing_it_twice_takes_back_one_thing_only(tab, lived_in, twice):
    def double(control):
        control.evaluate("control => control.scrollIntoView({block: 'center'})")
        box = control.bounding_box()
        middle = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
        if twice == "click":
            tab.mouse.dblclick(*middle, delay=50)
        elif twice == "tap":
            tab.touchscreen.tap(*middle)
            tab.touchscreen.tap(*middle)
        else:
            control.focus()
            for _ in range(3):
                tab.keyboard.down("Enter")
            tab.keyboard.up("Enter")
        tab.wait_for_timeout(500)

    def given():
        return {provider: grant.residents for provider, grant in grants(lived_in.home).items()}

    for provider in ("care", "lock"):
        give(lived_in.home, provider, "Ada", "Ben")
    tab.goto(page_url(lived_in.home) + "#privacy")
    care = tab.locator(".grant", has_text="care")
    for name, verb, left in (("Take Ada out", "Take out", {"care": ["Ben"]}), ("Revoke", "Revoke", {})):
        before = given()
        double(button(care, name))
        expect(question(tab)).to_contain_text("takes a new code")
        assert given() == before
        double(button(question(tab), verb))
        expect(tab.locator(".chip")).to_have_count(2 + len(left))
        expect(question(tab)).to_be_hidden()
        assert given() == left | {"lock": ["Ada", "Ben"]}


def test_an_expired_grant_is_called_that_and_is_renewed_and_revoked_with_keys_alone(tab, lived_in):
    give(lived_in.home, "care", "Ada", days_ago=31)
    tab.goto(page_url(lived_in.home))

    def tab_to(words):
        for _ in range(30):
            tab.keyboard.press("Tab")
            if tab.evaluate("document.activeElement.innerText") == words:
                tab.wait_for_timeout(1000)  # the page is drawn anew meanwhile, and must keep the focus
                return tab.keyboard.press("Enter")
        raise AssertionError(f"The Tab key does not reach {words}.")

    tab_to("Privacy")
    expect(tab.locator(".grant .state")).to_have_text("Expired")
    tab_to("Renew")
    tab_to("Renew")
    expect(tab.locator(".grant .state")).to_have_count(0)
    assert grants(lived_in.home)["care"].in_force(time.time())
    tab_to("Revoke")
    tab.keyboard.press("Enter")
    assert list(grants(lived_in.home)) == ["care"]
    tab_to("Revoke")
    expect(tab.get_by_text("No provider may ask anything.")).to_be_visible()


def test_a_grant_that_ends_soon_is_renewed_from_any_tab(tab, lived_in):
    give(lived_in.home, "care", "Ada", days_ago=28)
    give(lived_in.home, "lock", "Ada")
    tab.goto(page_url(lived_in.home))
    expect(notice := tab.locator("main > .notice")).to_have_text(re.compile("The grant of care ends on"))
    press(notice, "Renew")
    press(question(tab), "Renew")
    expect(notice).to_have_count(0)


@pytest.mark.parametrize(("count", "aside", "taken"), [(2, 0, False), (1, 0, False), (1, 100, True)])
def test_a_second_click_does_not_answer_the_question_that_the_first_opened(tab, lived_in, count, aside, taken):
    """Some phones count both taps as first ones. The control is a click that was aimed somewhere else."""
    give(lived_in.home, "care", "Ada")
    tab.goto(page_url(lived_in.home) + "#privacy")
    twice = """(first, [detail, clientX]) => {
        first.dispatchEvent(new MouseEvent("click", {bubbles: true, detail: 1}));
        question.querySelector(".danger").dispatchEvent(new MouseEvent("click", {bubbles: true, detail, clientX}));
        return !question.open;
    }"""
    assert button(tab, "Revoke").evaluate(twice, [count, aside]) == taken


def test_a_home_with_nobody_enrolled_can_grant_occupancy(tab, bare, federation):
    join(bare.home, federation.invite(Role.HOME, "yew"))
    with Provider(federation.join(Role.PROVIDER, "carer"), X25519PrivateKey.generate()) as provider:
        tab.goto(page_url(bare.home) + "#privacy")
        look_up(tab, provider)
    expect(question(tab)).to_contain_text("With no resident enrolled")
    question(tab).get_by_label("Learn when a room is empty").check()
    press(question(tab), "Grant")
    expect(tab.locator(".grant")).to_contain_text("about no resident.")
    assert grants(bare.home)["carer"].allows == ["identify", "occupancy"]
