"""From a plugged-in board to a resident, guided from across the room."""

import pytest
from playwright.sync_api import expect

from hushwave_client.agent.page.address import addresses
from hushwave_client.agent.page.client import ask, page_url
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import residents
from tests.household.browser.staged import SOURCE, staged
from tests.household.browsing import (
    DESKTOP,
    SIDEWAYS,
    UPRIGHT,
    button,
    card,
    go,
    is_plain_and_fits,
    press,
    question,
    verdict,
)
from tests.household.running import ODD, until

pytestmark = pytest.mark.slow

HALL = "Hall <i>é</i> +/#"
LISTENING = """{
    window.tones = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) { window.tones++; start.call(this, when) };
}"""
PLAIN_HTTP = "delete Navigator.prototype.wakeLock"
WHOLLY_ON_SCREEN = """parts => parts.every(part => {
    const box = part.getBoundingClientRect();
    return box.top >= 0 && box.left >= 0 && box.bottom <= innerHeight && box.right <= innerWidth
})"""


def enroll(tab, name):
    tab.get_by_label("Name", exact=True).fill(name)
    tab.get_by_label("Name", exact=True).press("Enter")


def fits_every_screen(tab):
    for size in (SIDEWAYS, DESKTOP, UPRIGHT):
        tab.set_viewport_size(size)
        assert tab.locator("#guide :is(h2, p, button, .count)").evaluate_all(WHOLLY_ON_SCREEN), size
        assert tab.locator("#guide .say").evaluate("say => parseFloat(getComputedStyle(say).fontSize)") >= 32


def test_from_plugging_in_to_a_name(tab, bare):
    tab.add_init_script(LISTENING)
    tab.add_init_script(PLAIN_HTTP)
    tab.goto(page_url(bare.home))
    guide, awake = (
        tab.locator("#guide"),
        "!!guide.querySelector('video').srcObject && !guide.querySelector('video').paused",
    )
    go(tab, "Set up the first room")
    tab.get_by_label("Room", exact=True).fill(HALL)
    expect(tab.get_by_label("Radio", exact=True)).to_have_value(SOURCE)
    press(tab, "Add room")
    expect(tab.get_by_text("Signal is arriving")).to_be_visible()
    enroll(tab, "Nobody")
    expect(tab.get_by_role("alert")).to_contain_text("cannot be a name")

    enroll(tab, ODD)
    expect(guide).to_contain_text("Leave the room")
    fits_every_screen(tab)
    bare.pupil, bare.last_pass = "Ada", 2
    expect(guide).to_contain_text("Pass 3 of 8")
    fits_every_screen(tab)
    assert tab.evaluate("tones") > 0
    assert tab.evaluate(awake)

    tab.reload()
    expect(guide).to_contain_text("Pass 3 of 8")
    bare.last_pass = 8
    expect(guide).to_contain_text(f"{ODD} is enrolled")
    expect(guide).to_contain_text("on another day")
    assert not tab.evaluate(awake)
    is_plain_and_fits(tab)

    tab.reload()
    expect(outcome := card(tab, f"Enrolling {ODD}: done")).to_contain_text(f"{ODD} is enrolled")
    press(outcome, "Test it")
    expect(guide).to_contain_text(f"Welcome back, {ODD}.")
    tab.keyboard.press("Escape")
    until(lambda: tab.wait_for_timeout(50) or ask(bare.home, "guide")["guide"] is None)
    go(tab, "Now")
    expect(verdict(tab)).to_have_text(ODD)
    expect(tab.locator(".room h2")).to_have_text(HALL)
    expect(tab.get_by_role("img", name="The last seconds of signal")).to_be_visible()
    is_plain_and_fits(tab)


def test_the_guide_claims_no_recording_without_a_radio_and_its_outcome_outlasts_a_restart(tab, tmp_path):
    with Home(tmp_path / "home") as home:
        home.change_setting("rooms", "Hall", "source", to=SOURCE)
        with staged(home) as household:
            [(_, port)] = addresses(home)
            tab.goto(page_url(home) + "#setup")
            press(tab, "Record the empty room")
            expect(guide := tab.locator("#guide")).to_contain_text("Leave the room")
            household.plugged = False
            expect(guide).to_contain_text("Nothing is being recorded")
            expect(guide).to_contain_text("gave no signal, so nothing was kept")
        with staged(home, port):
            tab.reload()
            expect(card(tab, "The empty room: not done")).to_contain_text("gave no signal, so nothing was kept")


def test_an_empty_room_that_looks_like_a_resident_is_kept_only_on_insisting(tab, lived_in):
    lived_in.stay("Ada")
    tab.goto(page_url(lived_in.home) + "#setup")
    for action, outcome in (
        ("Record again", "looked like Ada, so nothing was changed"),
        ("It is empty: record anyway", "The empty room is recorded."),
    ):
        press(tab, action)
        expect(tab.locator("#guide")).to_contain_text("Leave the room")
        lived_in.wait(25)
        expect(tab.locator("#guide")).to_contain_text(outcome)
        is_plain_and_fits(tab)


def test_a_resident_is_renamed_undone_and_forgotten_from_the_first_tab(tab, lived_in):
    tab.goto(page_url(lived_in.home))
    press(tab, "Options for Ada")
    press(question(tab), "Rename")
    tab.keyboard.type(ODD)
    tab.keyboard.press("Enter")
    expect(button(tab, f"Options for {ODD}")).to_be_visible()
    is_plain_and_fits(tab)

    press(tab, "Options for Ben")
    press(question(tab), "Undo the last enrollment")
    press(question(tab), "Undo")
    expect(tab.get_by_role("alert")).to_contain_text("is undone")
    assert residents(lived_in.home) == [ODD]

    press(tab, f"Options for {ODD}")
    press(question(tab), "Forget")
    press(question(tab), "Forget")
    expect(question(tab)).to_contain_text("This cannot reach")
    press(question(tab), "Close")
    expect(tab.locator("main")).not_to_contain_text("Zoë")
    assert residents(lived_in.home) == []
