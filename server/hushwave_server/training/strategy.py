"""A Flower strategy whose every round is a secure sum, and the ServerApp that runs it. Neither knows its Grid."""

import json
import math
import random
import time
from collections.abc import Generator, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import reduce

import numpy as np
from google.protobuf.message import DecodeError

from hushwave.v1.home_pb2 import Blueprint
from hushwave.v1.round_pb2 import Announcement, RoundReply
from hushwave_common.errors import HushwaveError
from hushwave_common.flower import reply_in, step_message
from hushwave_common.plan import Progress
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_common.wire import family_id, plan_of
from hushwave_server.training.aggregation import Opened, Replies, RoundFailed, Steps, tally

# isort: split
from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Message, MetricRecord
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import Strategy

VECTORS = ("model", "momentum", "energy")
app = ServerApp()


@dataclass(frozen=True)
class Orders:
    """The ServerApp's run config, which can hold only scalars."""

    blueprint: str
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


@app.main()
def main(grid: Grid, context: Context) -> None:
    """Goes on from the progress in the context's state, or from zero, and leaves the new progress there."""
    orders = Orders(**context.run_config)  # type: ignore[arg-type]
    strategy = SecureSum(orders)
    start = context.state.array_records.get("progress") or to_record(
        Progress.starting_from(np.zeros(strategy.plan.size, np.float32))
    )
    result = strategy.start(grid, start, orders.rounds, orders.deadline)
    context.state["progress"] = result.arrays
    context.state["last round"] = result.train_metrics_clientapp[orders.rounds]


def cohorts_of(homes: Sequence[str], largest: int) -> list[list[str]]:
    """As few as can be and equal to within one home. They are drawn afresh, so no cohort is stuck with a bad home."""
    count = min(math.ceil(len(homes) / largest), len(homes) // MIN_COHORT)
    shuffled = random.sample(homes, len(homes))
    return [sorted(shuffled[index::count]) for index in range(count)]


def to_record(progress: Progress) -> ArrayRecord:
    """As bare bytes, which unlike Flower's usual .npy can be read without a copy."""
    shape = progress.model.shape
    return ArrayRecord({name: Array("float32", shape, "bare", getattr(progress, name).tobytes()) for name in VECTORS})


def from_record(record: ArrayRecord, rounds: int) -> Progress:
    return Progress(rounds, *(np.frombuffer(record[name].data, np.float32) for name in VECTORS))


class SecureSum(Strategy):
    """Of a round's five exchanges, `configure_train` makes four and `aggregate_train` gets the replies to the last.

    A round raises RoundFailed as soon as fewer homes than the quorum remain, so that the rest pay for no more.
    """

    def __init__(self, orders: Orders) -> None:
        blueprint = Blueprint.FromString(bytes.fromhex(orders.blueprint))
        self.plan, self._family, self._orders = plan_of(blueprint), family_id(blueprint), orders
        self._nodes: dict[str, int] = json.loads(orders.homes)
        self._homes = {node: home for home, node in self._nodes.items()}
        self._tallies: list[Generator[Steps, Replies, Opened]] = []
        self._cohort_of: dict[str, int] = {}
        self._steps: dict[int, Steps] = {}
        self._opened: list[Opened] = []

    def configure_train(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        orders, now = self._orders, time.time()
        self._progress = from_record(arrays, orders.first_round + server_round - 1)
        self._size = self.plan.stages[self.plan.locate(self._progress.rounds)[0]].size
        online = [self._homes[node] for node in grid.get_node_ids() if node in self._homes]
        cohorts = cohorts_of(online, orders.cohort_size)
        self._cohort_of = {home: index for index, cohort in enumerate(cohorts) for home in cohort}
        announcements = (
            Announcement(
                serial=orders.first_serial + server_round - 1,
                family=self._family,
                run=orders.run,
                number=self._progress.rounds,
                share=orders.share,
                cohort=cohort,
                model=self._progress.model.astype("<f4").tobytes(),
            )
            for cohort in cohorts
        )
        self._tallies = [tally(each, self._size, orders.authorities.encode(), now) for each in announcements]
        self._steps, self._opened = dict(enumerate(map(next, self._tallies))), []
        for _ in range(4):
            self._take(grid.send_and_receive(self._messages(), timeout=orders.deadline))
        return self._messages()

    def aggregate_train(self, server_round: int, replies: Iterable[Message]) -> tuple[ArrayRecord, MetricRecord]:
        self._take(replies)
        total = reduce(np.add, (opened.total for opened in self._opened))
        homes = sum(len(opened.homes) for opened in self._opened)
        with np.errstate(all="ignore"):  # whoever publishes looks for what is not finite
            after = self._progress.advance(self.plan, total, homes)
        return to_record(after), MetricRecord({"homes": homes})

    def configure_evaluate(
        self, server_round: int, arrays: ArrayRecord, config: ConfigRecord, grid: Grid
    ) -> Iterable[Message]:
        """Nothing: a home's metrics would be one more thing that leaves it."""
        return []

    def aggregate_evaluate(self, server_round: int, replies: Iterable[Message]) -> None:
        return None

    def summary(self) -> None:
        """The coordinator keeps its own log."""

    def _messages(self) -> list[Message]:
        """Homes that get the same step share its content, so a cohort costs one copy of the model."""
        first: dict[int, Message] = {}
        messages = []
        for steps in self._steps.values():
            for home, step in steps.items():
                if like := first.get(id(step)):
                    messages.append(Message(like.content, self._nodes[home], like.metadata.message_type))
                else:
                    messages.append(first.setdefault(id(step), step_message(step, self._nodes[home])))
        return messages

    def _take(self, messages: Iterable[Message]) -> None:
        replies: dict[int, dict[str, RoundReply]] = {cohort: {} for cohort in self._steps}
        for message in messages:
            with suppress(HushwaveError, DecodeError, KeyError):
                home = self._homes[message.metadata.src_node_id]
                replies[self._cohort_of[home]][home] = reply_in(message)
        why = ""
        for cohort in list(self._steps):
            try:
                self._steps[cohort] = self._tallies[cohort].send(replies.pop(cohort))
                continue
            except StopIteration as finished:
                self._opened.append(finished.value)
            except RoundFailed as failure:
                why = f" In one cohort: {failure}"
            del self._steps[cohort]
        remaining = sum(map(len, self._steps.values())) + sum(len(opened.homes) for opened in self._opened)
        if not remaining or remaining < self._orders.quorum * len(self._cohort_of):
            raise RoundFailed(f"{remaining} of {len(self._cohort_of)} homes were left, which is no quorum.{why}")
