"""Taking turns at a change, among programs and among threads."""

import fcntl
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

_held = threading.local()


@contextmanager
def exclusive(path: Path) -> Iterator[None]:
    """Waits for whoever else holds this lock file. A thread that holds it may enter again, and a crash releases it."""
    if str(path) in vars(_held):
        yield
        return
    descriptor = vars(_held)[str(path)] = os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(vars(_held).pop(str(path)))
