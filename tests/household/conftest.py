import os

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.household.broker import Broker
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


@pytest.fixture
def tab():
    """A phone's browser. A script error, a broken content policy or a request to another origin fails the test."""
    chromium, faults, origins = program("chromium"), [], set()
    expect.set_options(timeout=1000 * PATIENCE)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(viewport={"width": 375, "height": 760})
        page.set_default_timeout(1000 * PATIENCE)
        page.on("pageerror", faults.append)
        page.on("console", lambda said: "Content Security Policy" in said.text and faults.append(said.text))
        page.on("request", lambda request: origins.add(request.url.split("/")[2]))
        yield page
        browser.close()
    assert not faults
    assert len(origins) == 1


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    (broker := Broker(tmp_path)).start()
    yield broker
    broker.stop()
