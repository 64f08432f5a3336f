"""UDP. Rooms share a port, and each gets the packets of its own sender only."""

import errno
import ipaddress
import socket
import threading
from contextlib import suppress

from hushwave_client.capture.live.inbox import Inbox
from hushwave_client.capture.live.setting import Source
from hushwave_common.errors import HushwaveError

_PATIENCE = 30.0
"""After this much silence the sender's name is looked up again."""


class _Port:
    def __init__(self, address: tuple[str, int]) -> None:
        self.rooms: dict[Inbox, str] = {}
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
                inboxes = [inbox for inbox, wanted in self.rooms.items() if wanted == sender]
                for inbox in inboxes:
                    inbox.post(data)
                if not inboxes:
                    self.stranger = sender


_ports: dict[tuple[str, int], _Port] = {}
_ports_lock = threading.Lock()


def receive_datagrams(source: Source, inbox: Inbox) -> None:
    """A sender on this machine gets a port that only this machine can reach."""
    try:
        sender = socket.gethostbyname(source.place)
    except (OSError, UnicodeError) as error:
        raise HushwaveError(f"No host is called {source.place}. Give the radio's IP address instead.") from error
    address = ("127.0.0.1" if ipaddress.ip_address(sender).is_loopback else "0.0.0.0", source.port)
    with _ports_lock:
        port = _ports[address] = _ports.get(address) or _open(address)
        port.rooms = port.rooms | {inbox: sender}
    inbox.trouble = ""
    try:
        while inbox.worth_waiting(_PATIENCE):
            inbox.closed.wait(0.5)
            if port.stranger and not inbox.worth_waiting(0.5):
                inbox.trouble = (
                    f"Nothing arrives on UDP port {source.port} from {source.place}, but {port.stranger} has sent to "
                    "it. If that is the radio, put its address in the room's source."
                )
    finally:
        with _ports_lock:
            port.rooms = {other: wanted for other, wanted in port.rooms.items() if other is not inbox}
            if not port.rooms:
                _ports.pop(address).close()


def _open(address: tuple[str, int]) -> _Port:
    try:
        return _Port(address)
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise
        raise HushwaveError(
            f"Another program is reading UDP port {address[1]}. Stop it; if it is the agent, use the agent's page "
            "instead."
        ) from error
