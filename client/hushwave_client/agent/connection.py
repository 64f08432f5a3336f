"""The agent's connections to the broker and to Home Assistant: how they stand, and making them again."""

import asyncio
import logging
import math
import random
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Generic, Literal, TypeVar

from hushwave_client.storage.folder import TICK_SECONDS, Home
from hushwave_client.storage.people import person_ids
from hushwave_client.storage.settings import HomeAssistantSettings, MqttSettings
from hushwave_common.errors import HushwaveError

LOOK_SECONDS = 1.0
SHORTEST_WAIT, LONGEST_WAIT = 0.5, 30.0

Cause = Literal["", "unknown_host", "unreachable", "certificate", "login", "forbidden", "silent", "unexpected", "home"]
Target = TypeVar("Target")

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Connection:
    state: Literal["off", "connecting", "connected", "failed"]
    said: str
    """In words for a household, as is the remedy."""
    cause: Cause = ""
    remedy: str = ""


class Failure(HushwaveError):
    def __init__(self, kind: Cause, cause: str, remedy: str, *, detail: object = "") -> None:
        super().__init__(cause, remedy, detail=detail)
        self.connection = Connection("failed", cause, kind, remedy)


class Status(Generic[Target]):
    """What was found out holds only for the settings that it was found with, and only while it is fresh."""

    def __init__(self, peer: str, off: str, target: Callable[[], Target | None]) -> None:
        """`target` gives the settings as they are now, or None if they ask for no connection."""
        self._peer, self._off, self.target = peer, Connection("off", off), target
        self._of: Target | None = None
        self._found, self._until = self._off, math.inf

    def now(self) -> Connection:
        if (target := self.target()) is None:
            return self._off
        if target != self._of:
            return Connection("connecting", f"Connecting to {self._peer}.")
        if time.monotonic() > self._until:
            return Connection("failed", f"Not connected: {self._peer} has stopped answering.", "silent", "Restart it.")
        return self._found

    def report(self, target: Target | None, found: Connection, until: float = math.inf, detail: str = "") -> None:
        """`until` is on the monotonic clock."""
        if (target, found) != (self._of, self._found):
            if found.state == "failed":
                log.warning("%s %s%s", found.said, found.remedy, detail and f" ({detail})")
            elif found.state == "connected":
                log.info("%s", found.said, extra={"recovered": True})
        self._of, self._found, self._until = target, found, until

    async def keep_connected(self, converse: Callable[[Target], Awaitable[None]]) -> None:
        """`converse` reports while all is well, returns when the settings have changed, and else raises."""
        wait = 0.0
        while True:
            if (target := self.target()) is None:
                await asyncio.sleep(LOOK_SECONDS)
                continue
            began = time.monotonic()
            try:
                await converse(target)
            except* HushwaveError as errors:
                error = errors.exceptions[0]
                assert isinstance(error, HushwaveError)
                found = error if isinstance(error, Failure) else Failure("home", error.cause, error.remedy)
                self.report(target, found.connection, detail=error.detail)
            except* Exception:
                self._of = None
                raise
            lasted = time.monotonic() - began > LONGEST_WAIT
            wait = SHORTEST_WAIT if lasted else min(2 * wait + SHORTEST_WAIT, LONGEST_WAIT)
            for _ in range(round(wait * random.uniform(0.5, 1) / TICK_SECONDS)):
                if self.target() == target:
                    await asyncio.sleep(TICK_SECONDS)
            if self.target() != target:
                self._of, wait = None, 0.0


@dataclass(frozen=True)
class Following:
    settings: HomeAssistantSettings
    people: frozenset[str]
    """The ids of those who are matched to a resident."""


def broker_status(home: Home) -> Status[MqttSettings]:
    def target() -> MqttSettings | None:
        settings = home.settings_file.last_readable().mqtt
        return settings if settings.host else None

    return Status("the broker", "No MQTT broker is set.", target)


def home_assistant_status(home: Home) -> Status[Following]:
    def target() -> Following | None:
        settings, people = home.settings_file.last_readable().home_assistant, person_ids(home.store)
        return Following(settings, frozenset(people.values())) if settings.url and people else None

    return Status("Home Assistant", "No resident is matched to a person of Home Assistant.", target)
