"""What a broker is told, what is taken from it, and what the household is told of it."""

import json
import re
import shutil
import time
from dataclasses import replace
from datetime import UTC, datetime

import pytest

from hushwave_client.agent.mqtt.inbox import MAX_BYTES, PER_MINUTE
from hushwave_client.agent.page.client import agent_status, ask
from hushwave_client.privacy import audit
from hushwave_client.services import enrolling
from hushwave_client.services.configuring import set_broker
from hushwave_client.services.renaming import rename_resident, rename_room
from hushwave_client.storage.brokers import former_brokers
from hushwave_client.storage.folder import Home
from hushwave_client.storage.recent import arrivals
from hushwave_client.storage.settings_file import SettingsFile
from hushwave_client.storage.visits import labelled_visits
from hushwave_lab.loopback.processes import free_addresses
from hushwave_lab.simulator.body import WALK, Body
from hushwave_lab.simulator.radio import SimulatedRadio
from tests.command import hushwave
from tests.home.simulated import ROOM, enrolled_home
from tests.household.broker import assistant, connect, enroll_odd, retained, suspended
from tests.household.in_process import in_process
from tests.household.running import ODD, SPEED, agent, room_of, stays_empty, until

pytestmark = pytest.mark.slow

DISCOVERY = re.compile(r"homeassistant/(sensor|binary_sensor|event)/[\w-]+/[\w-]+/config", re.ASCII)
OF_A_ROOM = ("Motion", "Occupancy", "Resident", "Best guess", "Unknown person", "Visit")


@pytest.fixture(scope="module")
def enrolled(tmp_path_factory):
    with enrolled_home(tmp_path_factory.mktemp("enrolled") / "home", "Ben") as home:
        enroll_odd(home)
        home.change_setting("rooms", "main", "source", to="serial:/nowhere")
        return home.folder


@pytest.fixture
def home(enrolled, tmp_path, broker):
    with Home(shutil.copytree(enrolled, tmp_path / "home")) as home:
        home.switch(paused=False)
        connect(home, broker)
        yield home


def stands(running, state, cause=""):
    def look():
        found = running.household.broker.now()
        return (found.state, found.cause) == (state, cause) and found

    return until(look, f"the broker as {state} {cause}")


def counted(home):
    return sum(entry.size for entry in audit.entries(home) if entry.kind != "MQTT connection")


def send(ha, message, retain=False):
    topic = until(lambda: ha.entities.get(("Hushwave", "Answer")))["command_topic"]
    ha.client.publish(topic, message if isinstance(message, bytes) else json.dumps(message), retain=retain)


def test_discovery_states_and_strangers(home, broker):
    with assistant(broker) as ha, in_process(home) as running:
        running.show(None, 5)
        for entity, state in (("Occupancy", "OFF"), ("Motion", "OFF"), ("Resident", "nobody")):
            ha.reads("main", entity, state)
        assert ha.state("main", "Best guess") == "No guess"
        assert set(ha.entities) == {
            *(("main", name) for name in OF_A_ROOM),
            *((who, name) for who in ("Ben", ODD) for name in ("Last room", "Last seen")),
        }
        assert sum(bool(DISCOVERY.fullmatch(topic)) for topic in ha.topics) == 10
        assert len({config["unique_id"] for config in ha.entities.values()}) == 10

        running.show("Ada", 8)
        ha.reads("main", "Resident", ODD)
        ha.reads("main", "Occupancy", "ON")
        ha.reads(ODD, "Last room", "main")
        assert abs(datetime.now(UTC) - datetime.fromisoformat(ha.state(ODD, "Last seen"))).total_seconds() < 600
        assert ha.state("Ben", "Last room") == "unknown"
        percent = min(99, round(100 * running.household.monitors["main"].probable[1]))
        ha.reads("main", "Best guess", f"Probably {ODD}, {percent}%")

        running.show("Dev", 14)  # the name is lost, and the room was never empty
        ha.reads("main", "Resident", "someone")
        running.show(None, 10)
        running.visit("Ben")
        ha.reads("Ben", "Last room", "main")
        assert ha.events() == []
        running.show("Dev", 14)
        ha.reads("main", "Resident", "stranger")
        until(lambda: ha.state("main", "Best guess").startswith("Probably"))
        running.show(None, 12)
        assert until(ha.events) == [{"event_type": ha.entities["main", "Unknown person"]["event_types"][0]}]
        ha.reads("main", "Resident", "nobody")
        ha.reads("main", "Best guess", "No guess")
        assert ha.state("main", "Occupancy") == "ON"  # the hold
        states = [json.loads(said) for topic, said in ha.log if topic == ha.entities["main", "Motion"]["state_topic"]]
        assert "ON" in {state["motion"] for state in states}
        assert re.fullmatch("(OFF)+(ON)+", "".join(state["occupancy"] or "" for state in states))
        listed = [(each.id, each.who) for each in reversed(running.household.visits.of("main"))]
        until(lambda: [(event["id"], event["resident"]) for event in ha.visits()] == listed, "an event for each visit")
        assert [name for _, name in listed if name] == [ODD, "Ben"]
        assert not ha.events("question")
        assert not any(topic.endswith(("/event", "/visit")) for topic in retained(broker))
        until(lambda: counted(home) == sum(len(payload) for _, payload in ha.log), "a true count in the audit log")

        home.change_setting("mqtt", "hold_seconds", to=0)
        ha.reads("main", "Occupancy", "OFF")
        running.unplug()
        ha.reads("main", "Occupancy", "unavailable")
        assert ha.state("Ben", "Last room") == "main"
        assert all(re.fullmatch(r"[a-z0-9_/]+", topic) for topic, _ in ha.log)
        will = len("offline")  # which was counted with its connection
        until(lambda: counted(home) + will == sum(len(payload) for _, payload in ha.log), "a true count")


