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


class Imprint(NamedTuple):
    file: str
    changed_ns: int
    restores: int


class Stamp:
    def __init__(self, store: Store) -> None:
        self._store, self._folder = store, store.path.parent
        self._noticed: Imprint | None = None

    def restores(self) -> int:
        """How often the home has been restored. Whatever was kept under a lower count may be out of date."""
        while imprint := self._imprint():
            if self._fits(imprint):
                return imprint.restores
            if imprint == self._imprint():  # or else another program has just renewed it
                self._notice(imprint)
                return imprint.restores + 1
        return 0

    def renew(self) -> None:
        """Call it in the transaction that makes the change."""
        with self._store.transaction():
            file = self._folder / f"stamp-{os.urandom(8).hex()}"
            file.touch(0o600)
            sync(file, self._folder)
            imprint = Imprint(file.name, birth_ns(file) or file.stat().st_ctime_ns, self.restores())
            self._store.put("stamp", "", json.dumps(imprint._asdict()).encode())
            self._store.once_committed(self._sweep)

    def withdrawals(self) -> int:
        """A disk image keeps the stamp, so the coordinator is told this count, and reminds the home of it."""
        return self._store.cached("withdrawals", lambda found: int(found[0]) if found else 0)

    def note_withdrawal(self, known_elsewhere: int = 0) -> None:
        """Call it in a transaction that takes something away from providers."""
        self._store.put("withdrawals", "", b"%d" % max(self.withdrawals() + 1, known_elsewhere))

    def _imprint(self) -> Imprint | None:
        return self._store.cached("stamp", lambda found: Imprint(**json.loads(found[0])) if found else None)

    def _fits(self, imprint: Imprint) -> bool:
        try:
            status = (file := self._folder / imprint.file).stat()
        except FileNotFoundError:
            return False
        return not status.st_size and (imprint.changed_ns == status.st_ctime_ns or imprint.changed_ns == birth_ns(file))

    def _notice(self, imprint: Imprint) -> None:
        if imprint != self._noticed:
            self._noticed = imprint
            log.warning(
                "The home in %s was put back from a copy: %s is not the file that it last made. Sharing is paused, "
                "grants are on hold, and older recordings count as spent.",
                *(self._folder, imprint.file),
            )

    def _sweep(self) -> None:
        with self._store.transaction():  # so that no other program is about to name a file
            imprint = self._imprint()
            for file in self._folder.glob("stamp-*"):
                if imprint and file.name != imprint.file:
                    if file.stat().st_nlink > 1:  # a snapshot made of hard links must not keep it valid
                        file.chmod(0o600)
                        os.truncate(file, 1)
                    file.unlink()
