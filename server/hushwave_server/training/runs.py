"""One family's runs: when one starts, who is in each round, and what becomes of the result."""

import asyncio
import json
import logging
import random
import secrets
import time
from collections.abc import Collection, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from dataclasses import asdict
from statistics import mode

import numpy as np
from prometheus_client import Counter, Gauge, Histogram
from redis import RedisError

from hushwave.v1.home_pb2 import ModelSpec
from hushwave.v1.operator_pb2 import Review
from hushwave.v1.replica_pb2 import Envelope, FamilyRecord
from hushwave.v1.round_pb2 import Recall, RoundReply, RoundStep
from hushwave_common.flower import Context, RecordDict
from hushwave_common.plan import Progress
from hushwave_common.review import REVIEW_PLAN, REVIEW_SHARE, review_of
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_common.wire import digest, plan_of, spec_of, tuned, weights_of
from hushwave_server.cluster.bus import EVERYONE
from hushwave_server.limits import MAX_ROUND_BYTES
from hushwave_server.logs import log
from hushwave_server.tasks import wait_for
from hushwave_server.training.aggregation import RoundFailed, Steps
from hushwave_server.training.archive import Deposed, Overtaken
from hushwave_server.training.grid import StreamGrid
from hushwave_server.training.policy import (
    budget_left,
    lost_model,
    not_as_planned,
    part_of_run,
    spent,
    too_few,
    too_little_gain,
)
from hushwave_server.training.strategy import Orders, app, from_record, to_record
from hushwave_server.training.term import LONGEST_REST, Activity, Term

PAUSED = "An operator has paused training."
HALT_SECONDS = 86400.0
ROUNDS = Counter("hushwave_rounds", "Rounds that this replica led.", ["outcome"])
APPLIED, FAILED = map(ROUNDS.labels, ("applied", "failed"))  # at 0 from the start, or `increase` misses the first
ROUND_TIME = Histogram("hushwave_round_seconds", "Length of a round.", buckets=(0.03, 0.1, 0.3, 1, 3, 10, 30, 100, 300))
BUDGET_LEFT = Gauge("hushwave_budget_left", "The part of its budget left to a family's oldest recording.", ["family"])
HALTED = Gauge("hushwave_run_halted", "1 while failed rounds have halted a family's run.", ["family"])
THREADS = ThreadPoolExecutor(64, "round")


