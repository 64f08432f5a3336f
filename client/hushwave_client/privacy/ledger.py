"""What each recording has spent of its budget. It is charged on disk before an update is sent, and never refunded.

A copy of the folder holds an older ledger. To notice one, the ledger names a stamp file by the time of its last status
change, which no copy keeps. Once that fails to match, only recordings made live since then have any budget.
"""

import json
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from hushwave_client.home.folder import Home
from hushwave_client.privacy.accountant import ORDERS, Budget, Cost
from hushwave_common.files import sync

MAX_UNFINISHED = 5
FIRST_PAUSE_SECONDS = 6 * 3600
NOTHING = np.zeros(len(ORDERS))
EVERYTHING = np.full(len(ORDERS), 1e9)


@dataclass
class Ledger:
    accounts: list[tuple[list[float], list[str]]] = field(default_factory=list)
    """Each cost, with the fingerprints of the recordings that have paid it. Forgotten recordings stay."""
    restored: bool = False
    stamp: tuple[str, int] | None = None
    seen_serial: int = 0
    update_serial: int = 0
    unfinished: int = 0
    """Rounds in a row that were paid for and did not move a run on."""
    finished: str = ""
    paused_at: float = 0.0

    def spent(self, recordings: Sequence[str], budget: Budget, after: Cost = NOTHING) -> list[float]:
        """Each recording's part of its budget."""
        parts = ((budget.part_spent(np.array(cost) + after), members) for cost, members in self.accounts)
        known = {member: part for part, members in parts for member in members}
        unlisted = budget.part_spent(self._unlisted + after)
        return [known.get(recording, unlisted) for recording in recordings]

    def charge(self, recordings: Collection[str], cost: Cost) -> None:
        payers, accounts = set(recordings), []
        for paid, members in [*self.accounts, (self._unlisted.tolist(), self._not_listed(recordings))]:
            accounts.append((paid, [member for member in members if member not in payers]))
            accounts.append(((paid + cost).tolist(), [member for member in members if member in payers]))
        self.accounts = [account for account in accounts if account[1]]

    def vouch_for(self, recordings: Collection[str]) -> None:
        """These were recorded just now, so no lost ledger can have charged them."""
        if self.restored and (new := self._not_listed(recordings)):
            self.accounts.append((NOTHING.tolist(), new))

    def mark_restored(self) -> None:
        self.restored, self.accounts = True, []

    def begin_round(self, serial: int, now: float) -> None:
        self.update_serial, self.unfinished, self.paused_at = serial, self.unfinished + 1, now

    def finish_round(self, run: str, number: int) -> None:
        if self.finished != (place := f"{run} {number}"):
            self.unfinished, self.finished = 0, place

    def pause_left(self, now: float) -> float:
        """Seconds. The pause doubles with each further round that is not finished, and a clock set back ends it."""
        if self.unfinished < MAX_UNFINISHED:
            return 0.0
        pause: float = FIRST_PAUSE_SECONDS * 2 ** (self.unfinished - MAX_UNFINISHED)
        return max(0.0, pause - abs(now - self.paused_at))

    @property
    def _unlisted(self) -> Cost:
        return EVERYTHING if self.restored else NOTHING

    def _not_listed(self, recordings: Collection[str]) -> list[str]:
        return sorted(set(recordings).difference(*(members for _, members in self.accounts)))


def read_ledger(home: Home) -> Ledger:
    """A copy, which may be changed freely."""
    while True:
        record = home.store.get("ledger", "")
        ledger = Ledger(**json.loads(record)) if record else Ledger()
        if ledger.stamp is None or _stamp_holds(home, ledger):
            return ledger
        if record == home.store.get("ledger", ""):  # or else another program has just stamped it anew
            ledger.mark_restored()
            return ledger


@contextmanager
def editing_ledger(home: Home, *, charging: bool = True) -> Iterator[Ledger]:
    """Changes are on disk once the outermost transaction ends. A crash on the way leaves the old ledger valid.

    What changes no account does not wait for the disk, since a power cut that undoes it refunds nothing.
    """
    with home.store.transaction(durable=charging):
        ledger = read_ledger(home)
        before, current = replace(ledger, accounts=[*ledger.accounts]), ledger.stamp and ledger.stamp[0]
        yield ledger
        if _stamp_holds(home, ledger) and (ledger.accounts, ledger.restored) == (before.accounts, before.restored):
            if ledger != before:
                home.store.put("ledger", "", _record(ledger))
            return
        for stale in home.folder.glob("stamp-*"):
            if stale.name != current:
                stale.unlink()
        stamp = home.folder / f"stamp-{os.urandom(8).hex()}"
        stamp.touch(0o600)
        sync(stamp, home.folder)
        ledger.stamp = stamp.name, stamp.stat().st_ctime_ns
        home.store.put("ledger", "", _record(ledger))
    if current and not home.store.in_transaction:
        (home.folder / current).unlink(missing_ok=True)


def _record(ledger: Ledger) -> bytes:
    return json.dumps(vars(ledger)).encode()


def _stamp_holds(home: Home, ledger: Ledger) -> bool:
    try:
        return ledger.stamp is not None and (home.folder / ledger.stamp[0]).stat().st_ctime_ns == ledger.stamp[1]
    except FileNotFoundError:
        return False
