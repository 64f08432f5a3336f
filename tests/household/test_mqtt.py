"""What Home Assistant is told."""

import json
import re
from datetime import UTC, datetime

from hushwave_client.agent.page.client import agent_status, ask
from hushwave_client.privacy import audit
from hushwave_client.storage.folder import Home
from hushwave_lab.simulator.body import Body
from tests.command import hushwave
from tests.household.broker import assistant, connected, retained
from tests.household.running import ODD, agent, room_of, sees, stays_empty, until, visit

DISCOVERY = re.compile(r"homeassistant/(sensor|binary_sensor|event)/[\w-]+/[\w-]+/config", re.ASCII)
OPTIONS = {"name", "unique_id", "device", "origin", "availability", "availability_mode", "state_topic", "qos"}
OPTIONS |= {"value_template", "device_class", "icon", "event_types"}


def counted(home):
    return sum(entry.size for entry in audit.entries(home) if entry.kind != "MQTT connection")


def test_discovery_states_and_strangers(tmp_path, broker):
    with connected(tmp_path, broker) as (home, radio), assistant(broker) as ha, agent(home):
        ha.reads("main", "Occupancy", "OFF")
        ha.reads("main", "Resident", "unknown")
        until(lambda: len(ha.entities) >= 7)
        assert set(ha.entities) == {
            *(("main", name) for name in ("Occupancy", "Resident", "Unknown person")),
            *((who, name) for who in ("Ben", ODD) for name in ("Last room", "Last seen")),
        }
        assert sum(bool(DISCOVERY.fullmatch(topic)) for topic in ha.topics) == 7
        assert len({config["unique_id"] for config in ha.entities.values()}) == 7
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
        until(lambda: room_of(home)["unnamed_seconds"] > 15)
        visit(home, radio, "Ben")
        ha.reads("Ben", "Last room", "main")
        assert ha.events() == []
        visit(home, radio, "Dev", "unknown")
        assert until(ha.events) == [{"event_type": ha.entities["main", "Unknown person"]["event_types"][0]}]
        assert not any(topic.endswith("/event") for topic in retained(broker))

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
            until(lambda: "/resident/" in str(list(retained(broker))))
            assert ha.events() == []

        assert "Ben" in str(retained(broker))
        hushwave("forget", "Ben", "--home", home.folder)
        with agent(home):
            until(lambda: not re.search("Ben|/resident", str(retained(broker))))
            assert retained(broker)
            ask(home, "set_broker", {"host": ""})
            until(lambda: not retained(broker))
            sees(home, "no_signal")


def test_a_broker_with_tls_must_be_trusted(tmp_path, broker):
    certificate = broker.require_tls()
    env = {"HUSHWAVE_MQTT__HOST": "127.0.0.1", "HUSHWAVE_MQTT__PORT": str(broker.port), "HUSHWAVE_MQTT__TLS": "yes"}
    with Home(tmp_path / "home") as home:
        with agent(home, env=env):
            until(lambda: "CERTIFICATE_VERIFY_FAILED" in agent_status(home)["mqtt"])
            assert "Home Assistant" in [each["check"] for each in ask(home, "health")["findings"] if not each["ok"]]
        with agent(home, env=env | {"SSL_CERT_FILE": str(certificate)}):
            until(lambda: agent_status(home)["mqtt"].startswith("Connected"))
