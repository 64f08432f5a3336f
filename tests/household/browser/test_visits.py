"""Names and guesses, labelling visits, and the scorecard."""

import re
import time

import pytest
from playwright.sync_api import expect

from hushwave_client.agent.page.address import addresses
from hushwave_client.agent.page.client import page_url
from hushwave_client.recognition.scorecard import DAY
from hushwave_client.services.describing import describe_files
from hushwave_client.storage.people import matches
from tests.home.simulated import enrolled_home, recording, visited
from tests.household.browser.staged import staged
from tests.household.browsing import card, go, is_plain_and_fits, press, question, verdict
from tests.household.supervisor import ADDRESS, TOKEN, supervisor

pytestmark = pytest.mark.slow


def label(tab, row, answer):
    row.get_by_role("button").press("Enter")
    press(question(tab), answer)


def test_a_guess_stands_apart_from_a_name(tab, lived_in):
    tab.goto(page_url(lived_in.home))
    lived_in.stay("Dev")
    expect(verdict(tab)).to_have_text("Someone unknown")
    expect(tab.locator(".guess strong")).to_have_text(re.compile(r"(Probably|Perhaps) (Ada|Ben), \d\d?%"))
    lived_in.leave()
    lived_in.wait(12)
    expect(verdict(tab)).to_have_text("Nobody")
    expect(tab.locator(".guess")).to_have_count(0)
    lived_in.stay("Ada")
    expect(verdict(tab)).to_have_text("Ada")
    expect(tab.locator(".guess")).to_have_count(0)
    label(tab, tab.locator(".visits li").first, "Not a resident")
    expect(verdict(tab)).to_contain_text("Someone")


def test_labels_are_given_changed_and_removed_and_the_scorecard_counts_them(tab, lived_in):
    def figures(*counts):
        expect(scorecard.locator(".figures strong")).to_have_text(list(map(str, counts)))

    lived_in.visit("Ada")
    lived_in.visit("Dev")
    tab.goto(page_url(lived_in.home) + "#visits")
    scorecard, rows = card(tab, "Names in main"), card(tab, "Visits").get_by_role("listitem")
    expect(scorecard).to_contain_text("Too few visits")
    expect(scorecard).to_contain_text("What to try")
    expect(rows.locator("strong")).to_have_text(["Someone", "Ada"])

    label(tab, rows.nth(1), "Ada")
    figures(1, 0, 0)
    label(tab, rows.nth(1), "Ben")
    figures(0, 1, 0)
    expect(rows.nth(1)).to_contain_text("Confirmed, the home said Ada")
    press(tab, "Labelled")
    expect(rows.locator("strong")).to_have_text(["Ben"])
    press(tab, "All")
    expect(rows).to_have_count(2)
    label(tab, rows.first, "Not a resident")
    expect(scorecard).to_contain_text("Of 1 visit by other people, none got a resident's name.")
    is_plain_and_fits(tab)

    label(tab, rows.nth(1), "Remove the visit")
    press(question(tab), "Remove")
    expect(rows.locator("strong")).to_have_text(["Not a resident"])
    figures()


def test_the_scorecard_says_when_names_get_worse_and_what_to_try(tab, tmp_path):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=3) as home:
        [usual] = describe_files(home, "main", [recording(tmp_path, "Ada", take=9, seconds=6)]).recordings
        for number in range(10):
            visited(home, usual.windows, "Ada", when=time.time() - 10 * DAY + number)
        for number in range(10):
            [odd] = describe_files(home, "main", [recording(tmp_path, f"Guest {number}")]).recordings
            visited(home, odd.windows, "Ada", "arrival", when=time.time() - 600 + number)
        with staged(home):
            tab.goto(page_url(home) + "#visits")
            expect(scorecard := card(tab, "Names in main")).to_contain_text("Of 20 labelled visits in 28 days")
            expect(scorecard).to_contain_text("The last week was worse")
            expect(scorecard.locator(".tip")).to_contain_text("Add passes on another day")
            expect(row := tab.locator("ul.visits li").first).to_contain_text("Ada's phone came home then")
            expect(row.locator("strong")).to_have_text("Someone")
            is_plain_and_fits(tab)


def test_residents_are_matched_to_home_assistants_people(tab, lived_in):
    with supervisor() as mock:
        tab.goto(page_url(lived_in.home) + "#setup")
        arrivals = card(tab, "Learn from arrivals")
        arrivals.get_by_text("Connect Home Assistant").press("Enter")
        arrivals.get_by_label("Address").fill(mock.url)
        arrivals.get_by_label("Token").fill(TOKEN)
        press(arrivals, "Save")
        press(ada := arrivals.get_by_role("listitem").filter(has_text="Ada"), "Match")
        press(question(tab), "Ada L.")
        expect(ada).to_contain_text("Matched")
        assert matches(lived_in.home.store) == {"Ada": "ada"}
    expect(arrivals.locator(".state")).to_have_text("Not connected")
    is_plain_and_fits(tab)
    press(ada, "Change")
    press(question(tab), "Nobody")
    expect(ada).to_contain_text("Not matched")


@pytest.mark.parametrize("source", [ADDRESS, "127.0.0.3"])
def test_behind_ingress_and_only_its_address(tab, lived_in, source):
    home = lived_in.home
    with supervisor(source) as mock:
        home.change_setting("page", "ingress", to=ADDRESS)
        home.change_setting("home_assistant", "url", to=f"{mock.url}core")
        home.change_setting("home_assistant", "token", to=TOKEN)
        mock.page_port = addresses(home)[0][1]
        tab.goto(mock.url)
        frame = tab.frame_locator("iframe")
        if source != ADDRESS:
            expect(frame.locator("body")).to_contain_text("lacks the page's token")
            return
        lived_in.stay("Ada")
        expect(verdict(frame)).to_have_text("Ada")
        label(frame, row := frame.locator(".visits li").first, "Ada")
        expect(row).to_contain_text("Confirmed")
        go(frame, "Visits")
        expect(frame.locator(".figures .named strong")).to_have_text("1")