def test_either_side_may_restart(home, broker):
    with in_process(home) as running:
        running.visit("Ben")
        broker.stop()
        stands(running, "failed", "unreachable")
        running.visit("Ada")  # verdicts go on
        broker.start()
        with assistant(broker) as ha:
            ha.reads("Ben", "Last room", "main")
            ha.log.clear()
            ha.client.publish("homeassistant/status", "online")
            ha.reads(ODD, "Last room", "main")
    with assistant(broker) as ha:
        ha.reads("Ben", "Last room", "unavailable")
        with agent(home) as process:
            ha.reads("Ben", "Last room", "main")
            process.kill()
            ha.reads("Ben", "Last room", "unavailable")


def test_pause_forgetting_and_switching_off(home, broker):
    with assistant(broker) as ha:
        with in_process(home) as running:
            running.visit("Ada")
            ha.reads(ODD, "Last room", "main")
            running.show("Ada", 8)
            ha.reads("main", "Resident", ODD)
            assert json.dumps(retained(broker)).count("O'Neil") > 2
            home.switch(paused=True)
            ha.reads(ODD, "Last room", "unavailable")
            ha.log.clear()
            running.show(None, 10)
            running.visit("Dev")
            running.visit("Ben")
            enrolling.forget(home, ODD)
            until(lambda: len(ha.log) >= 3)
            assert [payload for _, payload in ha.log] == [""] * 3
            assert "O'Neil" not in json.dumps(retained(broker))
            home.switch(paused=False)
            until(lambda: "nobody" in str(retained(broker)))
            assert ("/resident/" in str(list(retained(broker))), ha.events(), ha.visits()) == (False, [], [])
            running.visit("Ben")  # the control: the same visit, after the pause
            until(lambda: "/resident/" in str(list(retained(broker))))
            until(ha.visits)

        assert "Ben" in str(retained(broker))
        enrolling.forget(home, "Ben")
        with in_process(home) as running:
            until(lambda: not re.search("Ben|/resident", str(retained(broker))))
            assert retained(broker)
            home.change_setting("mqtt", "host", to="")
            assert running.household.broker.now().state == "off"
            until(lambda: not retained(broker))


def test_a_broker_that_was_away_at_disconnecting_is_cleared_when_it_is_back(home, broker):
    broker.keep_on_disk()
    with agent(home):
        until(lambda: "Ben" in str(retained(broker)))
        broker.stop()
        ask(home, "set_broker", {"host": ""})
        assert "broker at 127.0.0.1 keeps their name" in ask(home, "forget", {"name": "Ben"})["said"]
        assert "still holds" in str(ask(home, "health"))
    broker.start()
    assert "Ben" in str(retained(broker))
    with in_process(home):
        until(lambda: not former_brokers(home))
        assert not retained(broker)


