"""UDP. Rooms share a port, and each gets the packets of its own sender only."""

import errno
import ipaddress
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from hushwave_client.capture.live.inbox import Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_PATIENCE = 30.0
"""After this much silence the sender's name is looked up again."""

Address = tuple[str, int]
Listener = Callable[[str, bytes], bool]
"""Is given each packet with its sender, and tells whether that sender is its own."""


class _Port:
    def __init__(self, address: Address) -> None:
        self.listeners: tuple[Listener, ...] = ()
        """Replaced, never changed, since the thread reads it without a lock."""
        self.stranger = ""
        """The last sender that no room listens to."""
        self._socket = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        try:
            self._socket.bind(address)
        except OSError:
            self._socket.close()
            raise
        self._socket.settimeout(0.1)
        self._closed = False
        self._thread = threading.Thread(target=self._deliver, name=f"UDP port {address[1]}", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closed = True
        self._thread.join()
        self._socket.close()

    def _deliver(self) -> None:
        while not self._closed:
            with suppress(TimeoutError):
                data, (sender, _) = self._socket.recvfrom(4096)
                if not sum(listener(sender, data) for listener in self.listeners):
                    self.stranger = sender


_ports: dict[Address, _Port] = {}
_ports_lock = threading.Lock()


def receive_datagrams(source: Source, inbox: Inbox) -> None:
    """A sender on this machine gets a port that only this machine can reach."""
    try:
        sender = socket.gethostbyname(source.place)
    except (OSError, UnicodeError) as error:
        raise HushwaveError(f"No host is called {source.place}. Give the radio's IP address instead.") from error
    address = ("127.0.0.1" if ipaddress.ip_address(sender).is_loopback else "0.0.0.0", source.port)

    def post(origin: str, data: bytes) -> bool:
        if origin == sender:
            inbox.post(data)
        return origin == sender

    with shared_port(address, post) as port:
        inbox.trouble = None
        while inbox.worth_waiting(_PATIENCE):
            inbox.closed.wait(0.5)
            if port.stranger and not inbox.worth_waiting(0.5):
                inbox.trouble = HushwaveError(
                    f"Nothing arrives on UDP port {source.port} from {source.place}, but {port.stranger} has sent to "
                    "it. If that is the radio, put its address in the room's source."
                )


def open_ports() -> list[Address]:
    with _ports_lock:
        return list(_ports)


@contextmanager
def shared_port(address: Address, listener: Listener) -> Iterator[_Port]:
    """The port stays open for as long as it has a listener."""
    with _ports_lock:
        port = _ports[address] = _ports.get(address) or _open(address)
        port.listeners += (listener,)
    try:
        yield port
    finally:
        with _ports_lock:
            port.listeners = tuple(other for other in port.listeners if other is not listener)
            if not port.listeners:
                _ports.pop(address).close()


def _open(address: Address) -> _Port:
    try:
        return _Port(address)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise HushwaveError(
            f"Another program is reading UDP port {address[1]}. Stop it; if it is the agent, use the agent's page "
            "instead."
        ) from error
