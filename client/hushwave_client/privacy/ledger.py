"""What each recording has spent of its budget. It is charged on disk before an update is sent, and never refunded.

A copy of the folder holds an older ledger. Once one is noticed, only live recordings made since have budget.
"""

import json
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace

import numpy as np

from hushwave_client.privacy.accountant import ORDERS, Budget, Cost
from hushwave_client.storage.folder import Home

MAX_UNFINISHED = 5
FIRST_PAUSE_SECONDS = 6 * 3600
NOTHING = np.zeros(len(ORDERS))
EVERYTHING = np.full(len(ORDERS), 1e9)


@dataclass
class Ledger:
    accounts: list[tuple[list[float], list[str]]] = field(default_factory=list)
    """Each cost, with the fingerprints of the recordings that have paid it. Forgotten recordings stay."""
    restored: bool = False
    restores: int = 0
    """The home's count of restores when this was last written."""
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
    record, restores = home.store.get("ledger", ""), home.guard.restores()
    ledger = Ledger(**json.loads(record)) if record else Ledger()
    if ledger.restores != restores:
        ledger.mark_restored()
        ledger.restores = restores
    return ledger


@contextmanager
def editing_ledger(home: Home, *, charging: bool = True) -> Iterator[Ledger]:
    """Changes are on disk once the outermost transaction ends. A crash on the way leaves the old ledger valid.

    What changes no account does not wait for the disk, since a power cut that undoes it refunds nothing.
    """
    with home.store.transaction(durable=charging):
        ledger = read_ledger(home)
        before = replace(ledger, accounts=[*ledger.accounts])
        yield ledger
        if ledger != before:
            home.store.put("ledger", "", json.dumps(vars(ledger)).encode())
        if (ledger.accounts, ledger.restored) != (before.accounts, before.restored):
            home.guard.renew()