class Runs(Activity):
    def __init__(self, term: Term, family: str, spec: ModelSpec) -> None:
        self._term, self._family, self._spec, self._plan = term, family, spec, plan_of(spec)
        super().__init__()
        self._why: str | None = None
        self._paid = False
        HALTED.labels(family).set(0)

    async def run(self) -> None:
        while True:
            try:
                self.news.clear()
                record, progress = await self._term.archive.checkpoint(self._family)
                if (left := budget_left(record)) is not None:
                    BUDGET_LEFT.labels(self._family).set(left)
                await (self._finish(record, progress) if progress else self._begin(record))
            except Overtaken:
                pass
            except (RedisError, Deposed):
                raise
            except Exception:  # one family's fault must stop neither the others nor any query
                logging.getLogger("hushwave").exception("training failed", extra={"facts": {"family": self._family}})
                await self._stand_by("Training failed, and is tried again in ten minutes. See the leader's log.", 600)
            self._disengage()
            self.between_rounds.set()

    async def _begin(self, record: FamilyRecord) -> None:
        """Takes one step towards a run. The caller reads the record again, and comes back."""
        term = self._term
        if record.reviewing:
            await self._review(record)
            return
        if why := self._why_not_begin(record):
            await self._wait(why)
            return
        await self._say("A run starts shortly, or a lost model is fetched. Until then other homes can still join.")
        await asyncio.sleep(term.settings.settle)
        if self._why_not_begin(record):
            return
        tuning = mode(part.tuning for part in term.roster.willing(self._family).values())
        record.spec.CopyFrom(tuned(self._spec, tuning))
        if lost := self._lost_model(record):
            await self._recall(record, *lost)
            return
        model = np.zeros(self._plan.size, np.float32)
        if record.model:
            model = weights_of((await term.archive.model(self._family, record.model)).weights, self._plan)
        record.spent = spent(record)
        record.run, record.share, record.homes = secrets.token_hex(8), term.settings.share, len(self._choose()[0])
        await term.archive.save(term.lease, self._family, record, Progress.starting_from(model))
        log("run started", family=self._family, run=record.run)

    def _why_not_begin(self, record: FamilyRecord) -> str:
        if lost := self._lost_model(record):
            return "" if self._holders(lost[0]) else "No home that holds the lost model can be asked for it yet."
        willing = self._term.roster.willing(self._family)
        return (
            self._choose()[1]
            or not_as_planned(willing, self._term.plan, record)
            or too_little_gain(willing.values(), record)
        )

    async def _review(self, record: FamilyRecord) -> None:
        """A home pays for one review only, so one that fails after that is not repeated."""
        term, model = self._term, record.reviewing
        willing = term.roster.willing(self._family).items()
        able = {home for home, part in willing if part.model == model and not part.reviewed}
        homes, why = self._choose(among=able)
        if len(able) < MIN_COHORT <= len(willing) and not term.paused:
            await self._end_review(model, f"Only {len(able)} homes online hold that model and have not reviewed.")
            return
        if why:
            await self._wait(f"A review waits. {why}")
            return
        serial = await self._engage(record, homes)
        terms = FamilyRecord(spec=spec_of("", (), REVIEW_PLAN, 0, 0), run=f"review {serial}", share=REVIEW_SHARE)
        start = Progress.starting_from(np.zeros(REVIEW_PLAN.size, np.float32))
        try:
            summed, counted, noise = await self._round(terms, start, serial, homes, set(), review=model)
        except RoundFailed as failure:
            await self._end_review(model, str(failure), paid=self._paid)
        else:
            await self._end_review(model, found=review_of(summed.model, counted, noise), paid=self._paid)

    async def _end_review(self, model: str, why_not: str = "", found: Review | None = None, paid: bool = False) -> None:
        """On the record as it is now: an operator's order in the meantime undoes neither the result nor its cost."""

        def conclude(record: FamilyRecord) -> None:
            record.spent = spent(record) + REVIEW_SHARE * paid
            if record.reviewing == model:
                record.reviewing = ""
            for each in record.models:
                if each.id == model:
                    each.review_failure = why_not
                    if found is not None:
                        each.review.CopyFrom(found)

        await self._term.archive.amend(self._term.lease, self._family, conclude)
        log("review failed" if why_not else "model reviewed", family=self._family, model=model, why=why_not)

    async def _engage(self, record: FamilyRecord, homes: list[str]) -> int:
        """Takes these homes for a round, and gives its serial."""
        term, self.engaged = self._term, set(homes)
        self.between_rounds.clear()
        await self._say("")
        async with term.serials:
            return await term.archive.next_serial(term.lease, self._family, record)

    def _lost_model(self, record: FamilyRecord) -> tuple[str, int] | None:
        return lost_model(self._term.roster.families.get(self._family, {}).values(), record)

    def _holders(self, model: str) -> list[str]:
        term, now = self._term, time.monotonic()
        holders = {home for home, part in term.roster.willing(self._family).items() if part.model == model}
        return [home for home in self._free(holders) if term.resting.get(home, 0) <= now]

    async def _recall(self, record: FamilyRecord, model: str, holders: int) -> None:
        """The id is a digest of the weights, so one home's copy is as good as all of theirs."""
        term, home = self._term, random.choice(self._holders(model))
        self.engaged = {home}
        async with term.serials:
            serial = await term.archive.next_serial(term.lease, self._family, record)
        step = RoundStep(serial=serial, recall=Recall(family=self._family, model=model))
        weights = (
            (await self._exchange({home: step}, term.settings.round_deadline, {home})).get(home, RoundReply()).model
        )
        if digest(weights) == model:
            await self._publish(record, Progress.starting_from(weights_of(weights, self._plan)), holders)
            log("model recovered", family=self._family, model=model, homes=holders)
        else:
            term.suspend(home, "a home did not return the model that it holds")

    async def _publish(self, record: FamilyRecord, progress: Progress, homes: int, try_on: Sequence[str] = ()) -> str:
        model = await self._term.archive.publish(self._term.lease, self._family, record, progress, homes, try_on)
        self._term.bus.send(EVERYONE, Envelope(changed="models"))
        return model

    async def _finish(self, record: FamilyRecord, progress: Progress) -> None:
        term, family, veterans, failures, wasted = self._term, self._family, set[str](), 0, 0
        while record.run:
            homes = await self._homes(record)
            serial, cost = await self._engage(record, homes), record.share * part_of_run(self._plan, progress.rounds)
            started, facts = time.monotonic(), {"family": family, "run": record.run}
            try:
                progress, counted, _ = await self._round(record, progress, serial, homes, veterans)
            except RoundFailed as failure:
                failures, wasted = failures + 1, wasted + self._paid
                FAILED.inc()
                if self._paid:
                    record.spent = spent(record) + cost
                    await term.archive.note(term.lease, family, record)
                if wasted < max(2, self._plan.rounds):
                    await self._back_off(failure, failures)
                else:
                    await self._halt(failure)
                    failures = wasted = 0
                continue
            failures, seconds, record.spent = 0, time.monotonic() - started, spent(record) + cost
            if not np.isfinite([progress.model, progress.momentum, progress.energy]).all():
                await term.archive.abandon(term.lease, family, record)
                log("run abandoned, as its model is not finite", logging.ERROR, **facts)
                return
            if progress.rounds < self._plan.rounds:
                await term.archive.save(term.lease, family, record, progress)
            else:
                model = await self._publish(record, progress, counted, term.plan.trial_homes)
                log("model published", logging.INFO, **facts, model=model, trial_homes=len(record.trial_homes))
            APPLIED.inc()
            ROUND_TIME.observe(seconds)
            log("round applied", logging.INFO, **facts, round=progress.rounds, homes=counted, seconds=round(seconds, 3))
            self.between_rounds.set()

    async def _back_off(self, failure: RoundFailed, failures: int) -> None:
        """Far longer if homes have paid for the round, since a few such in a row make them stop for hours."""
        seconds = min(8.0 ** min(failures - 1, 4), LONGEST_REST if self._paid else 16)
        log("round failed", logging.WARNING, family=self._family, why=str(failure), retry_seconds=seconds)
        await self._stand_by(f"The last round failed, and is tried again within {seconds:.0f} s. {failure}", seconds)

    async def _halt(self, failure: RoundFailed) -> None:
        """Or one home that spoils every sum would spend all the others' budgets within minutes."""
        log("run halted", logging.ERROR, family=self._family, why=str(failure))
        why = f"Failed rounds have cost as much as a run. Pause and resume to try again before tomorrow. {failure}"
        self.between_rounds.set()
        until, pauses = time.monotonic() + HALT_SECONDS, self._term.pauses
        with HALTED.labels(self._family).track_inprogress():
            while self._term.pauses == pauses and time.monotonic() < until:
                self.news.clear()
                await self._wait(why, until)

    async def _stand_by(self, why: str, seconds: float) -> None:
        self._disengage()
        self.between_rounds.set()
        await self._say(why)
        await asyncio.sleep(seconds)

    async def _round(
        self,
        record: FamilyRecord,
        progress: Progress,
        serial: int,
        homes: list[str],
        veterans: set[str],
        review: str = "",
    ) -> tuple[Progress, int, float]:
        """Runs the ServerApp for one round in a thread, whose exchanges come back to this task.

        It also gives how many homes were in the sum, and the noise in that.
        """
        settings, loop, newcomers = self._term.settings, asyncio.get_running_loop(), set(homes) - veterans
        veterans.update(homes)
        self._paid, over, exchanges = False, False, set[asyncio.Task[object] | None]()

        async def exchange(steps: Steps, deadline: float) -> dict[str, RoundReply]:
            if over:
                raise CancelledError
            exchanges.add(asyncio.current_task())
            return await self._exchange(steps, deadline, newcomers)

        grid = StreamGrid(homes, lambda *step: asyncio.run_coroutine_threadsafe(exchange(*step), loop).result())
        orders = Orders(
            family=self._family,
            spec=record.spec.SerializeToString().hex(),
            homes=json.dumps(grid.nodes),
            authorities=self._term.authorities().decode(),
            run=record.run,
            share=record.share,
            first_round=progress.rounds,
            first_serial=serial,
            rounds=1,
            quorum=settings.quorum,
            deadline=settings.round_deadline,
            cohort_size=settings.cohort_size,
            review=review,
        )
        context = Context(1, 1, {}, RecordDict({"progress": to_record(progress)}), asdict(orders))
        try:
            await loop.run_in_executor(THREADS, app, grid, context)
        finally:
            over = True
            for task in filter(None, exchanges):
                task.cancel()
            for home in context.state.config_records.get("faulty", {}):
                self._term.suspend(home, "a home sent unreadable shares")
        counted, noise = (context.state.metric_records["last round"][each] for each in ("homes", "noise"))
        assert isinstance(counted, int)
        assert isinstance(noise, float)
        return from_record(context.state.array_records["progress"], progress.rounds + 1), counted, noise

    async def _exchange(self, steps: Steps, deadline: float, newcomers: set[str]) -> dict[str, RoundReply]:
        term = self._term
        exchange = await term.exchanges.make(steps, deadline, newcomers)
        for home, reply in exchange.replies.items():
            self._paid |= reply.HasField("update")
            if reply.HasField("refusal"):
                term.resting[home] = time.monotonic() + term.settings.rest
        for home in exchange.awaited:
            term.suspend(home, "a home missed its deadline")
        return exchange.replies

    async def _homes(self, record: FamilyRecord) -> list[str]:
        """Waits until there can be a round. In an outage, the few who are left would pay for little but noise."""
        patience = time.monotonic() + LONGEST_REST
        while True:
            self.news.clear()
            homes, why = self._choose()
            if not why and len(homes) < record.homes / 2 and time.monotonic() < patience:
                why = f"Only {len(homes)} of the {record.homes} homes that began the run are left. It waits an hour."
            if not why:
                return homes
            await self._wait(why, patience)

    async def _wait(self, why: str, *moments: float) -> None:
        """For news, the end of a home's rest, or one of these moments."""
        self._disengage()
        await self._say(why)
        now = time.monotonic()
        waits = [until - now for until in (*self._term.resting.values(), *moments) if until > now]
        await wait_for(self.news, min(waits, default=None))
        await asyncio.sleep(len(self._term.roster.seats) / 50_000)  # a large fleet's news is taken in batches

    def _choose(self, among: Collection[str] | None = None) -> tuple[list[str], str]:
        """The homes for a round, or why there can be none."""
        term, now = self._term, time.monotonic()
        if term.paused or term.ending:
            return [], PAUSED if term.paused else "The leader is handing over."
        willing = term.roster.willing(self._family) if among is None else among
        if why := too_few(len(willing)):
            return [], why
        homes = {home for home in willing if term.resting.get(home, 0) <= now}
        if len(homes) < MIN_COHORT:
            return [], f"{len(willing) - len(homes)} of {len(willing)} homes rest, having refused or missed a round."
        free = self._free(homes)
        if len(free) < (MIN_COHORT if self.engaged else len(homes)):
            return [], "Some of its homes are training another family's model first."
        most = min(term.settings.round_homes, MAX_ROUND_BYTES // (4 * self._plan.size))
        return random.sample(sorted(free), min(len(free), most)), ""

    def _free(self, homes: set[str]) -> set[str]:
        return homes.difference(*(runs.engaged for runs in self._term.families.values() if runs is not self))

    def _disengage(self) -> None:
        if self.engaged:
            self.engaged = set()
            self._term.wake()

    async def _say(self, why: str) -> None:
        if why != self._why:
            self._why = why
            await self._term.archive.note_reason(self._family, why)
