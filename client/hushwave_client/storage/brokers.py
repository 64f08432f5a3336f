"""The MQTT brokers that retain something of this home, so that none is left holding names."""

import msgspec

from hushwave_client.storage.folder import Home
from hushwave_client.storage.settings import MqttSettings
from hushwave_client.storage.store import Store


def place_of(broker: MqttSettings) -> str:
    return f"{broker.host} {broker.port} {broker.discovery_prefix}"


def brokers(store: Store) -> dict[str, MqttSettings]:
    """By place, each with the login that it last took."""

    def parse(records: list[bytes]) -> dict[str, MqttSettings]:
        return {place_of(each): each for each in map(msgspec.json.Decoder(MqttSettings).decode, records)}

    return store.cached("broker", parse)


def former_brokers(home: Home) -> list[MqttSettings]:
    return [
        each
        for place, each in brokers(home.store).items()
        if place != place_of(home.settings_file.last_readable().mqtt)
    ]


def note_broker(store: Store, broker: MqttSettings) -> None:
    if brokers(store).get(place_of(broker)) != broker:
        store.put("broker", place_of(broker), msgspec.json.encode(broker))


def note_cleared(store: Store, broker: MqttSettings) -> None:
    store.delete("broker", place_of(broker))
    store.shred()


def reminders(store: Store) -> list[str]:
    """For whoever forgets a resident."""
    hosts = dict.fromkeys(broker.host for broker in brokers(store).values())
    return [f"The MQTT broker at {host} keeps their name until the running agent can reach it." for host in hosts]
