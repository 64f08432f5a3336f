"""What a home has put into a family's runs, and so whether another run is worth its budget."""

import json
from collections.abc import Collection
from dataclasses import dataclass, field, replace
from typing import Self

from hushwave_client.storage.folder import Home

MIN_NEW = 2
"""One recording cannot show how a person differs from themselves."""


@dataclass(frozen=True)
class Participation:
    used: list[str] = field(default_factory=list)
    """The recordings that were in a run that ended."""
    paying: list[str] = field(default_factory=list)
    """Those that have paid for a run since."""
    run: str = ""
    number: int = 0
    """The last round that was paid for."""
    reviewed: bool = False
    """Whether it has paid for a review since. It pays for one, or reviews could spend what no run may."""

    def has_news(self, affordable: Collection[str], held: Collection[str]) -> bool:
        """Whether as many recordings are new, and can pay for a run, as have been used. So each run doubles them."""
        used = set(self.used).intersection(held)
        return len(set(affordable) - used) >= max(MIN_NEW, len(used))

    def committed_to(self, run: str, number: int) -> bool:
        """A run never goes back, so its name cannot be used to start another."""
        return bool(run) and run == self.run and number >= self.number

    def after_paying(self, run: str, number: int, recordings: Collection[str]) -> Self:
        return replace(self, paying=sorted({*self.paying, *recordings}), run=run, number=number, reviewed=False)

    def after_run(self) -> Self:
        return replace(self, used=sorted({*self.used, *self.paying}), paying=[])


def participation(home: Home, family: str) -> Participation:
    return Participation(**json.loads(home.store.get("participation", family) or "{}"))


def keep_participation(home: Home, family: str, kept: Participation) -> None:
    home.store.put("participation", family, json.dumps(vars(kept)).encode())


def note_end_of_run(home: Home, family: str) -> None:
    if (kept := participation(home, family)).paying:
        keep_participation(home, family, kept.after_run())
