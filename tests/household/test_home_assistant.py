"""The add-on's agent against a real Home Assistant and Mosquitto. The Supervisor is a mock, and the radio simulated."""

import json
import os
import re
import sys
import time
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest

from hushwave_client.agent.home_assistant.people import match_person
from hushwave_client.agent.page.address import addresses
from hushwave_client.agent.page.client import agent_status, ask
from hushwave_client.privacy import audit
from hushwave_client.services.arrivals import settle_arrivals
from hushwave_client.services.configuring import set_home_assistant
from hushwave_client.services.visits import list_visits
from hushwave_client.storage.people import keep_person_ids, matches, person_ids
from hushwave_client.storage.recent import arrivals, clear_recent
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import Body
from tests.home.simulated import enrolled_home
from tests.household.broker import Broker, enroll_odd, suspended
from tests.household.home_assistant import GARDEN, HOME, ROAD, WORK, Phone, SupervisorOf, home_assistant
from tests.household.in_process import in_process
from tests.household.running import ODD, agent, lived_in, stays_empty, until, visit
from tests.household.supervisor import PREFIX, supervisor
from tests.household.test_gate import JSON, fetch
from tests.needs import ROOT

pytestmark = pytest.mark.slow

START = ROOT / "deploy/home-assistant/hushwave/start.py"
MISSING_SPEEDUPS = "libturbojpeg|zlib_ng"


@pytest.fixture(scope="module")
def house(tmp_path_factory):
    folder = tmp_path_factory.mktemp("house")
    (options := folder / "options.json").write_text('{"announce": true}')
    (broker := Broker(folder)).start()
    try:
        with (
            home_assistant(tmp_path_factory.mktemp("core"), broker) as ha,
            supervisor(kind=partial(SupervisorOf, ha, broker)) as mock,
            lived_in(folder / "home", "Ben") as (home, radio),
        ):
            enroll_odd(home)
            home.change_setting("home_assistant", "absence_minutes", to=0)
            phone = Phone(ha, "Pocket")
            phone.go_to(HOME)
            ha.call("person/create", name="Ben", device_trackers=["device_tracker.pocket"])
            ha.call("person/create", name="Lodger")
            path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
            env = mock.environment | {"SUPERVISOR_TOKEN": mock.environment["HUSHWAVE_HOME_ASSISTANT__TOKEN"]}
            with agent(home, [sys.executable, START, options, mock.url.rstrip("/")], env | {"PATH": path}):
                mock.page_port = addresses(home)[0][1]
                excused = [MISSING_SPEEDUPS]
                yield SimpleNamespace(ha=ha, phone=phone, home=home, radio=radio, supervisor=mock, excused=excused)
            used = set((ha.folder / "addresses").read_text().splitlines())
            assert f"127.0.0.1 {broker.port}" in used
            assert {each.split()[0] for each in used} <= {"127.0.0.1", "::1"}
            complaints = re.findall("^(?:ERROR|WARNING):.*", (ha.folder / "log").read_text(), re.MULTILINE)
            assert [each for each in complaints if not re.search("|".join(excused), each)] == []
    finally:
        broker.stop()


@pytest.fixture(autouse=True)
def afresh(house):
    stays_empty(house.home, house.radio)
    clear_recent(house.home.store)
    keep_person_ids(house.home.store, {})
    ask(house.home, "switch", {"paused": False})


def label_of(home, visit_id):
    found = next((each for each in list_visits(home, "main", time.time()) if each.id == visit_id), None)
    return found and (found.person, found.labelled_by)


def learning(house):
    ask(house.home, "learn_from_broker", {"on": True})
    ask(house.home, "install_blueprints", {})
    until(lambda: agent_status(house.home)["broker"]["state"] == "connected")
    until(lambda: house.ha.states().get("notify.hushwave_answer", {}).get("state", "unavailable") != "unavailable")


def test_entities(house):
    ha = house.ha
    ha.reads("sensor.main_resident", "nobody")
    ha.reads("sensor.main_best_guess", "No guess")
    ha.reads("binary_sensor.main_motion", "off")
    house.radio.show([Body.of("Ada")])
    ha.reads("sensor.main_resident", ODD)
    ha.reads("binary_sensor.main_occupancy", "on")
    guess = until(lambda: (found := ha.states()["sensor.main_best_guess"])["attributes"]["resident"] == ODD and found)
    assert guess["state"] == f"Probably {ODD}, {guess['attributes']['percent']}%"
    stays_empty(house.home, house.radio)
    until(lambda: ha.states()["event.main_visit"]["attributes"].get("resident") == ODD)


def test_a_persons_arrival_labels_the_visit_that_fits(house):
    ha, home, phone, mock = house.ha, house.home, house.phone, house.supervisor
    people = [{"id": "ben", "name": "Ben", "tracked": True}, {"id": "lodger", "name": "Lodger", "tracked": False}]
    assert ask(home, "list_people", {}) == {"people": people, "matches": {}}
    ask(home, "match_person", {"name": "Ben", "person": "ben"})
    for person, refusal in (("ben", "matched to Ben"), ("{{ 1 }}", "no such person")):
        with pytest.raises(HushwaveError, match=refusal):
            ask(home, "match_person", {"name": ODD, "person": person})
    until(lambda: agent_status(home)["home_assistant"]["state"] == "connected")

    phone.go_to(WORK)
    assert ha.reads("person.ben", "Work")["attributes"]["latitude"] == WORK[0]
    until(lambda: '"away"' in mock.received[-1])
    assert not arrivals(home.store)  # he was at home when the agent first looked
    phone.go_to(GARDEN)
    ha.reads("person.ben", "Garden")
    assert [(each.person, each.source) for each in until(lambda: arrivals(home.store))] == [("Ben", "arrival")]
    came = visit(home, house.radio, "Ben")["id"]
    assert until(lambda: label_of(home, came))[1] != "arrival"
    settle_arrivals(home, time.time() + 3600)
    assert label_of(home, came) == ("Ben", "arrival")

    assert not re.search(r"Work|Garden|latitude|5[12]\.\d{6}", str(mock.received))
    logged = [each for each in audit.totals(audit.entries(home)) if each.kind == "Home Assistant request"]
    assert [(each.messages, each.size) for each in logged] == [(len(mock.sent), len("".join(mock.sent)))]


