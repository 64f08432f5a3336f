"""What Home Assistant is told."""

import json
import re
from datetime import UTC, datetime

import pytest

from hushwave_client.agent.page.client import agent_status, ask
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_lab.simulator.body import WALK, Body
from hushwave_lab.simulator.radio import SimulatedRadio
from tests.command import hushwave
from tests.home.simulated import ROOM
from tests.household.broker import assistant, connected, retained
from tests.household.running import ODD, SPEED, agent, room_of, sees, stays_empty, until, visit

pytestmark = pytest.mark.slow

DISCOVERY = re.compile(r"homeassistant/(sensor|binary_sensor|event)/[\w-]+/[\w-]+/config", re.ASCII)
OPTIONS = {"name", "unique_id", "device", "origin", "availability", "availability_mode", "state_topic", "qos"}
OPTIONS |= {"value_template", "device_class", "icon", "event_types"}


def counted(home):
    return sum(entry.size for entry in audit.entries(home) if entry.kind != "MQTT connection")


def test_discovery_states_and_strangers(tmp_path, broker):
    with connected(tmp_path, broker) as (home, radio), assistant(broker) as ha, agent(home):
        ha.reads("main", "Occupancy", "OFF")
        ha.reads("main", "Motion", "OFF")
        ha.reads("main", "Resident", "nobody")
        until(lambda: len(ha.entities) >= 9)
        assert set(ha.entities) == {
            *(("main", name) for name in ("Motion", "Occupancy", "Resident", "Unknown person", "Visit")),
            *((who, name) for who in ("Ben", ODD) for name in ("Last room", "Last seen")),
        }
        assert sum(bool(DISCOVERY.fullmatch(topic)) for topic in ha.topics) == 9
        assert len({config["unique_id"] for config in ha.entities.values()}) == 9
        for config in ha.entities.values():
            assert config.keys() <= OPTIONS
            assert config["device"]["identifiers"]
            assert config["origin"]["name"] == "Hushwave"

        stays_empty(home, radio)
        radio.show([Body.of("Ada")])
        ha.reads("main", "Resident", ODD)
        ha.reads("main", "Occupancy", "ON")
        ha.reads(ODD, "Last room", "main")
        assert abs(datetime.now(UTC) - datetime.fromisoformat(ha.state(ODD, "Last seen"))).total_seconds() < 600
        assert ha.state("Ben", "Last room") == "unknown"

        radio.show([Body.of("Dev")])  # the name is lost, and the room was never empty
        ha.reads("main", "Resident", "someone")
        visit(home, radio, "Ben")
        ha.reads("Ben", "Last room", "main")
        assert ha.events() == []
        visit(home, radio, "Dev", "unknown")
        assert until(ha.events) == [{"event_type": ha.entities["main", "Unknown person"]["event_types"][0]}]
        assert not any(topic.endswith(("/event", "/visit")) for topic in retained(broker))
        ha.reads("main", "Resident", "nobody")
        assert ha.state("main", "Occupancy") == "ON"  # the hold
        states = [json.loads(said) for topic, said in ha.log if topic == ha.entities["main", "Motion"]["state_topic"]]
        assert {"stranger", "nobody"} < {state["resident"] for state in states}
        assert "ON" in {state["motion"] for state in states}
        assert re.fullmatch("(OFF)+(ON)+", "".join(state["occupancy"] or "" for state in states))
        listed = [(each["id"], each["name"]) for each in reversed(room_of(home)["visits"])]
        until(lambda: [(event["id"], event["resident"]) for event in ha.visits()] == listed, "an event for each visit")
        assert [name for _, name in listed if name] == [ODD, "Ben"]
        home.change_setting("mqtt", "hold_seconds", to=0)
        ha.reads("main", "Occupancy", "OFF")

        radio.cable.unplug()
        ha.reads("main", "Occupancy", "unavailable")
        assert ha.state("Ben", "Last room") == "main"
        assert all(re.fullmatch(r"[a-z0-9_/]+", topic) for topic, _ in ha.log)
        until(lambda: counted(home) == sum(len(payload) for _, payload in ha.log), "a true count in the audit log")


