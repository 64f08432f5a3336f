"""Every replica stands for the lease. The one that holds it trains all families."""

import asyncio
import logging
import secrets
from collections.abc import Callable
from contextlib import suppress

from prometheus_client import Gauge
from redis import RedisError

from hushwave.v1.replica_pb2 import Envelope
from hushwave_common.flower import stand_in_for_runtime
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_server.cluster.bus import EVERYONE, Bus
from hushwave_server.cluster.roster import Roster
from hushwave_server.cluster.settings import Settings
from hushwave_server.logs import log
from hushwave_server.tasks import cancel_all, first_of, on_each, wait_for
from hushwave_server.training.archive import Archive, Deposed
from hushwave_server.training.exchange import Exchanges
from hushwave_server.training.runs import BUDGET_LEFT, HALTED, Runs
from hushwave_server.training.term import Term

LEADING = Gauge("hushwave_leader", "1 while this replica leads training.")


class Leader:
    def __init__(
        self, settings: Settings, bus: Bus, roster: Roster, archive: Archive, authorities: Callable[[], bytes]
    ) -> None:
        self._settings, self._bus, self._roster, self._archive = settings, bus, roster, archive
        self._authorities, self._exchanges = authorities, Exchanges(bus, roster)
        self._term: Term | None = None
        self._vacant, self._pause_stale, self._news = asyncio.Event(), asyncio.Event(), asyncio.Event()
        self._plan_stale = asyncio.Event()
        self._retiring, self._retired = asyncio.Event(), asyncio.Event()
        bus.on_change("lease", self._vacant.set)
        bus.on_change("paused", self._pause_stale.set)
        bus.on_change("plan", self._plan_stale.set)
        bus.on_change("models", self._news.set)
        roster.when_changed.append(lambda _: self._news.set())
        LEADING.set_function(lambda: self._term is not None)
        stand_in_for_runtime()
        logging.getLogger("flwr").setLevel(logging.ERROR)

    async def run(self) -> None:
        await first_of(
            self._stand(), on_each(self._pause_stale, self._read_pause), on_each(self._plan_stale, self._read_plan)
        )

    async def _stand(self) -> None:
        while not self._retiring.is_set():
            self._vacant.clear()
            lease = f"{self._settings.name}/{secrets.token_hex(8)}"
            with suppress(RedisError, Deposed):
                if self._bus.connected and await self._archive.take_lease(lease):
                    await self._lead(lease)
                    await self._archive.give_up_lease(lease)
                    self._bus.send(EVERYONE, Envelope(changed="lease"))
            await wait_for(self._vacant, 0.5)
        self._retired.set()
        await asyncio.Future()

    async def retire(self) -> None:
        """Finishes the rounds in progress, and hands over."""
        self._retiring.set()
        self._vacant.set()
        await self._retired.wait()

    async def _read_pause(self) -> None:
        """Followers read it too, so that any of them can put it back."""
        paused = await self._archive.paused()
        if self._term:
            self._term.paused, self._term.pauses = paused, self._term.pauses + 1
            self._term.wake()

    async def _read_plan(self) -> None:
        plan = await self._archive.plan()
        if self._term:
            self._term.plan = plan
            self._term.wake()

    async def _lead(self, lease: str) -> None:
        paused, plan = await self._archive.paused(), await self._archive.plan()
        term = self._term = Term(
            lease,
            self._settings,
            self._bus,
            self._roster,
            self._archive,
            self._exchanges,
            self._authorities,
            paused,
            plan,
        )
        log("leading")
        try:
            await first_of(self._keep_lease(lease), self._train(term), self._wind_up(term))
            log("no longer leading", why="this replica is stopping")
        except (RedisError, Deposed) as cause:
            log("no longer leading", logging.WARNING, why=type(cause).__name__)
        finally:
            self._term = None
            BUDGET_LEFT.clear()
            HALTED.clear()

    async def _keep_lease(self, lease: str) -> None:
        while True:
            await asyncio.sleep(1)
            await self._archive.keep_lease(lease)

    async def _wind_up(self, term: Term) -> None:
        await self._retiring.wait()
        term.ending = True
        for runs in list(term.families.values()):
            await runs.between_rounds.wait()

    async def _train(self, term: Term) -> None:
        """Gives each family that is large enough a task, and passes on the roster's news and the first error."""
        tasks: list[asyncio.Task[None]] = []
        try:
            while not (failed := [task for task in tasks if task.done()]):
                self._news.clear()
                for family, homes in self._roster.families.items():
                    if len(homes) >= MIN_COHORT and family not in term.families:
                        runs = term.families[family] = Runs(term, family, self._roster.specs[family])
                        tasks.append(asyncio.create_task(runs.run()))
                        tasks[-1].add_done_callback(lambda _: self._news.set())
                term.wake()
                await self._news.wait()
            failed[0].result()
        finally:
            await cancel_all(tasks)