def test_one_tap_on_a_phone_labels_the_visit(house):
    ha, home, phone = house.ha, house.home, house.phone
    learning(house)
    ha.automate("ask", "ask", phone=ha.device("Pocket"))
    came = visit(home, house.radio, "Dev", "unknown")["id"]
    [notification] = until(lambda: phone.notifications)
    assert re.fullmatch(r"Someone was in main at \d\d:\d\d\.", notification["message"])
    buttons = {each["title"]: each["action"] for each in notification["data"]["actions"]}
    assert buttons.keys() == {"Ben", ODD, "A guest"}
    assert ha.states()["event.main_unknown_person"]["attributes"]["event_type"] == "unknown_person"

    ask(home, "switch", {"paused": True})
    ha.reads("event.hushwave_question", "unavailable")
    ask(home, "switch", {"paused": False})
    ha.reads("sensor.main_resident", "nobody")
    phone.tap("ANOTHER_AUTOMATIONS_BUTTON")
    phone.tap(buttons[ODD])
    until(lambda: label_of(home, came) == (ODD, "confirmed"))
    assert len(phone.notifications) == 1  # becoming available again asked nothing


def test_a_locks_word_is_passed_on(house):
    ha, home = house.ha, house.home
    learning(house)
    room, tag = ha.device("main"), {"trigger": "event", "event_type": "tag"}
    ha.automate("code", "lock", resident=ha.device(ODD), room=room, lock="lock.door", changed_by="Slot 2")
    ha.automate("tag", "lock", resident=ha.device("Ben"), room=room, other_triggers=[tag])
    others = [("locked", "Slot 1"), ("unlocked", "Slot 1"), ("unavailable", None), ("unlocked", "Slot 2")]
    for state, by in (*others, ("locked", "Slot 2"), ("unlocked", "slot 2")):
        ha.rest("states/lock.door", {"state": state, "attributes": {"changed_by": by}})
    until(lambda: arrivals(home.store))
    ha.rest("events/tag", {})
    until(lambda: arrivals(home.store)[-1].person == "Ben")
    told = [(each.person, each.source, each.room) for each in arrivals(home.store)]
    assert told == [(ODD, "lock", "main"), ("Ben", "lock", "main")]


def test_only_its_administrators_change_things(house):
    mock, ids = house.supervisor, {each["name"]: each["id"] for each in house.ha.call("config/auth/list")}
    for account, status in (("system-admin", 200), ("system-read-only", 403)):
        mock.signed_in = ids[account]
        assert fetch(f"{mock.url}{PREFIX[1:]}api/switch", json.dumps({"guest": False}), JSON)[0] == status


def test_a_home_without_the_add_on_needs_only_a_read_only_token(house, tmp_path):
    ha, phone = house.ha, house.phone
    phone.go_to(ROAD)
    with enrolled_home(tmp_path / "home", "Ben", "Ada", takes=1) as home, in_process(home) as running:
        household, page = running.household, f"{ha.url.removeprefix('http://')}/lovelace/0"
        set_home_assistant(home.settings_file, page, ha.tokens["system-read-only"])
        assert household.home_assistant.now().state == "off"
        running.do(match_person(home, "Ben", "ben"))
        running.do(match_person(home, "Ada", "lodger"))
        assert "where 1 of" in until(lambda: household.home_assistant.now().remedy)
        until(lambda: household.away == {"Ben"})  # a person without a phone is not away
        phone.go_to(HOME)
        until(lambda: not household.away)
        assert not arrivals(home.store)  # so short an absence may be a phone that dozed
        phone.go_to(ROAD)
        until(lambda: household.away)
        with suspended(ha.process):
            until(lambda: household.home_assistant.now().state == "failed")
            assert not household.away
        until(lambda: household.away)
        house.excused.append("invalid authentication")
        set_home_assistant(home.settings_file, page, "a wrong token")
        assert household.home_assistant.now().state != "connected"
        until(lambda: household.home_assistant.now().cause == "login")
        assert not household.away


def test_pause_and_forget(house):
    ha, home = house.ha, house.home
    ask(home, "match_person", {"name": "Ben", "person": "ben"})
    visit(home, house.radio, "Ben")
    ha.reads("sensor.ben_last_room", "main")
    ours = [entity for entity in ha.states() if re.match(r"(binary_sensor|sensor|event|notify)\.(?!pocket)", entity)]
    assert len(ours) >= 10
    ask(home, "switch", {"paused": True})
    for entity in ours:
        ha.reads(entity, "unavailable")
    assert (matches(home.store), bool(ha.device("Ben"))) == ({"Ben": "ben"}, True)
    ask(home, "forget", {"name": "Ben"})
    until(lambda: not ha.device("Ben"))
    ask(home, "switch", {"paused": False})
    ha.reads("sensor.main_resident", "nobody")
    assert not [entity for entity in ha.states() if entity.startswith("sensor.ben")]
    assert (person_ids(home.store), agent_status(home)["home_assistant"]["state"]) == ({}, "off")
