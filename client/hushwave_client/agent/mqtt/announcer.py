"""Keeping a broker in step with the household."""

import asyncio
import logging
import random
import ssl
import time
from contextlib import suppress

import aiomqtt

from hushwave_client.agent.household import NO_BROKER, Household
from hushwave_client.agent.mqtt.topics import OFFLINE, ONLINE, STRANGER, VISIT, Retained, Topics
from hushwave_client.privacy import audit
from hushwave_client.storage.brokers import former_brokers, note_broker, note_cleared
from hushwave_client.storage.folder import TICK_SECONDS
from hushwave_client.storage.settings import MqttSettings
from hushwave_common.errors import HushwaveError

LOOK_SECONDS = 1.0
LONGEST_WAIT = 30.0
KEEPALIVE_SECONDS = 20

log = logging.getLogger(__name__)


async def announce(household: Household) -> None:
    """Nothing is sent, and no connection made, until a broker is set."""
    clearing = asyncio.create_task(_clear_former_brokers(household))
    try:
        await _follow_settings(household)
    finally:
        clearing.cancel()


async def _clear_former_brokers(household: Household) -> None:
    """A broker that the home has moved away from keeps nothing of it, even if it could not be reached then."""
    wait = LOOK_SECONDS
    while True:
        await asyncio.sleep(wait)
        failed = False
        with suppress(HushwaveError):  # the household's loop reports a slip in the settings file
            for broker in former_brokers(household.home):
                try:
                    await Announcer(household, broker).clear()
                except aiomqtt.MqttError:
                    failed = True
        wait = min(2 * wait, LONGEST_WAIT) if failed else LOOK_SECONDS


async def _follow_settings(household: Household) -> None:
    settings, wait = MqttSettings(), 0.0
    while True:
        settings = _settings(household, settings)
        if not settings.host:
            household.mqtt = NO_BROKER
            await asyncio.sleep(LOOK_SECONDS)
            continue
        announcer = Announcer(household, settings)
        try:
            await announcer.run()
        except* (aiomqtt.MqttError, HushwaveError) as errors:
            household.mqtt = f"Not connected to the broker at {settings.host} ({errors.exceptions[0]})."
            log.warning("%s", household.mqtt)
        household.mqtt_connected = False
        wait = 0.5 if announcer.connected else min(2 * wait + 0.5, LONGEST_WAIT)
        for _ in range(round(wait * random.uniform(0.5, 1) / TICK_SECONDS)):
            if _settings(household, settings) == settings:
                await asyncio.sleep(TICK_SECONDS)


def _settings(household: Household, last_good: MqttSettings) -> MqttSettings:
    with suppress(HushwaveError):  # the household's loop reports a slip in the file
        return household.home.settings().mqtt
    return last_good


