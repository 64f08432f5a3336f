"""A Flower strategy whose every round is a secure sum, and the ServerApp that runs it. Neither knows its Grid."""

import json
import math
import random
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce
from statistics import median

import numpy as np
from google.protobuf.message import DecodeError

from hushwave.v1.home_pb2 import ModelSpec
from hushwave.v1.round_pb2 import Announcement, RoundReply
from hushwave_common.errors import HushwaveError
from hushwave_common.flower import (
    Array,
    ArrayRecord,
    ConfigRecord,
    Context,
    Grid,
    Message,
    MetricRecord,
    ServerApp,
    Strategy,
    reply_in,
    step_message,
)
from hushwave_common.plan import Progress, Vector
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_common.wire import plan_of
from hushwave_server.training.aggregation import Aggregation, Replies, RoundFailed

VECTORS = ("model", "momentum", "energy")
STEPS = (
    Aggregation.take_keys,
    Aggregation.take_shares,
    Aggregation.take_updates,
    Aggregation.take_confirmations,
    Aggregation.take_seeds,
)
app = ServerApp()


@dataclass(frozen=True)
class Orders:
    """The ServerApp's run config, which can hold only scalars."""

    family: str
    spec: str
    """Serialized, in hex."""
    homes: str
    """JSON, from each home's name to its node id."""
    authorities: str
    run: str
    share: float
    first_round: int
    first_serial: int
    rounds: int
    quorum: float
    deadline: float
    cohort_size: int
    review: str = ""
    """The id of the model that the round reviews, if it is no part of a run."""


@app.main()
def main(grid: Grid, context: Context) -> None:
    """Goes on from the progress in the context's state, or from zero, and leaves the new progress there."""
    orders = Orders(**context.run_config)  # type: ignore[arg-type]
    strategy = SecureSum(orders)
    start = context.state.array_records.get("progress") or to_record(
        Progress.starting_from(np.zeros(strategy.plan.size, np.float32))
    )
    steps = len(STEPS) * orders.rounds
    try:
        result = strategy.start(grid, start, steps, orders.deadline)
    finally:
        context.state["faulty"] = ConfigRecord(dict.fromkeys(strategy.faulty, True))
    context.state["progress"] = result.arrays
    context.state["last round"] = result.train_metrics_clientapp[steps]


def cohorts_of(homes: Sequence[str], largest: int) -> list[list[str]]:
    """As few as can be and equal to within one home. They are drawn afresh, so no cohort is stuck with a bad home."""
    count = min(math.ceil(len(homes) / largest), len(homes) // MIN_COHORT)
    shuffled = random.sample(homes, len(homes))
    return [sorted(shuffled[index::count]) for index in range(count)]


def combined(sums: Sequence[Vector]) -> Vector:
    """No cohort's sum counts for more than twice the median length, which limits a bad home in one of them."""
    lengths = [float(np.linalg.norm(each)) for each in sums]
    longest = 2 * median(lengths)
    return reduce(
        np.add,
        (each * (longest / length) if length > longest else each for each, length in zip(sums, lengths, strict=True)),
    )


def to_record(progress: Progress) -> ArrayRecord:
    """As bare bytes, which unlike Flower's usual .npy can be read without a copy."""
    shape = progress.model.shape
    return ArrayRecord({name: Array("float32", shape, "bare", getattr(progress, name).tobytes()) for name in VECTORS})


def from_record(record: ArrayRecord, rounds: int) -> Progress:
    return Progress(rounds, *(np.frombuffer(record[name].data, np.float32) for name in VECTORS))


class SecureSum(Strategy):
    """Each of a secure round's five STEPS is one round of Flower's. The model moves after the last."""

    def __init__(self, orders: Orders) -> None:
        self.plan, self._orders = plan_of(ModelSpec.FromString(bytes.fromhex(orders.spec))), orders
        self._nodes: dict[str, int] = json.loads(orders.homes)
        self._homes = {node: home for home, node in self._nodes.items()}
        self.faulty: set[str] = set()

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        done, step = divmod(server_round - 1, len(STEPS))
        if step == 0:
            self._progress = from_record(arrays, self._orders.first_round + done)
            self._announce(self._orders.first_serial + done, grid.get_node_ids())
        return self._messages()

    def aggregate_train(
        self, server_round: int, replies: Iterable[Message]
    ) -> tuple[ArrayRecord | None, MetricRecord | None]:
        self._take(STEPS[(server_round - 1) % len(STEPS)], self._by_home(replies))
        opened = [cohort.opened for cohort in self._cohorts if cohort.opened]
        if not opened:
            return None, None
        homes = sum(len(each.homes) for each in opened)
        sums = [each.total for each in opened]
        with np.errstate(all="ignore"):  # whoever publishes looks for what is not finite
            total = reduce(np.add, sums) if self._orders.review else combined(sums)  # clipping would bias a count
            after = self._progress.advance(self.plan, total, homes)
        return to_record(after), MetricRecord({"homes": homes, "noise": math.hypot(*(each.noise for each in opened))})

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """Nothing: a home's own metrics never leave it. A review is a secure round like any other."""
        return []

    def aggregate_evaluate(self, server_round: int, replies: Iterable[Message]) -> None:
        return None

    def summary(self) -> None:
        """The coordinator keeps its own log."""

    def _announce(self, serial: int, nodes: Iterable[int]) -> None:
        orders, number = self._orders, self._progress.rounds
        size = self.plan.stages[self.plan.locate(number)[0]].size
        online = [self._homes[node] for node in nodes if node in self._homes]
        model = self._progress.model.astype("<f4").tobytes()
        announcements = (
            Announcement(
                serial=serial,
                family=orders.family,
                run=orders.run,
                number=number,
                share=orders.share,
                cohort=cohort,
                model=model,
                review=orders.review,
            )
            for cohort in cohorts_of(online, orders.cohort_size)
        )
        self._cohorts = [Aggregation(each, size, orders.authorities.encode(), time.time()) for each in announcements]
        self._drawn = len(online)

    def _messages(self) -> list[Message]:
        """Homes that get the same step share its content, so a cohort costs one copy of the model."""
        first: dict[int, Message] = {}
        messages = []
        for cohort in self._cohorts:
            for home, step in cohort.steps.items():
                if like := first.get(id(step)):
                    messages.append(Message(like.content, self._nodes[home], like.metadata.message_type))
                else:
                    messages.append(first.setdefault(id(step), step_message(step, self._nodes[home])))
        return messages

    def _by_home(self, messages: Iterable[Message]) -> Replies:
        replies: dict[str, RoundReply] = {}
        for message in messages:
            with suppress(HushwaveError, DecodeError, KeyError):
                replies[self._homes[message.metadata.src_node_id]] = reply_in(message)
        return replies

    def _take(self, step: Callable[[Aggregation, Replies], None], replies: Replies) -> None:
        """Fails as soon as fewer homes than the quorum remain, so that the rest pay for no more."""
        why = ""
        for cohort in list(self._cohorts):
            try:
                step(cohort, replies)
            except RoundFailed as failure:
                why = f" In one cohort: {failure}"
                self._cohorts.remove(cohort)
            self.faulty |= cohort.faulty
        remaining = sum(len(cohort.opened.homes if cohort.opened else cohort.steps) for cohort in self._cohorts)
        if not remaining or remaining < self._orders.quorum * self._drawn:
            raise RoundFailed(f"{remaining} of {self._drawn} homes were left, which is no quorum.{why}")
