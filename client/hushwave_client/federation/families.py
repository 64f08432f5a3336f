"""Which shared models a home's rooms can train and use."""

from dataclasses import dataclass, field, replace
from functools import lru_cache
from importlib.util import find_spec

from hushwave.v1 import home_pb2
from hushwave_client.federation.participation import note_end_of_run, participation
from hushwave_client.privacy.accountant import Budget
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.storage.editing import Draft, saving
from hushwave_client.storage.folder import Home
from hushwave_client.storage.models import models, spec_for
from hushwave_client.storage.rooms import Room, Setup, rooms
from hushwave_common import wire
from hushwave_common.plan import RUN_SHARE, Plan


@dataclass(frozen=True)
class Family:
    """Rooms, in this home and others, whose features fit one model."""

    id: str
    spec: home_pb2.ModelSpec
    plan: Plan
    rooms: list[Room] = field(default_factory=list)
    visits: int = 0
    """The most of each resident's labelled visits that the household lets train."""

    @property
    def recordings(self) -> list[str]:
        return [each for room in self.rooms for theirs in room.for_training(self.visits).values() for each in theirs]


def family_of(home: Home, setup: Setup) -> Family | None:
    if (plan := setup.recipe.plan(setup.shape)) is None:
        return None
    spec = spec_for(home, setup.recipe_name, setup.shape, plan)
    visits = home.settings_file.last_readable().privacy.train_visits
    return Family(_id_of(spec.SerializeToString()), spec, plan, visits=visits)


@lru_cache(maxsize=64)
def _id_of(spec: bytes) -> str:
    """Asked for at several steps of every round."""
    return wire.family_id(home_pb2.ModelSpec.FromString(spec))


def families(home: Home) -> dict[str, Family]:
    found: dict[str, Family] = {}
    for room in rooms(home).values():
        if room.recordings and (family := family_of(home, room.setup)):
            found.setdefault(family.id, family).rooms.append(room)
    return found


def reluctance(home: Home, plan: Plan, now: float) -> str | None:
    """Why the home takes no part in this plan's rounds for now, if it does not."""
    privacy = home.settings().privacy
    if home.switches().paused:
        return "sharing is paused"
    if not privacy.train:
        return "privacy.train is off"
    if not find_spec("flwr"):
        return "this install of Hushwave leaves training out"
    if not plan.private and not privacy.train_unaccounted:
        return "the recipe has no privacy budget, and privacy.train_unaccounted is off"
    if seconds := read_ledger(home).pause_left(now):
        return f"several rounds in a row were not finished, so it rests for another {seconds / 3600:.1f} hours"
    return None


def is_fresh(home: Home, family: Family) -> bool:
    """Whether the home has enough new recordings for a run to be worth its budget."""
    recordings = family.recordings
    spent = read_ledger(home).spent(recordings, Budget.of(home.settings().privacy))
    affordable = [each for each, part in zip(recordings, spent, strict=True) if part <= 1 - RUN_SHARE]
    return participation(home, family.id).has_news(affordable if family.plan.private else recordings, recordings)


def declarations(home: Home, now: float) -> list[home_pb2.Family]:
    """What the coordinator is told of each family."""
    kept = models(home)
    return [
        wire.declare(
            family.spec,
            willing=reluctance(home, family.plan, now) is None,
            fresh=is_fresh(home, family),
            model=kept[family.id].id if family.id in kept else "",
            reviewed=participation(home, family.id).reviewed,
        )
        for family in families(home).values()
    ]


def take_model(home: Home, model: home_pb2.Model) -> None:
    """Keep it and rebuild the family's galleries, each of which adopts it only if it is no worse."""
    with home.editing():
        held = families(home)
        if (family := held.get(model.family)) is None:
            return
        weights = wire.weights_of(model.weights, family.plan)
        kept = home_pb2.Model(family=family.id, id=wire.digest(model.weights), weights=model.weights)
        with saving(home, [replace(Draft.read(home, room.setup), model=weights) for room in family.rooms]):
            home.store.put("model", family.id, kept.SerializeToString())
            note_end_of_run(home, family.id)
            for gone in models(home).keys() - held.keys():
                home.store.delete("model", gone)
