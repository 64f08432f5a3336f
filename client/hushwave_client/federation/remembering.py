"""What the link needs from the home's folder all the time, and which seldom changes."""

import time
from collections.abc import Callable
from typing import Generic, TypeVar

from hushwave_client.storage.folder import Home

T = TypeVar("T")


class Remembered(Generic[T]):
    """Worked out again as soon as any record or any of `grounds` has changed.

    And every so many seconds, for what changes no record: the end of a rest, or a stamp that no longer fits.
    """

    def __init__(self, home: Home, work_out: Callable[[], T], seconds: float) -> None:
        self._home, self._work_out, self._seconds = home, work_out, seconds
        self._known: tuple[object, T] | None = None

    def now(self, *grounds: object) -> T:
        state = self._home.store.revisions(), time.time() // self._seconds, grounds
        if self._known is None or self._known[0] != state:
            self._known = state, self._work_out()
        return self._known[1]
