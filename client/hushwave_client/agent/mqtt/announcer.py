"""Keeping a broker in step with the household."""

import asyncio
import math
import time
from contextlib import suppress

import aiomqtt

from hushwave_client.agent.connection import LONGEST_WAIT, LOOK_SECONDS, Connection
from hushwave_client.agent.household import Household
from hushwave_client.agent.mqtt.clearing import clear_former_brokers
from hushwave_client.agent.mqtt.client import connect, failure, note
from hushwave_client.agent.mqtt.inbox import Inbox
from hushwave_client.agent.mqtt.topics import OFFLINE, ONLINE, STRANGER, VISIT, Retained, Topics, in_removal_order
from hushwave_client.services.asking import take_question
from hushwave_client.storage.brokers import note_broker
from hushwave_client.storage.settings import MqttSettings

PROBE_SECONDS = 2.0
FRESH_SECONDS = 6.0
"""For which a sign of life from the broker counts."""
KINDS = {
    "config": "discovery",
    "state": "presence",
    "guess": "best guess",
    "event": "unknown person",
    "visit": "visit",
    "question": "question",
}
"""In the audit log, by the topic's last part."""


async def announce(household: Household) -> None:
    """Nothing is sent, and no connection made, until a broker is set."""
    clearing = asyncio.create_task(clear_former_brokers(household))
    try:
        await household.broker.keep_connected(lambda settings: Announcer(household, settings).run())
    finally:
        clearing.cancel()


class Announcer:
    """Lasts as long as one connection."""

    def __init__(self, household: Household, settings: MqttSettings) -> None:
        self._household, self._home, self._settings = household, household.home, settings
        self._topics = Topics(household, settings)
        self._inbox = Inbox(household, self._topics)
        self._held: Retained = {}
        """What the broker retains of ours. None where it is to be said again."""
        self._unechoed: dict[str, float] = {}
        """When each was first sent. A broker acknowledges even what it refuses, so only an echo shows it was taken."""
        self._told = self._events().keys()
        """Events are news only: what happened before this connection is not told."""
        self._news, self._announced = asyncio.Event(), asyncio.Event()

    async def run(self) -> None:
        """Until the broker's settings change."""
        will = aiomqtt.Will(self._topics.status, OFFLINE, qos=1, retain=True)
        self._household.listeners.append(self._news.set)
        try:
            async with connect(self._home, self._settings, self._topics.node, will) as self._client:
                try:
                    await self._converse()
                finally:
                    if self._held:  # the will, which a broker drops when it is left in good order
                        with suppress(aiomqtt.MqttError):
                            await self._client.publish(self._topics.status, OFFLINE, qos=1, retain=True, timeout=2)
        finally:
            self._household.listeners.remove(self._news.set)

    async def _converse(self) -> None:
        await asyncio.to_thread(note_broker, self._home.store, self._settings)
        await self._client.subscribe([(topic, 0) for topic in (self._topics.birth, *self._topics.own)])
        async with asyncio.TaskGroup() as group:
            tasks = [group.create_task(each) for each in (self._listen(), self._probe(), self._inbox.run())]
            while self._household.broker.target() == self._settings:
                self._news.clear()
                await self._tell()
                self._announced.set()
                with suppress(TimeoutError):
                    async with asyncio.timeout(LOOK_SECONDS):
                        await self._news.wait()
            for task in tasks:
                task.cancel()

    async def _listen(self) -> None:
        """What the broker kept from earlier runs comes first, so that no list of old topics is needed at home."""
        async for message in self._client.messages:
            topic = message.topic.value
            if topic == self._topics.birth:
                if message.payload == ONLINE.encode() and not message.retain:
                    self._held = dict.fromkeys(self._held)
                    self._news.set()
            elif message.retain:
                self._held.setdefault(topic, None)
                self._news.set()
            elif topic != self._topics.inbox:
                self._unechoed.pop(topic, None)
            elif self._settings.learn and message.payload:
                self._inbox.offer(message.payload)

    async def _probe(self) -> None:
        """Ending a subscription that never was is a round trip that says nothing, and any echo comes before it."""
        connected = Connection("connected", f"Connected to the broker at {self._settings.host}.")
        refused, said_again = failure(self._settings, "forbidden").connection, -math.inf
        await self._announced.wait()
        probed = -math.inf
        while True:
            before, probed = probed, time.monotonic()
            await self._client.unsubscribe(self._topics.status)
            now = time.monotonic()
            if (oldest := min(self._unechoed.values(), default=now)) < before:
                self._household.broker.report(self._settings, refused)
                if now - max(said_again, oldest) > LONGEST_WAIT:  # the account may have been given the right since
                    self._held |= dict.fromkeys(self._held.keys() & self._unechoed)
                    said_again = now
            elif not self._unechoed or self._household.broker.now() == connected:
                self._household.broker.report(self._settings, connected, until=now + FRESH_SECONDS)
            await asyncio.sleep(PROBE_SECONDS)

    async def _tell(self) -> None:
        """While paused, the broker learns only that the home is away, and what it must drop.

        That includes who is in each room, which would soon be untrue and might name someone who is then forgotten.
        """
        paused, wanted = self._home.switches().paused, self._topics.discovery() | self._topics.resident_states()
        wanted = dict.fromkeys(wanted) if paused else wanted | self._topics.room_states()
        await self._retain(wanted | {self._topics.status: OFFLINE if paused else ONLINE})
        events = self._events()
        before, self._told = self._told, events.keys()
        for event, message in events.items():
            if event not in before and message and not paused:
                await self._publish(*message, retain=False)
        asking = self._settings.learn and self._household.broker.now().state == "connected"
        if asking and (visit := await asyncio.to_thread(take_question, self._home, time.time())):
            await self._publish(*self._topics.question(visit), retain=False)

    def _events(self) -> dict[tuple[str, str], tuple[str, str] | None]:
        """Of the visits that are remembered, by visit and kind. One that a pause touched has none."""
        found = {}
        for room, monitor in self._household.monitors.items():
            for visit in monitor.history.visits:
                if visit.stranger:
                    found[visit.id, STRANGER] = None if visit.paused else self._topics.stranger(room)
                if visit is not monitor.tracker.visit:
                    found[visit.id, VISIT] = None if visit.paused else self._topics.visit(room, visit)
        return found

    async def _retain(self, wanted: Retained) -> None:
        for topic in in_removal_order(self._held.keys() - wanted.keys()):
            await self._publish(topic, "")
            del self._held[topic]
            self._unechoed.pop(topic, None)
        for topic, payload in wanted.items():
            if payload is not None and self._held.get(topic) != payload:
                self._held[topic] = payload
                await self._publish(topic, payload)

    async def _publish(self, topic: str, payload: str, *, retain: bool = True) -> None:
        kind = KINDS.get(topic.rpartition("/")[2], "availability") if payload else "removal"
        await note(self._home, self._settings, kind, len(payload))
        if retain and payload:
            self._unechoed.setdefault(topic, time.monotonic())
        await self._client.publish(topic, payload, qos=1, retain=retain)
