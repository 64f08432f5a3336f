"""Finding boards: on USB by what they call themselves, ESPectre by mDNS, and RuView by its packets."""

import re
import time
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from ipaddress import IPv4Address
from pathlib import Path

from hushwave_client.capture.live import ruview
from hushwave_client.capture.live.datagrams import open_ports, shared_port
from hushwave_client.capture.live.setting import PORTS
from hushwave_common.errors import HushwaveError

SECONDS = 3.0
MOST_BOARDS = 64
"""Of each kind."""
_ESPECTRE = "_espectre._tcp.local."
_BOARD = re.compile(
    r"CP210\d\w? USB to UART Bridge Controller|USB(2\.0)?[ -](Single )?Ser(ial|!)|USB JTAG/serial debug unit"
    r"|FT23\d\w (USB|Basic) UART|Dual RS232(-HS)?|.*(ESP32|M5Stack).*",
    re.IGNORECASE,
)
"""An ESP32 board leaves its USB chip's own product name. Zigbee and Z-Wave sticks have the same chips, renamed."""


@dataclass(frozen=True, order=True)
class Board:
    source: str
    label: str


@dataclass(frozen=True)
class Search:
    boards: tuple[Board, ...] = ()
    troubles: tuple[str, ...] = ()
    """Why a kind of board could not be looked for."""


def suggest_sources() -> list[str]:
    """A setting for each USB board, by a name that survives replugging. No port is opened: that can restart a stick."""
    from serial.tools.list_ports import comports

    lasting = {str(link.resolve()): str(link) for link in Path("/dev/serial/by-id").glob("*")}
    boards = [port.device for port in comports() if _BOARD.fullmatch((port.product or "").strip())]
    return sorted(f"serial:{lasting.get(device, device)}" for device in boards)


def search_network(interface: IPv4Address, seconds: float = SECONDS, ruview_port: int = PORTS["ruview"]) -> Search:
    """Asks and listens on the interface with this address, or on all for 0.0.0.0. It blocks for `seconds`."""
    nodes: set[Board] = set()
    troubles = []
    with ExitStack() as listening:
        for port, host in ({ruview_port: str(interface)} | {port: host for host, port in open_ports()}).items():
            try:
                listening.enter_context(shared_port((host, port), partial(_note_node, nodes, port)))
            except HushwaveError:
                troubles.append(f"RuView nodes cannot be heard while another program reads UDP port {port}.")
            except OSError:
                troubles.append(f"RuView nodes cannot be heard on {host}. Check the setting page.search_on.")
        ends = time.monotonic() + seconds
        try:
            boards = _browse(interface, seconds)
        except (OSError, RuntimeError):
            boards = []
            troubles.append("ESPectre boards cannot be asked for on this network. Type a board's address instead.")
        time.sleep(max(0, ends - time.monotonic()))
    return Search(tuple(sorted({*nodes, *boards})), tuple(troubles))


def _note_node(nodes: set[Board], port: int, sender: str, packet: bytes) -> bool:
    if (node := ruview.node_of(packet)) is not None and len(nodes) < MOST_BOARDS:
        nodes.add(Board(f"ruview://{sender}:{port}?node={node}", f"RuView node {node}"))
    return False


def _browse(interface: IPv4Address, seconds: float) -> list[Board]:
    """One-shot queries, answered by unicast, so that the machine's own responder keeps the mDNS port to itself."""
    from zeroconf import InterfaceChoice, IPVersion, ServiceBrowser, Zeroconf  # slow to load

    names: set[str] = set()
    interfaces = InterfaceChoice.All if interface.is_unspecified else [str(interface)]
    with Zeroconf(interfaces, unicast=True, ip_version=IPVersion.V4Only) as zeroconf:
        with ServiceBrowser(zeroconf, _ESPECTRE, [lambda name, **_: names.add(name)]):
            time.sleep(seconds)
        boards = []
        for name in sorted(names)[:MOST_BOARDS]:
            info = zeroconf.get_service_info(_ESPECTRE, name, timeout=300)
            if info and info.port and info.decoded_properties.get("frontend") != "micro":  # which has no stream
                label = f"ESPectre {(info.decoded_properties.get('name') or '')[:32]}".strip()
                addresses = info.parsed_addresses(IPVersion.V4Only)
                boards += [Board(f"espectre3://{address}:{info.port}", label) for address in addresses[:1]]
    return boards
