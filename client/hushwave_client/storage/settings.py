"""What a household can set. docs/household.md explains each."""

import re
from dataclasses import dataclass, field
from ipaddress import IPv4Address
from typing import Annotated

from msgspec import Meta

from hushwave_client.recognition.catalog import DEFAULT
from hushwave_common.secagg.ring import MAX_COHORT, MIN_COHORT

LOOPBACK = IPv4Address("127.0.0.1")
EVERYWHERE = IPv4Address("0.0.0.0")


@dataclass(frozen=True)
class RoomSettings:
    source: str = ""
    receivers: list[str] = field(default_factory=list)
    """Further sources that hear the same room."""


@dataclass(frozen=True)
class PrivacySettings:
    epsilon: Annotated[float, Meta(ge=0.5, le=20)] = 8.0
    delta: Annotated[float, Meta(ge=1e-12, le=1e-3)] = 1e-5
    min_cohort: Annotated[int, Meta(ge=MIN_COHORT, le=MAX_COHORT)] = MIN_COHORT
    train: bool = True
    """Whether to take part in rounds. A home that does not still gets models."""
    train_visits: Annotated[int, Meta(ge=0, le=40)] = 0
    """How many of each resident's labelled visits may ever join training, besides their enrollment."""
    train_unaccounted: bool = False
    """Whether to federate a recipe such as `rfbp`, whose updates are masked but have no privacy budget."""
    share_health: bool = False
    """Whether to tell the operator of dead radios, a wrong clock and grants on hold."""


@dataclass(frozen=True)
class PageSettings:
    host: IPv4Address = LOOPBACK
    """An address of this machine on which the page listens besides loopback. 0.0.0.0 means all."""
    port: Annotated[int, Meta(ge=0, le=65535)] = 8732
    name: str = ""
    """A host name by which the page may be opened. Addresses and `localhost` need none."""
    ingress: IPv4Address | None = None
    """A proxy that signs people in itself. What comes from this address needs no token."""
    editors: list[str] = field(default_factory=list)
    """Who may change things through that proxy besides Home Assistant's administrators: accounts' ids, or "*"."""
    radios: list[str] = field(default_factory=list)
    """Sources that the page may offer besides USB boards and radios on the network."""
    search_on: IPv4Address = EVERYWHERE
    """The address of the interface on which the page looks for boards."""


@dataclass(frozen=True)
class MqttSettings:
    host: str = ""
    port: Annotated[int, Meta(ge=1, le=65535)] = 1883
    username: str = ""
    password: str = field(default="", repr=False)
    tls: bool | None = None
    """By default, on the port that is registered for it."""
    discovery_prefix: Annotated[str, Meta(pattern=r"^[\w-]+(/[\w-]+)*$")] = "homeassistant"
    hold_seconds: Annotated[int, Meta(ge=0, le=3600)] = 120
    """How long a room stays occupied in Home Assistant after the last sign of someone."""
    learn: bool = False
    """Whether to ask who a visit was, and to take answers and a lock's word from whoever can write to the broker."""

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[\w.:-]*", self.host) or self.host.count(":") == 1:
            raise ValueError("give the broker's name or address alone, and its port as mqtt.port")

    @property
    def encrypted(self) -> bool:
        return self.port == 8883 if self.tls is None else self.tls


@dataclass(frozen=True)
class HomeAssistantSettings:
    url: Annotated[str, Meta(pattern=r"^(https?://\S+)?$")] = ""
    token: str = field(default="", repr=False)
    absence_minutes: Annotated[int, Meta(ge=0, le=1440)] = 10
    """How long a person must have been seen away for their return to count as an arrival."""


@dataclass(frozen=True)
class Settings:
    recipe: str = DEFAULT
    """For rooms enrolled from now on."""
    rooms: dict[str, RoomSettings] = field(default_factory=dict)
    privacy: PrivacySettings = PrivacySettings()
    page: PageSettings = PageSettings()
    mqtt: MqttSettings = MqttSettings()
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
