"""Where a running agent's page is."""

import fcntl
import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from hushwave_client.storage.folder import Home
from hushwave_client.storage.page_token import token
from hushwave_common.files import write_atomically

FORMAT = 1
FILE = "page.json"
LOOPBACK, EVERYWHERE = "127.0.0.1", "0.0.0.0"

Address = tuple[str, int]


def link(home: Home, address: Address) -> str:
    host, port = address
    return f"http://{LOOPBACK if host == EVERYWHERE else host}:{port}/{token(home)}/"


@contextmanager
def published(home: Home, addresses: Sequence[Address]) -> Iterator[None]:
    """The file counts only while it is locked, so the token never goes to whoever has a dead agent's port."""
    write_atomically(home.folder / FILE, json.dumps({"format": FORMAT, "addresses": addresses}).encode())
    with (home.folder / FILE).open() as file:
        fcntl.flock(file, fcntl.LOCK_EX)
        yield


def addresses(home: Home) -> list[Address]:
    """This machine's own comes first. Empty when no agent serves the page."""
    try:
        with (home.folder / FILE).open() as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return [(host, port) for host, port in json.load(file)["addresses"]]
    except FileNotFoundError:
        pass
    return []
