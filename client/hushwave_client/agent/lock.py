"""One agent for each home."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError


@contextmanager
def only_agent(home: Home) -> Iterator[None]:
    home.make_folder()
    with (home.folder / "agent.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise HushwaveError(f"An agent is running for the home in {home.folder}. Stop it first.") from None
        yield
