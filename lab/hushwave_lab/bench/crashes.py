"""kill -9 in the middle of a home's writes, and whether all that was acknowledged is still there."""

import multiprocessing
import random
import time
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import count
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from hushwave.v1.home_pb2 import Model
from hushwave.v1.round_pb2 import Announcement
from hushwave_client.federation.families import Family, families, take_model
from hushwave_client.federation.shard import Shard
from hushwave_client.privacy.accountant import Budget, round_cost
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import enroll
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM, model_for, rooms, takes
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector
from hushwave_lab.bench.agent import RESIDENTS
from hushwave_lab.loopback.agents import ROOM
from hushwave_lab.simulator.body import Body

NOISE = 500.0
"""So much that no recording's budget runs out, and every round is charged."""
FILES = 2
"""In each enrollment, which must keep both or neither."""


def enrollment(home: Home, number: int) -> None:
    paths = [home.folder.with_name(f"take-{part}.csv") for part in range(FILES)]
    for part, path in enumerate(paths):
        path.write_bytes(ROOM.capture([Body.of(RESIDENTS[0])], "stand", 2, 1000 + FILES * number + part))
    enroll(home, RESIDENTS[0], describe_files(home, DEFAULT_ROOM, paths, f"number {number}"))


def training(home: Home, number: int) -> None:
    family = _family(home)
    announcement = Announcement(serial=number, cohort=["a", "b", "c"], model=_weights(family, 0).tobytes())
    Shard(home, family).contribute(announcement, NOISE, time.time())


def adoption(home: Home, number: int) -> None:
    family = _family(home)
    take_model(home, Model(family=family.id, weights=_weights(family, number).tobytes()))


WRITES: tuple[Callable[[Home, int], None], ...] = (enrollment, training, adoption)


@dataclass
class Acknowledged:
    """Each write has a number of its own. The one after a kind's last may have been cut short, or not."""

    numbers: dict[str, list[int]] = field(default_factory=lambda: {write.__name__: [] for write in WRITES})
    next: int = 1


def kill_during(folder: Path, write: Callable[[Home, int], None], done: Acknowledged, chance: random.Random) -> None:
    """At a moment that is spread evenly over the time that such a write takes."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload([__name__])
    receipts, end = context.Pipe(duplex=False)
    writer = context.Process(target=_keep_writing, args=(folder, write, done.next, end))
    writer.start()
    end.close()
    numbers = done.numbers[write.__name__]
    with receipts:
        try:
            numbers.append(receipts.recv())
            began = time.monotonic()
            numbers.append(receipts.recv())
            time.sleep(chance.uniform(0, 2 * (time.monotonic() - began)))
        except EOFError:
            raise HushwaveError(f"The {write.__name__} failed by itself. Put right what it says above.") from None
        finally:
            writer.kill()
            writer.join()
        with suppress(EOFError):
            while True:
                numbers.append(receipts.recv())
    done.next = numbers[-1] + 2


def losses(folder: Path, done: Acknowledged) -> Iterator[str]:
    with Home(folder) as home:
        room, kept, ledger = rooms(home)[DEFAULT_ROOM], takes(home, DEFAULT_ROOM), read_ledger(home)
        enrolled = Counter(take.activity for take in kept.values() if take.activity.startswith("number"))
        if any(f"number {number}" not in enrolled for number in done.numbers["enrollment"]):
            yield "an enrollment is gone"
        if set(enrolled.values()) - {FILES} or room.takes != Counter(take.person for take in kept.values()):
            yield "an enrollment was kept in part"
        if room.judge(next(iter(kept.values())).windows).best != RESIDENTS[0]:
            yield "the gallery no longer knows its resident"

        budget, rounds = Budget.of(home.settings().privacy), done.numbers["training"]
        due = budget.part_spent(len(rounds) * round_cost(_family(home).plan.stages[0].sample_rate, NOISE))
        if ledger.restored:
            yield "the ledger no longer trusts itself"
        if ledger.spent(room.recordings[:1], budget)[0] < 0.999 * due or ledger.update_serial < max(rounds, default=0):
            yield "budget was refunded"

        model = model_for(home, room.setup)
        for last in done.numbers["adoption"][-1:]:
            if model is None or not any(np.array_equal(model, _weights(_family(home), n)) for n in (last, last + 1)):
                yield "a model is gone"


def crash(folder: Path, kills: int) -> tuple[Acknowledged, list[str]]:
    """The home is a furnished one. What was lost is told once for each kill after which it was missed."""
    done, lost, chance = Acknowledged(), list[str](), random.Random(0)
    for kill in range(kills):
        kill_during(folder, WRITES[kill % len(WRITES)], done, chance)
        lost += losses(folder, done)
    return done, lost


def _keep_writing(folder: Path, write: Callable[[Home, int], None], first: int, receipts: Connection) -> None:
    home = Home(folder)
    for number in count(first):
        write(home, number)
        receipts.send(number)


def _family(home: Home) -> Family:
    return next(iter(families(home).values()))


def _weights(family: Family, number: int) -> Vector:
    return np.random.default_rng(number).normal(0, 0.01, family.plan.size).astype("<f4")