def test_any_receiver_sees_someone_and_losing_one_leaves_the_other(tmp_path, broker):
    with SimulatedRadio(ROOM, SPEED, receivers=2) as radio, Home(tmp_path / "home") as home, assistant(broker) as ha:
        hushwave("room", "set", "Hall", *radio.sources, "--home", home.folder)
        home.change_setting("mqtt", "hold_seconds", to=0)
        connect(home, broker)
        with agent(home):
            for lost, cable in enumerate(radio.cables):
                cable.unplug()
                outs = [place == lost for place in range(2)]
                until(lambda outs=outs: [bool(each["trouble"]) for each in room_of(home)["receivers"]] == outs)
                stays_empty(home, radio)
                ha.reads("Hall", "Occupancy", "OFF")
                radio.show([Body.of("Ada")], WALK)
                ha.reads("Hall", "Occupancy", "ON")
                radio.show([])
                cable.plug()
            assert agent_status(home)["broker"]["state"] == "connected"
            for cable in radio.cables:
                cable.unplug()
            ha.reads("Hall", "Occupancy", "unavailable")


def test_a_rooms_only_resident_is_no_guess_at_a_stranger(home, broker):
    enrolling.forget(home, "Ben")
    with assistant(broker) as ha, in_process(home) as running:
        stands(running, "connected")
        running.visit("Dev")
        until(ha.visits)
        assert {each["text"] for each in ha.events("guess")} == {"No guess"}
        assert hushwave("visits", "--home", home.folder).endswith("not named\n")
        running.show("Ada", 8)
        ha.reads("main", "Best guess", f"Probably {ODD}, 99%")


@pytest.mark.parametrize("lived_in", [False, True])
def test_a_room_keeps_its_entities_all_through_a_rename(tmp_path, broker, monkeypatch, lived_in):
    def slowly(*names):
        rename(*names)
        time.sleep(1.5)  # the settings have the new name, and the store has not yet

    folder, rename = tmp_path / "home", SettingsFile.rename_room
    monkeypatch.setattr(SettingsFile, "rename_room", slowly)
    with enrolled_home(folder, "Ada", takes=1) if lived_in else Home(folder) as home, assistant(broker) as ha:
        hushwave("room", "set", "main", f"serial:{tmp_path}/unplugged", "--home", folder)
        connect(home, broker)
        with agent(home):
            until(lambda: "online" in ha.topics.values())
            before = {topic for topic in ha.topics if topic.endswith("/config")}
            for old, new in (("main", "Hall"), ("Hall", "Porch")):
                rename_room(home, old, new)
                until(lambda new=new: (new, "Visit") in ha.entities)
    said = [(topic, payload) for topic, payload in ha.log if topic.endswith("/config")]
    assert {topic for topic, _ in said} == before
    assert all(payload for _, payload in said)


def test_the_state_is_of_the_broker_that_is_set_now(home, broker, monkeypatch):
    def connections():
        return sum(entry.messages for entry in audit.entries(home) if entry.kind == "MQTT connection")

    with in_process(home) as running:
        stands(running, "connected")
        with suspended(broker.process):
            failures = [stands(running, "failed", "silent")]
        stands(running, "connected")

        broker.require_login("ada", "sesame")
        failures.append(stands(running, "failed", "login"))
        set_broker(home.settings_file, "127.0.0.1", broker.port, "ada", "sesame")
        stands(running, "connected")

        home.change_setting("mqtt", "port", to=int(free_addresses(1)[0].rpartition(":")[2]))
        assert running.household.broker.now().state != "connected"
        failures.append(stands(running, "failed", "unreachable"))
        until(lambda: not former_brokers(home))
        before = connections()
        home.change_setting("mqtt", "hold_seconds", to=1)
        stands(running, "failed", "unreachable")
        assert connections() == before > 0  # an attempt that never left is not in the audit log

        certificate = broker.require_tls()
        home.settings_file.change({("mqtt", "port"): broker.port, ("mqtt", "tls"): True})
        failures.append(stands(running, "failed", "certificate"))
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        stands(running, "connected")
    for found in failures:
        assert found.remedy
        assert re.fullmatch(r"[A-Za-z :,.]+", f"{found.said} {found.remedy}".replace("127.0.0.1", "it"))


