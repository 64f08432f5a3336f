"""A copy of the folder that is put back, as Home Assistant's own backups are, undoes nothing in silence."""

import json
import os
import shutil
import subprocess
import time

import pytest
from playwright.sync_api import expect

from hushwave.v1.home_pb2 import Welcome
from hushwave_client.agent.link import notice_restore
from hushwave_client.agent.page.client import page_url
from hushwave_client.privacy.grants import Grant, approve, grants, held_grants, revoke
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.privacy.receipts import Receipts
from hushwave_client.services import enrolling
from hushwave_client.storage.folder import Home
from hushwave_client.storage.page_token import replace_token, token
from hushwave_client.storage.restore_guard import RestoreGuard
from hushwave_common.errors import HushwaveError
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home
from tests.household.running import agent, until

WITHDRAWALS = {
    "revoke": lambda home: revoke(home, "lock"),
    "narrow": lambda home: grant(home, "lock", "Ada"),
    "forget": lambda home: enrolling.forget(home, "Ben"),
    "pause": lambda home: home.switch(paused=True),
    "new token": replace_token,
}


def grant(home, provider, *names):
    approve(home, Grant(provider, "", "", "00", "00", ["identify"], names, 10, 5, time.time(), 30))


def put_back(folder, withdrawal, whole):
    """Either the whole folder, or only the file that has changed, as rsync would."""
    copy = shutil.copytree(folder, folder.with_name("copy"))
    with Home(folder) as home:
        withdrawal(home)
        assert not home.switches().restored
    if whole:
        shutil.rmtree(folder)
        shutil.copytree(copy, folder)
    else:
        shutil.copy(copy / "home.db", folder)
    return Home(folder)


@pytest.fixture
def folder(tmp_path, monkeypatch):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=1) as home:
        for provider in ("lock", "care"):
            grant(home, provider, "Ada", "Ben")
    monkeypatch.setenv("HUSHWAVE_HOME", str(home.folder))
    return home.folder


@pytest.mark.parametrize(("withdrawal", "whole"), [("revoke", True), *((each, False) for each in WITHDRAWALS)])
def test_a_restored_home_is_paused_and_its_grants_and_links_count_no_more(folder, withdrawal, whole):
    with Home(folder) as home:
        earlier = token(home)
    with put_back(folder, WITHDRAWALS[withdrawal], whole) as home:
        assert (grants(home), list(held_grants(home)), home.switches().paused) == ({}, ["lock", "care"], True)
        assert token(home) != earlier


@pytest.mark.parametrize("chore", ["chmod -R u+rw .", f"chown -R {os.getuid()} .", "cp -alf . ../links", "touch *"])
def test_a_chore_that_puts_nothing_back_is_no_restore(folder, chore, caplog):
    [stamp] = folder.glob("stamp-*")
    made = stamp.stat().st_ctime_ns
    until(lambda: subprocess.run(chore, shell=True, cwd=folder, check=True) and stamp.stat().st_ctime_ns != made)
    with Home(folder) as home:
        assert (list(grants(home)), home.switches().paused, read_ledger(home).restored) == (
            ["lock", "care"],
            False,
            False,
        )
    assert not caplog.records


def test_a_rollback_is_logged_once_and_noticed_even_if_its_stamp_was_kept_by_a_link(folder, caplog):
    [stamp] = folder.glob("stamp-*")
    (link := folder.with_name("link")).hardlink_to(stamp)
    with put_back(folder, WITHDRAWALS["revoke"], whole=False) as home:
        stamp.hardlink_to(link)
        assert (grants(home), home.switches().restored) == ({}, True)
    assert ["put back from a copy" in message for message in caplog.messages] == [True]


def test_control_without_the_stamp_only_the_coordinator_can_tell(folder, monkeypatch):
    monkeypatch.setattr(RestoreGuard, "_fits", lambda *_: True)
    with put_back(folder, WITHDRAWALS["revoke"], whole=True) as home:
        assert (list(grants(home)), home.switches().paused) == (["lock", "care"], False)
        receipts = Receipts(bytes(32))
        notice_restore(home, Welcome(last_update_serial=1, update_receipt=receipts.make("update", 1)), receipts)
        assert (grants(home), home.switches().paused) == ({}, False)


@pytest.mark.slow
def test_the_household_looks_it_over_with_commands(folder):
    with put_back(folder, WITHDRAWALS["revoke"], whole=True) as home:
        hushwave("privacy", "--guests")
        assert "grants are on hold" in " ".join(hushwave("privacy").split())
        hushwave("forget", "Ben")
        hushwave("privacy", "--resume")
        assert (grants(home), home.switches().paused) == ({}, False)
        assert "hushwave grants --keep lock" in hushwave("grants", "--keep", "care")
        hushwave("revoke", "lock")
        assert "no grant on hold" in refusal("grants", "--keep", "lock")
    [kept] = json.loads(hushwave("grants", "--json"))
    assert (kept["provider"], kept["residents"], kept["held"]) == ("care", ["Ada"], False)
    assert len(list(folder.glob("stamp-*"))) == 1


@pytest.mark.slow
def test_the_household_looks_it_over_on_the_page(folder, tab):
    with put_back(folder, WITHDRAWALS["revoke"], whole=True) as home, agent(home):
        tab.goto(page_url(home) + "#privacy")
        expect(notice := tab.get_by_role("status").filter(has_text="restored or copied")).to_be_visible()
        tab.locator("li.grant", has_text="care").get_by_role("button", name="Keep").click()
        expect(tab.get_by_role("button", name="Keep")).to_have_count(1)
        tab.get_by_role("switch", name="Pause sharing").press("Space")
        expect(notice).to_have_count(0)
        assert (list(grants(home)), home.switches().paused) == (["care"], False)


def test_a_change_that_is_rolled_back_is_no_restore(folder):
    def give_up(home):
        with home.store.transaction():
            revoke(home, "lock")
            revoke(home, "care")
            revoke(home, "nobody")

    with Home(folder) as home:
        with pytest.raises(HushwaveError):
            give_up(home)
        assert (list(grants(home)), home.switches().restored) == (["lock", "care"], False)
