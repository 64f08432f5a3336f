"""A broker that the home has moved away from keeps nothing of it, even if it could not be reached then."""

import asyncio
from contextlib import suppress

import aiomqtt

from hushwave_client.agent.connection import LONGEST_WAIT, LOOK_SECONDS
from hushwave_client.agent.household import Household
from hushwave_client.agent.mqtt.client import connect, failure, note
from hushwave_client.agent.mqtt.topics import Topics, in_removal_order
from hushwave_client.storage.brokers import former_brokers, note_cleared
from hushwave_client.storage.settings import MqttSettings
from hushwave_common.errors import HushwaveError


async def clear_former_brokers(household: Household) -> None:
    wait = LOOK_SECONDS
    while True:
        await asyncio.sleep(wait)
        with suppress(HushwaveError):  # the household's loop reports a store that cannot be read
            for broker in former_brokers(household.home):
                with suppress(HushwaveError):  # Health lists the brokers that are left
                    await _clear(household, broker)
            wait = min(2 * wait, LONGEST_WAIT) if former_brokers(household.home) else LOOK_SECONDS


async def _clear(household: Household, broker: MqttSettings) -> None:
    """All that it retains of this home, but for what the broker in use now may share with it."""
    home, topics = household.home, Topics(household, broker)
    current = home.settings().mqtt
    filters = topics.own[:1] if (current.host, current.port) == (broker.host, broker.port) else topics.own
    async with connect(home, broker, f"{topics.node}_clearing") as client:
        for topic in in_removal_order(await _retained(client, filters)):
            await note(home, broker, "removal", 0)
            await client.publish(topic, "", qos=1, retain=True)
        if await _retained(client, filters):
            raise failure(broker, "forbidden")
    await asyncio.to_thread(note_cleared, home.store, broker)


async def _retained(client: aiomqtt.Client, filters: tuple[str, ...]) -> set[str]:
    found = set()
    await client.subscribe([(topic, 0) for topic in filters])
    with suppress(TimeoutError):
        while message := await asyncio.wait_for(anext(client.messages), LOOK_SECONDS):
            if message.payload and message.retain:
                found.add(message.topic.value)
    return found