def test_either_side_may_restart(tmp_path, broker):
    with connected(tmp_path, broker) as (home, radio):
        with agent(home) as process:
            visit(home, radio, "Ben")
            broker.stop()
            until(lambda: "Not connected" in agent_status(home)["mqtt"])
            visit(home, radio, "Ada", ODD)  # verdicts go on
            broker.start()
            with assistant(broker) as ha:
                ha.reads("Ben", "Last room", "main")
                ha.log.clear()
                ha.client.publish("homeassistant/status", "online")
                ha.reads(ODD, "Last room", "main")
                process.kill()
                ha.reads(ODD, "Last room", "unavailable")
        with assistant(broker) as ha:
            with agent(home):
                ha.reads("Ben", "Last room", "main")
            ha.reads("Ben", "Last room", "unavailable")


def test_pause_forgetting_and_switching_off(tmp_path, broker):
    with connected(tmp_path, broker) as (home, radio), assistant(broker) as ha:
        with agent(home):
            visit(home, radio, "Ada", ODD)
            ha.reads(ODD, "Last room", "main")
            theirs = ha.entities[ODD, "Last room"]["state_topic"]
            radio.show([Body.of("Ada")])
            ha.reads("main", "Resident", ODD)
            ask(home, "switch", {"paused": True})
            ha.reads(ODD, "Last room", "unavailable")
            ha.log.clear()
            visit(home, radio, "Dev", "unknown")
            visit(home, radio, "Ben")
            hushwave("forget", ODD, "--home", home.folder)
            until(lambda: len(ha.log) >= 3)
            assert [payload for _, payload in ha.log] == [""] * 3
            assert "O'Neil" not in json.dumps([retained(broker), agent_status(home)])
            assert theirs not in retained(broker)
            ask(home, "switch", {"paused": False})
            until(lambda: "nobody" in str(retained(broker)))
            assert ("/resident/" in str(list(retained(broker))), ha.events(), ha.visits()) == (False, [], [])
            visit(home, radio, "Ben")  # the control: the same visit, after the pause
            until(lambda: "/resident/" in str(list(retained(broker))))
            until(ha.visits)

        assert "Ben" in str(retained(broker))
        hushwave("forget", "Ben", "--home", home.folder)
        with agent(home):
            until(lambda: not re.search("Ben|/resident", str(retained(broker))))
            assert retained(broker)
            ask(home, "set_broker", {"host": ""})
            until(lambda: not retained(broker))
            sees(home, "no_signal")


def test_a_broker_that_was_away_at_disconnecting_is_cleared_when_it_is_back(tmp_path, broker):
    broker.keep_on_disk()
    with connected(tmp_path, broker) as (home, _):
        with agent(home):
            until(lambda: "Ben" in str(retained(broker)))
            broker.stop()
            ask(home, "set_broker", {"host": ""})
            assert "broker at 127.0.0.1 keeps their name" in ask(home, "forget", {"name": "Ben"})["said"]
            assert "still holds" in str(ask(home, "health"))
        broker.start()
        assert "Ben" in str(retained(broker))
        with agent(home):
            until(lambda: not retained(broker))
            until(lambda: "still holds" not in str(ask(home, "health")))


def test_any_receiver_sees_someone_and_losing_one_leaves_the_other(tmp_path, broker):
    with SimulatedRadio(ROOM, SPEED, receivers=2) as radio, Home(tmp_path / "home") as home, assistant(broker) as ha:
        hushwave("room", "set", "Hall", *radio.sources, "--home", home.folder)
        for key, value in (("port", broker.port), ("hold_seconds", 0), ("host", "127.0.0.1")):
            home.change_setting("mqtt", key, to=value)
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
            for cable in radio.cables:
                cable.unplug()
            ha.reads("Hall", "Occupancy", "unavailable")


def test_a_broker_with_tls_must_be_trusted(tmp_path, broker):
    certificate = broker.require_tls()
    env = {"HUSHWAVE_MQTT__HOST": "127.0.0.1", "HUSHWAVE_MQTT__PORT": str(broker.port), "HUSHWAVE_MQTT__TLS": "yes"}
    with Home(tmp_path / "home") as home:
        with agent(home, env=env):
            until(lambda: "CERTIFICATE_VERIFY_FAILED" in agent_status(home)["mqtt"])
            assert "Home Assistant" in [each["check"] for each in ask(home, "health")["findings"] if not each["ok"]]
        with agent(home, env=env | {"SSL_CERT_FILE": str(certificate)}):
            until(lambda: agent_status(home)["mqtt"].startswith("Connected"))
