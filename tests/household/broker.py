"""A real Mosquitto, and Home Assistant's side of it."""

import getpass
import json
import signal
import socket
import subprocess
import threading
from contextlib import contextmanager, suppress

import jinja2
import paho.mqtt.client as paho

from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_files
from hushwave_lab.loopback.processes import free_addresses
from tests.home.simulated import enrollment_files
from tests.household.running import ODD, lived_in, until
from tests.needs import program


@contextmanager
def suspended(process):
    """Its connections stay open, and nothing answers on them."""
    process.send_signal(signal.SIGSTOP)
    try:
        yield
    finally:
        process.send_signal(signal.SIGCONT)


class Broker:
    """It keeps nothing across a restart, unless told to."""

    def __init__(self, folder):
        self.port = int(free_addresses(1)[0].rpartition(":")[2])
        self._settings = folder / "mosquitto.conf"
        self._settings.write_text(f"listener {self.port} 127.0.0.1\nallow_anonymous true\n")

    def require_login(self, user, password):
        passwords = self._settings.with_name("passwords")
        subprocess.run([program("mosquitto_passwd"), "-c", "-b", passwords, user, password], check=True)
        self._restart_with(f"password_file {passwords}")

    def allow_only(self, *rules):
        """Such as "read #". After the first time, connections stay."""
        first = not (listed := self._settings.with_name("rules")).exists()
        listed.write_text("".join(f"topic {rule}\n" for rule in rules))
        if first:
            self._restart_with(f"allow_anonymous true\nacl_file {listed}")
        else:
            self.process.send_signal(signal.SIGHUP)

    def keep_on_disk(self):
        self._restart_with(f"allow_anonymous true\npersistence true\npersistence_location {self._settings.parent}/")

    def require_tls(self):
        """Gives its self-signed certificate."""
        certificate, key = self._settings.with_name("broker.pem"), self._settings.with_name("broker.key")
        words = "req -x509 -newkey ed25519 -nodes -subj /CN=broker -addext subjectAltName=IP:127.0.0.1"
        subprocess.run([program("openssl"), *words.split(), "-out", certificate, "-keyout", key], check=True)
        self._restart_with(f"allow_anonymous true\ncertfile {certificate}\nkeyfile {key}")
        return certificate

    def _restart_with(self, lines):
        own_user = f"user {getpass.getuser()}"  # root would otherwise become a user who cannot read the files
        self._settings.write_text(f"listener {self.port} 127.0.0.1\n{lines}\n{own_user}\n")
        self.stop()
        self.start()

    def start(self):
        self.process = subprocess.Popen([program("mosquitto"), "-c", self._settings], stderr=subprocess.DEVNULL)
        until(self._listens, "the broker")

    def stop(self):
        self.process.terminate()
        self.process.wait()

    def _listens(self):
        with suppress(ConnectionRefusedError), socket.create_connection(("127.0.0.1", self.port)):
            return True


class Assistant:
    """Reads entities as Home Assistant does: from discovery to availability, state topic and template."""

    def __init__(self):
        self.client, self.log = paho.Client(paho.CallbackAPIVersion.VERSION2), []
        self.client.on_message = lambda _client, _data, said: self.log.append(
            (said.topic, str(said.payload, "latin-1"))
        )

    @property
    def topics(self):
        return {topic: payload for topic, payload in dict(self.log.copy()).items() if payload}

    @property
    def entities(self):
        found = (json.loads(payload) for topic, payload in self.topics.items() if topic.endswith("/config"))
        return {(config["device"]["name"], config["name"]): config for config in found}

    def state(self, *entity):
        config, topics = self.entities.get(entity), self.topics
        if not config or any(topics.get(each["topic"]) != "online" for each in config["availability"]):
            return "unavailable"
        if config["state_topic"] not in topics:
            return "unknown"
        return jinja2.Template(config["value_template"]).render(value_json=json.loads(topics[config["state_topic"]]))

    def reads(self, device, name, expected):
        until(lambda: self.state(device, name) == expected, f"{name} of {device} as {expected}")

    def events(self, leaf="event"):
        return [json.loads(payload) for topic, payload in self.log.copy() if topic.endswith(f"/{leaf}")]

    def visits(self):
        return self.events("visit")


@contextmanager
def assistant(broker):
    """On entry it has all that the broker retains."""
    found, caught_up = Assistant(), threading.Event()
    found.client.message_callback_add("marker", lambda *_: caught_up.set())
    found.client.connect("127.0.0.1", broker.port)
    found.client.subscribe("#")
    found.client.publish("marker")
    found.client.loop_start()
    try:
        until(caught_up.is_set)
        yield found
    finally:
        found.client.disconnect()
        found.client.loop_stop()


def retained(broker):
    with assistant(broker) as newcomer:
        return newcomer.topics


def enroll_odd(home):
    """Ada, under a name that is hard on topics and templates."""
    enrolling.enroll(home, ODD, describe_files(home, "main", enrollment_files(home.folder.parent, "Ada", 3)))


def connect(home, broker):
    home.settings_file.change({("mqtt", "host"): "127.0.0.1", ("mqtt", "port"): broker.port})


@contextmanager
def connected(folder, broker):
    with lived_in(folder / "home", "Ben") as (home, radio):
        enroll_odd(home)
        connect(home, broker)
        yield home, radio
