"""The one setting that says where a room's signal comes from. docs/radios.md lists its forms."""

import math
import re
from configparser import ConfigParser
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

from hushwave_client.capture.options import ArrayOptions
from hushwave_common.errors import HushwaveError

EXAMPLES = {
    "serial": "serial:/dev/ttyUSB0?baud=921600",
    "espectre3": "espectre3://192.168.1.50",
    "ruview": "ruview://192.168.1.50:5005?node=1",
    "espectre": "espectre://192.168.1.50:5001",
    "nexmon": "nexmon://10.10.10.10:5500",
    "llrp": "llrp://192.168.1.60:5084",
    "log": "log:/var/log/csi.txt",
    "replay": "replay:walk.csv?speed=1&loop=no",
}
PORTS = {"espectre3": 62587, "ruview": 5005, "espectre": 5001, "nexmon": 5500, "llrp": 5084}
_OPTIONS = {
    "serial": ("baud", "radar", "transmitter"),
    "espectre3": ("origin", "transmitter"),
    "ruview": ("node",),
    "nexmon": ("transmitter",),
    "log": ("transmitter",),
    "replay": ("speed", "loop", "transmitter", *ArrayOptions.NAMES),
}
_RADAR_BAUD = 2_000_000
_SWITCH = {**ConfigParser.BOOLEAN_STATES, "": True}


@dataclass(frozen=True)
class Source:
    text: str
    kind: str
    """One of EXAMPLES."""
    place: str
    """A path, or the host that sends."""
    port: int = 0
    baud: int = 921_600
    speed: float = 1.0
    """Of a replay. Infinite means as fast as the listener takes it."""
    loop: bool = False
    transmitter: str = ""
    """The only MAC address whose packets count, if one is given."""
    radar: bool = False
    """Whether the board runs esp-csi's radar firmware."""
    node: int | None = None
    """The only RuView node whose frames count, if one is given."""
    origin: str = ""
    """What an ESPectre board is told that the request comes from."""
    options: ArrayOptions = field(default_factory=ArrayOptions)
    """How a replay's file is read."""

    def __str__(self) -> str:
        return self.text


def parse_source(text: str) -> Source:
    """Looks at the text alone: a radio may well be unplugged while its room is set up."""
    text = text.strip()
    kind, _, rest = (f"serial:{text}" if text.startswith("/dev/") else text).partition(":")
    kind = kind.lower()
    if kind not in EXAMPLES:
        raise HushwaveError(f"{text!r} is not a source. Write it like one of these: {', '.join(EXAMPLES.values())}.")
    try:
        if not rest.isprintable():
            raise ValueError("it holds a character that cannot be printed")
        rest, _, query = rest.removeprefix("//").partition("?")
        options = _options(kind, query)
        place, port = _host_and_port(rest, PORTS[kind]) if kind in PORTS else (_path(rest), 0)
        return Source(
            text,
            kind,
            place,
            port,
            baud=_baud(options),
            speed=_speed(options),
            loop=_switch(options, "loop"),
            transmitter=_transmitter(options),
            radar=_switch(options, "radar"),
            node=_node(options),
            origin=_origin(options),
            options=ArrayOptions().overridden(options),
        )
    except (ValueError, RuntimeError) as error:
        raise HushwaveError(f"The source {text!r} is unclear: {error}. Write it like {EXAMPLES[kind]}.") from error


def _options(kind: str, query: str) -> dict[str, str]:
    """Only the names of a file's variables and columns keep their case."""
    given = {name.lower(): value for name, value in parse_qsl(query, keep_blank_values=True)}
    options = {name: value if name in ("variable", "time") else value.lower() for name, value in given.items()}
    if unknown := options.keys() - _OPTIONS.get(kind, ()):
        raise ValueError(f"{kind} has no option {min(unknown)!r}")
    return options


def _host_and_port(text: str, usual_port: int) -> tuple[str, int]:
    address = urlsplit(f"//{text}")
    if not address.hostname or address.path.strip("/") or not re.fullmatch(r"[\w.:-]+/?", text, re.ASCII):
        raise ValueError("it needs the radio's IPv4 address or host name")
    if address.hostname == "0.0.0.0":
        raise ValueError("it needs the address of the radio that sends, not the one to listen on")
    if address.port == 0:
        raise ValueError("there is no port 0")
    return address.hostname, address.port or usual_port


def _path(text: str) -> str:
    if not text:
        raise ValueError("it has no path")
    return str(Path(text).expanduser())


def _baud(options: dict[str, str]) -> int:
    baud = options.get("baud", str(_RADAR_BAUD if _switch(options, "radar") else Source.baud))
    if not baud.isdecimal() or not 1200 <= int(baud) <= 12_000_000:
        raise ValueError("baud must be a whole number from 1200 to 12000000")
    return int(baud)


def _speed(options: dict[str, str]) -> float:
    speed = options.get("speed", "1")
    if speed == "max":
        return math.inf
    if not re.fullmatch(r"\d*\.?\d+", speed) or not float(speed):
        raise ValueError("speed must be a number above 0, or max")
    return float(speed)


def _switch(options: dict[str, str], name: str) -> bool:
    if (on := _SWITCH.get(options.get(name, "no"))) is None:
        raise ValueError(f"{name} must be yes or no")
    return on


def _node(options: dict[str, str]) -> int | None:
    if "node" not in options:
        return None
    if not options["node"].isdecimal() or int(options["node"]) > 255:
        raise ValueError("node must be a whole number from 0 to 255")
    return int(options["node"])


def _origin(options: dict[str, str]) -> str:
    origin = options.get("origin", "").removesuffix("/")
    if "origin" in options and not re.fullmatch(r"https?://[\w.-]+(:\d+)?", origin, re.ASCII):
        raise ValueError("origin must be a web address without a path, such as http://hushwave.local")
    return origin


def _transmitter(options: dict[str, str]) -> str:
    address = options.get("transmitter", "").replace("-", ":")
    if "transmitter" in options and not re.fullmatch(r"([0-9a-f]{2}:){5}[0-9a-f]{2}", address):
        raise ValueError("transmitter must be a MAC address such as 1a:00:00:00:00:00")
    return address