@pytest.mark.parametrize("allowed", ["hushwave/#", "homeassistant/#"])
def test_an_account_that_may_not_publish_all_is_never_called_connected(home, broker, allowed, caplog):
    broker.allow_only("read #", f"readwrite {allowed}")
    with caplog.at_level("INFO"), in_process(home) as running:
        stands(running, "failed", "forbidden")
        assert "Connected" not in caplog.text
        broker.allow_only("readwrite #")
        home.change_setting("mqtt", "hold_seconds", to=1)
        stands(running, "connected")
        assert "Connected" in caplog.text


def test_a_question_is_answered_once_and_by_its_visit(home, broker, caplog):
    home.change_setting("mqtt", "learn", to=True)
    with assistant(broker) as ha:
        with in_process(home) as running:
            stands(running, "connected")
            for switch in ("paused", "guest"):
                home.switch(**{switch: True})
                running.visit("Dev")
                home.switch(**{switch: False})
            running.visit("Dev")
            running.visit("Dev")  # too soon after the last
            later, asked = (each.id for each in running.household.visits.of("main")[:2])
            [question] = until(lambda: ha.events("question"))
            if question["id"] == later:  # the two ended within one look
                later, asked = asked, later
            assert (question["id"], question["room"]) == (asked, "main")
            keys = {each["name"]: each["key"] for each in question["residents"]}
            assert keys.keys() == {"Ben", ODD}
            answer = {"type": "answer", "visit": asked, "resident": keys["Ben"]}
        send(ha, answer | {"resident": keys[ODD]}, retain=True)  # an old one, which the broker gives every newcomer
        rename_resident(home, "Ben", "Benjamin")
        with in_process(home) as running:
            stands(running, "connected")
            for switch, reason in (("paused", "sharing is paused"), ("guest", "guest mode is on")):
                home.switch(**{switch: True})
                send(ha, answer)
                until(lambda reason=reason: reason in caplog.text)
                home.switch(**{switch: False})
            assert not labelled_visits(home.store, "main")
            for message in (answer | {"visit": later}, answer, answer | {"resident": None}):
                send(ha, message)
            until(lambda: caplog.text.count("no question about that visit is open") == 2)
    labels = labelled_visits(home.store, "main").values()
    assert [(each.id, each.person, each.labelled_by) for each in labels] == [(asked, "Benjamin", "confirmed")]
    assert len(ha.events("question")) == 1


def test_what_comes_from_the_broker_is_bounded_and_checked(home, broker, caplog):
    lock = {"type": "lock", "resident": "ben", "room": "Main"}
    home.change_setting("mqtt", "learn", to=True)
    with assistant(broker) as ha, in_process(home) as running:
        stands(running, "connected")
        bad = [
            *(b"\xff\xfe", b"[" * MAX_BYTES, b'{"type": "lock", "resident": "\xff"}', "Ben", lock | {"time": 1}),
            *(lock | {"resident": "Secret\nword"}, lock | {"room": "Secret"}, {"type": "answer", "visit": "../"}),
        ]
        for message in (*bad, json.dumps(lock).encode() + b" " * MAX_BYTES):
            send(ha, message)
        until(lambda: caplog.text.count("was ignored") == len(bad) + 1)
        assert ("Secret" in caplog.text, arrivals(home.store)) == (False, [])
        for _ in range(50):
            send(ha, lock)
        until(lambda: caplog.text.count("in a minute") + len(arrivals(home.store)) == 50)
        first = arrivals(home.store)[0]
        assert replace(first, time=0) == type(first)("Ben", 0, "lock", "main")
        assert abs(first.time - time.time()) < 600
        assert (taken := len(arrivals(home.store))) <= PER_MINUTE

        topic = ha.entities["Hushwave", "Answer"]["command_topic"]
        home.change_setting("mqtt", "learn", to=None)
        until(lambda: ("Hushwave", "Answer") not in ha.entities)
        ha.client.publish(topic, json.dumps(lock))
        ha.log.clear()
        ha.client.publish("homeassistant/status", "online")  # the agent reads this after that
        ha.reads("Ben", "Last room", "unknown")
    assert len(arrivals(home.store)) == taken
