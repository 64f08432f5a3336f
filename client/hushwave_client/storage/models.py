"""The shared models that a home has been sent, one for each family."""

from collections.abc import Iterable

from hushwave.v1 import home_pb2
from hushwave_client.storage.folder import Home
from hushwave_common import wire
from hushwave_common.plan import Plan, Vector


def spec_for(home: Home, recipe_name: str, shape: tuple[int, ...], plan: Plan) -> home_pb2.ModelSpec:
    privacy = home.settings().privacy
    return wire.spec_of(recipe_name, shape, plan, privacy.epsilon, privacy.delta)


def models(home: Home) -> dict[str, home_pb2.Model]:
    """By the family's id."""
    return home.store.cached("model", lambda kept: {m.family: m for m in map(home_pb2.Model.FromString, kept)})


def shared_model(home: Home, recipe_name: str, shape: tuple[int, ...], plan: Plan | None) -> Vector | None:
    model = _fitting(home, recipe_name, shape, plan)
    return wire.weights_of(model.weights, plan) if model and plan else None


def keep_only_models(home: Home, uses: Iterable[tuple[str, tuple[int, ...], Plan | None]]) -> None:
    """Drops those that fit none of these recipes, shapes and plans."""
    for family in models(home).keys() - {model.family for use in uses if (model := _fitting(home, *use))}:
        home.store.delete("model", family)


def _fitting(home: Home, recipe_name: str, shape: tuple[int, ...], plan: Plan | None) -> home_pb2.Model | None:
    if plan is None or not (kept := models(home)):
        return None
    privacy = home.settings_file.last_readable().privacy
    model = kept.get(wire.family_id(wire.spec_of(recipe_name, shape, plan, privacy.epsilon, privacy.delta)))
    return model if model and len(model.weights) == 4 * plan.size else None
