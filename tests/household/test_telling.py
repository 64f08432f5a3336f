"""What a home tells the household about its sharing is true."""

import logging
from dataclasses import replace

from hushwave_client.agent.run import _Repeats
from hushwave_client.privacy.grants import Grant
from hushwave_common.certificates import Role
from hushwave_lab.loopback.federation import Federation
from tests.command import call, hushwave
from tests.home.simulated import enrolled_home
from tests.needs import program


def doctor():
    return call(["doctor"], None).stdout


def test_the_overview_and_the_doctor_tell_what_is_shared(tmp_path):
    with enrolled_home(tmp_path / "default-home", "Ada", takes=1):
        assert "to which you grant features" in hushwave("privacy")
        assert "paused" not in doctor()
        hushwave("privacy", "--pause")
        assert "Sharing is paused" in doctor()


def test_the_doctor_tells_a_revoked_home_what_to_do(tmp_path):
    program("redis-server")
    with Federation(tmp_path) as federation:
        hushwave("join", federation.invite(Role.HOME, "elm"))
        assert "accepts this home" in doctor()
        federation.operator.revoke(Role.HOME, "elm")
        federation.wait_for(lambda: "has revoked this home" in doctor(), "the revocation")
        assert "`hushwave leave`, join with a new invite" in doctor()


def test_the_log_ends_on_the_state_of_the_connection():
    repeats, lines = _Repeats(), ["Connected.", "Not connected.", "Not connected."] * 2 + ["Connected."]
    records = [
        logging.makeLogRecord({"name": "link", "msg": line, "recovered": line == "Connected."}) for line in lines
    ]
    logged = [record.msg for record in records if repeats.filter(record)]
    assert logged == ["Connected.", "Not connected."] * 2 + ["Connected."]


def test_a_watch_is_worded_for_its_interval():
    grant = Grant("lock", "", "", "00", "00", ["watch"], [], 10, 1, 0, 30)
    assert "every second," in grant.in_words()[0]
    assert "every 5 seconds," in replace(grant, watch_seconds=5).in_words()[0]


def test_the_household_is_told_how_many_answers_a_watch_really_gives():
    grant = Grant("lock", "", "", "00", "00", ["watch"], [], 1, 10, 0, 30)
    assert "up to 8,640 answers a day" in grant.in_words()[0]
    assert grant.limit_in_words() == "make up to 1 query a day, which does not limit the answers of a watch"
    assert replace(grant, allows=["identify"], per_day=2).limit_in_words() == "make up to 2 queries a day"
