"""The demo's steps: join, notice someone, enroll, federate, grant, ask."""

import math
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

from hushwave.v1 import identity_pb2 as api
from hushwave.v1.operator_pb2 import FamilyStatus
from hushwave_client.agent.page.client import agent_status
from hushwave_client.federation.families import families
from hushwave_client.federation.joining import join
from hushwave_client.federation.uplink import fetch_offer
from hushwave_client.privacy.grants import approve, proposed
from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_files
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import rooms
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.demo.stages import ROOM, Simulated, Stage
from hushwave_lab.loopback.federation import Federation
from hushwave_provider.client import NotAnswered, Provider

TRAINING_SECONDS = 3600
PATIENCE_SECONDS = 60
STAY_SECONDS = 12
"""Of signal."""
TERMS = api.Terms(
    kinds=[api.KIND_IDENTIFY, api.KIND_VERIFY, api.KIND_WATCH],
    names=True,
    occupancy=True,
    per_day=10_000,
    watch_seconds=1,
    days=7,
)


@dataclass(frozen=True)
class House:
    stage: Stage
    home: Home

    @property
    def name(self) -> str:
        return self.stage.name


@dataclass(frozen=True)
class Call:
    """One visit, and what the provider was told of it."""

    home: str
    visitor: str
    resident: bool
    sighting: api.Sighting
    milliseconds: float


def move_in(federation: Federation, stage: Stage, home: Home, recipe: str) -> House:
    """Join, and start the home's agent."""
    home.change_setting("recipe", to=recipe)
    home.change_setting("page", "port", to=0)
    home.change_setting("page", "search_on", to="127.0.0.1")
    home.change_setting("privacy", "train_unaccounted", to=recipe == "rfbp")
    join(home, federation.invite(Role.HOME, stage.name))
    federation.spawn(stage.name, "agent", "--home", home.folder)
    return House(stage, home)


def first_visit(federation: Federation, house: House) -> list[str]:
    """What the home says of its room before someone comes, while they are there and after they have gone."""
    said: list[str] = []
    for person in (None, house.stage.residents[0], None):
        house.stage.show(house.home, person)
        _hear(federation, house, STAY_SECONDS if said else STAY_SECONDS / 2)
        said.append("occupied" if _room(house).get("occupied") else "empty")
    return said


def enroll(house: House) -> None:
    stage, home = house.stage, house.home
    if empty := stage.empty_room():
        enrolling.keep_empty(home, describe_files(home, ROOM, empty))
    files = {person: stage.enrollment(person) for person in stage.residents}
    batch = describe_files(home, ROOM, [path for theirs in files.values() for path in theirs])
    described = {Path(each.label): each for each in batch.recordings}
    labelled = {
        person: replace(batch, recordings=[replace(described[path], activity=doing) for path, doing in theirs.items()])
        for person, theirs in files.items()
    }
    enrolling.enroll_together(home, labelled)


def federate(federation: Federation, houses: Sequence[House]) -> FamilyStatus | None:
    """One run of the largest family, until each of its homes holds the model. None if too few homes can share one."""
    federation.wait_for(lambda: sum(h.online for h in federation.operator.homes()) == len(houses), "the homes")
    kinds = [family for house in houses for family in families(house.home)]
    largest = max(kinds, key=kinds.count, default="")
    if (size := kinds.count(largest)) < MIN_COHORT:
        return None

    def status() -> FamilyStatus:
        return next((each for each in federation.operator.training().families if each.id == largest), FamilyStatus())

    federation.wait_for(lambda: status().homes == size, "the homes to be ready")
    federation.operator.resume()
    with Progress(TextColumn("  secure rounds"), BarColumn(), MofNCompleteColumn()) as progress:
        bar = progress.add_task("", total=status().rounds)

        def published() -> FamilyStatus | None:
            now = status()
            progress.update(bar, completed=now.rounds if now.model else now.round)
            return now if now.model else None

        done = federation.wait_for(published, "the training", TRAINING_SECONDS)
    federation.wait_for(
        lambda: sum(home.models.get(largest) == done.model for home in federation.operator.homes()) == size,
        "the homes to take the model",
        TRAINING_SECONDS,
    )
    return done


def adopters(houses: Sequence[House]) -> int:
    return sum(rooms(house.home)[ROOM].adopted for house in houses)


def refusal_of(provider: Provider, house: House) -> str:
    try:
        provider.identify(house.name)
    except NotAnswered as refusal:
        return refusal.status.name
    raise HushwaveError(f"{house.name} answered a provider that has no grant. Please report this fault.")


def grant(provider: Provider, house: House) -> None:
    code = provider.pair(TERMS, "Greet residents at the door")
    asked = proposed(*fetch_offer(house.home, code), code, time.time())
    approve(house.home, replace(asked, residents=house.stage.residents))


def visit_all(federation: Federation, provider: Provider, houses: Sequence[House]) -> list[Call]:
    def visits(house: House) -> list[Call]:
        people = [*house.stage.residents, *filter(None, [house.stage.stranger])]
        return [_visit(federation, provider, house, person) for person in people]

    with ThreadPoolExecutor(len(houses)) as pool:
        return [call for calls in pool.map(visits, houses) for call in calls]


def _visit(federation: Federation, provider: Provider, house: House, person: str) -> Call:
    """The provider keeps asking while the person stays, and any name that it is told counts."""

    calls = []
    vacant = api.PRESENCE_NOBODY if isinstance(house.stage, Simulated) else api.PRESENCE_NO_SIGNAL

    def ask() -> api.Sighting:
        asked = time.perf_counter()
        [sighting] = provider.identify(house.name).findings.sightings
        milliseconds = 1000 * (time.perf_counter() - asked)
        calls.append(Call(house.name, person, person in house.stage.residents, sighting, milliseconds))
        return sighting

    house.stage.show(house.home, None)  # nothing of an earlier visit reaches into this one
    _hear(federation, house, math.inf, until=lambda: ask().presence == vacant)
    house.stage.show(house.home, person)
    _hear(federation, house, STAY_SECONDS, until=lambda: bool(ask().resident.name))
    return calls[-1]


def _hear(federation: Federation, house: House, seconds: float, until: Callable[[], bool] = lambda: False) -> None:
    """Waits until the home has heard so much more signal, or `until` holds, or patience runs out."""
    end, deadline = _room(house).get("seconds", 0) + seconds, time.monotonic() + PATIENCE_SECONDS
    federation.wait_for(
        lambda: until() or _room(house).get("seconds", 0) >= end or time.monotonic() > deadline,
        "the signal",
        2 * PATIENCE_SECONDS,
    )


def _room(house: House) -> dict[str, Any]:
    """As the home's page shows it. Empty until the agent has it."""
    status = agent_status(house.home) or {}
    return next((room for room in status.get("rooms", []) if room["room"] == ROOM), {})
