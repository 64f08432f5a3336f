"""What all families share while one replica leads."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field

from hushwave.v1.operator_pb2 import TrainingPlan
from hushwave_server.cluster.bus import Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.cluster.settings import Settings
from hushwave_server.logs import log
from hushwave_server.training.archive import Archive
from hushwave_server.training.exchange import Exchanges

LONGEST_REST = 3600.0


class Activity:
    """What the leader and other families see of one family's runs."""

    def __init__(self) -> None:
        self.news, self.between_rounds = asyncio.Event(), asyncio.Event()
        self.between_rounds.set()
        self.engaged: set[str] = set()
        """The homes of the run under way, which no other family may take."""


@dataclass
class Term:
    """What the families share for as long as this replica holds one lease."""

    lease: str
    settings: Settings
    bus: Bus
    roster: Roster
    archive: Archive
    exchanges: Exchanges
    authorities: Callable[[], bytes]
    paused: bool
    plan: TrainingPlan
    pauses: int = 0
    """How often the pause has been read, as it is after each order of an operator."""
    ending: bool = False
    families: dict[str, Activity] = field(default_factory=dict)
    resting: dict[str, float] = field(default_factory=dict)
    faults: defaultdict[str, int] = field(default_factory=lambda: defaultdict(int))
    serials: asyncio.Lock = field(default_factory=asyncio.Lock)

    def wake(self) -> None:
        for family in self.families.values():
            family.news.set()

    def suspend(self, home: str, event: str) -> None:
        """Leaves a home out of rounds, for twice as long each time."""
        self.faults[home] += 1
        self.resting[home] = time.monotonic() + min(self.settings.rest * 2 ** min(self.faults[home], 20), LONGEST_REST)
        log(event, home=home, times=self.faults[home])
