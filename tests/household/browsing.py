"""A browser, and what every test in one demands of the page."""

import re
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

from tests.household.running import PATIENCE
from tests.needs import program

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
UPRIGHT, SIDEWAYS, DESKTOP = ({"width": w, "height": h} for w, h in ((360, 640), (640, 320), (1200, 800)))
TECHNICAL = re.compile(
    r"`|Errno|\[code:|\bhushwave [a-z]|\b[A-Z]{4,}_[A-Z]|UNAVAILABLE|ipv[46]:|undefined|NaN|\bnull\b"
)


@contextmanager
def launched():
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        yield (browser := playwright.chromium.launch(executable_path=program("chromium"), args=QUIET))
        browser.close()


@contextmanager
def opened(browser):
    """A small phone. A script error, a broken content policy or a request to another origin fails the test."""
    faults, origins = [], set()
    page = browser.new_page(viewport=UPRIGHT, has_touch=True)
    page.set_default_timeout(1000 * PATIENCE)
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
    page.on("request", lambda request: origins.add(request.url.split("/")[2]))
    yield page
    page.close()
    assert not faults
    assert len(origins) == 1


def button(place, name):
    """By the start of its name."""
    return place.get_by_role("button", name=re.compile(f"^{re.escape(name)}".replace("/", r"\/"))).first


def press(place, name):
    """By keyboard, which is never taken for the second half of a double click."""
    button(place, name).press("Enter")


def go(tab, name):
    tab.get_by_role("link", name=name, exact=True).press("Enter")


def question(tab):
    return tab.locator("#question")


def card(tab, title):
    return tab.get_by_role("region", name=title, exact=True)


def verdict(tab):
    return tab.locator(".verdict strong")


def seen_text(tab):
    return tab.locator("body").inner_text()


def is_plain_and_fits(tab):
    """No name has become markup, no technical text shows, and nothing needs scrolling sideways."""
    assert tab.locator("b, i").count() == 0
    assert not TECHNICAL.search(seen_text(tab))
    wide = "[document.documentElement, ...document.querySelectorAll('dialog')].some(x => x.scrollWidth > x.clientWidth)"
    assert not tab.evaluate(wide)
