"""Noticing that the folder was put back from a copy, which would undo revocations and refund budgets.

The store names an empty file by its time of birth, which no copy keeps and no change of owner, mode or links alters.
Each change that must not be undone makes a new such file, so an older store beside the present file is noticed too.
Where the system tells no time of birth, that of the last status change stands in for it.
"""

import json
import logging
import os
from typing import NamedTuple

from hushwave_client.storage.birth import birth_ns
from hushwave_client.storage.store import Store
from hushwave_common.files import sync

log = logging.getLogger(__name__)


class Marker(NamedTuple):
    file: str
    changed_ns: int
    restores: int


class RestoreGuard:
    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.path.parent
        self._noticed: Marker | None = None

    def restores(self) -> int:
        """How often the home has been restored. Whatever was kept under a lower count may be out of date."""
        while marker := self._marker():
            if self._fits(marker):
                return marker.restores
            if marker == self._marker():  # or else another program has just renewed it
                self._notice(marker)
                return marker.restores + 1
        return 0

    def renew(self) -> None:
        """Call it in the transaction that makes the change."""
        with self._store.transaction():
            file = self._folder / f"stamp-{os.urandom(8).hex()}"
            file.touch(0o600)
            sync(file, self._folder)
            marker = Marker(file.name, birth_ns(file) or file.stat().st_ctime_ns, self.restores())
            self._store.put("stamp", "", json.dumps(marker._asdict()).encode())
            self._store.once_committed(self._sweep)

    def withdrawals(self) -> int:
        """A disk image keeps the stamp, so the coordinator is told this count, and reminds the home of it."""
        return self._store.cached("withdrawals", lambda found: int(found[0]) if found else 0)

    def note_withdrawal(self, known_elsewhere: int = 0) -> None:
        """Call it in a transaction that takes something away from providers."""
        self._store.put("withdrawals", "", b"%d" % max(self.withdrawals() + 1, known_elsewhere))

    def _marker(self) -> Marker | None:
        return self._store.cached("stamp", lambda found: Marker(**json.loads(found[0])) if found else None)

    def _fits(self, marker: Marker) -> bool:
        try:
            status = (file := self._folder / marker.file).stat()
        except FileNotFoundError:
            return False
        return not status.st_size and (marker.changed_ns == status.st_ctime_ns or marker.changed_ns == birth_ns(file))

    def _notice(self, marker: Marker) -> None:
        if marker != self._noticed:
            self._noticed = marker
            log.warning(
                "The home in %s was put back from a copy: %s is not the file that it last made. Sharing is paused, "
                "grants are on hold, and older recordings count as spent.",
                *(self._folder, marker.file),
            )

    def _sweep(self) -> None:
        with self._store.transaction():  # so that no other program is about to name a file
            marker = self._marker()
            for file in self._folder.glob("stamp-*"):
                if marker and file.name != marker.file:
                    if file.stat().st_nlink > 1:  # a snapshot made of hard links must not keep it valid
                        file.chmod(0o600)
                        os.truncate(file, 1)
                    file.unlink()