class Announcer:
    """Lasts as long as one connection."""

    def __init__(self, household: Household, settings: MqttSettings) -> None:
        self.connected = False
        self._household, self._home, self._settings = household, household.home, settings
        self._topics = Topics(household, settings.discovery_prefix)
        self._held: Retained = {}
        """What the broker retains of ours. None where it is to be said again."""
        self._told = self._events().keys()
        """Events are news only: what happened before this connection is not told."""
        self._news = asyncio.Event()

    def _connect(self, identifier: str, will: aiomqtt.Will | None) -> aiomqtt.Client:
        settings = self._settings
        self._client = aiomqtt.Client(
            settings.host,
            settings.port,
            username=settings.username or None,
            password=settings.password or None,
            identifier=identifier,
            will=will,
            keepalive=KEEPALIVE_SECONDS,
            tls_context=ssl.create_default_context() if settings.encrypted else None,
        )
        return self._client

    async def run(self) -> None:
        """Until the broker's settings change."""
        await self._note("connection", len(self._topics.node + self._topics.status + OFFLINE))
        self._household.listeners.append(self._news.set)
        try:
            async with self._connect(self._topics.node, aiomqtt.Will(self._topics.status, OFFLINE, qos=1, retain=True)):
                try:
                    await self._converse()
                finally:
                    if self._held:  # the will, which a broker drops when it is left in good order
                        with suppress(aiomqtt.MqttError):
                            await self._client.publish(self._topics.status, OFFLINE, qos=1, retain=True, timeout=2)
        finally:
            self._household.listeners.remove(self._news.set)

    async def clear(self) -> None:
        """Removes all that the broker retains of this home, but for what the broker in use now may share with it."""
        await self._note("connection", len(self._topics.node))
        current = self._home.settings().mqtt
        only_the_prefix = (current.host, current.port) == (self._settings.host, self._settings.port)
        async with self._connect(f"{self._topics.node}_clearing", None) as client:
            await client.subscribe([(topic, 0) for topic in self._topics.own[: 1 if only_the_prefix else None]])
            with suppress(TimeoutError):
                while message := await asyncio.wait_for(anext(client.messages), LOOK_SECONDS):
                    if message.payload:
                        self._held[message.topic.value] = None
            await self._retain({})
        await asyncio.to_thread(note_cleared, self._home.store, self._settings)

    async def _converse(self) -> None:
        await asyncio.to_thread(note_broker, self._home.store, self._settings)
        await self._client.subscribe([(topic, 0) for topic in (self._topics.birth, *self._topics.own)])
        self.connected, self._household.mqtt = True, f"Connected to the broker at {self._settings.host}."
        self._household.mqtt_connected = True
        log.info("%s", self._household.mqtt, extra={"recovered": True})
        async with asyncio.TaskGroup() as tasks:
            listening = tasks.create_task(self._listen())
            while _settings(self._household, self._settings) == self._settings:
                self._news.clear()
                await self._tell()
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_SECONDS):
                        await self._news.wait()
            listening.cancel()

    async def _listen(self) -> None:
        """What the broker kept from earlier runs comes first, so that no list of old topics is needed at home."""
        async for message in self._client.messages:
            if message.topic.value == self._topics.birth:
                if message.payload == ONLINE.encode() and not message.retain:
                    self._held = dict.fromkeys(self._held)
                    self._news.set()
            elif message.retain:
                self._held.setdefault(message.topic.value, None)
                self._news.set()

    async def _tell(self) -> None:
        """While paused, the broker learns only that the home is away, and what it must drop.

        That includes who is in each room, which would soon be untrue and might name someone who is then forgotten.
        """
        paused, wanted = self._home.switches().paused, self._topics.discovery() | self._topics.resident_states()
        wanted = dict.fromkeys(wanted) if paused else wanted | self._topics.room_states(self._settings.hold_seconds)
        await self._retain(wanted | {self._topics.status: OFFLINE if paused else ONLINE})
        events = self._events()
        before, self._told = self._told, events.keys()
        for event, message in events.items():
            if event not in before and message and not paused:
                await self._publish(*message, retain=False)

    def _events(self) -> dict[tuple[str, str], tuple[str, str] | None]:
        """Of the visits that are remembered, by visit and kind. One that a pause touched has none."""
        found = {}
        for room, watch in self._household.watches.items():
            for visit in watch.history.visits:
                if visit.stranger:
                    found[visit.id, STRANGER] = None if visit.paused else self._topics.stranger(room)
                if visit is not watch.tracker.visit:
                    found[visit.id, VISIT] = None if visit.paused else self._topics.visit(room, visit)
        return found

    async def _retain(self, wanted: Retained) -> None:
        for topic in sorted(self._held.keys() - wanted.keys(), key=lambda each: not each.endswith("/config")):
            await self._publish(topic, "")
            del self._held[topic]
        for topic, payload in wanted.items():
            if payload is not None and self._held.get(topic) != payload:
                self._held[topic] = payload
                await self._publish(topic, payload)

    async def _publish(self, topic: str, payload: str, *, retain: bool = True) -> None:
        kinds = {"config": "discovery", "state": "presence", "event": "unknown person", "visit": "visit"}
        await self._note(kinds.get(topic.rpartition("/")[2], "availability") if payload else "removal", len(payload))
        await self._client.publish(topic, payload, qos=1, retain=retain)

    async def _note(self, kind: str, size: int) -> None:
        broker = f"the broker at {self._settings.host}"
        await asyncio.to_thread(audit.note, self._home, f"MQTT {kind}", broker, size, time.time())
