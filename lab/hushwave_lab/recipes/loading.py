"""A recipe from whatever a researcher hands in: a name, a recipe, or a bare torch module."""

import pkgutil
import sys
from contextlib import suppress
from typing import Any, cast

from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.recognition.recipe import Recipe
from hushwave_lab.recipes.seeding import global_generators, seeded


def load_recipe(given: object, seed: int = 0) -> Recipe:
    """The seed settles the weights of whatever is made while a researcher's module is imported."""
    if not isinstance(given, str):
        return _wrapped(given, seed) if _is_network(given) else cast(Recipe, given)
    if ":" not in given:
        return find_recipe(given)
    with global_generators(seeded(seed, "import")):
        found = None
        with suppress(ImportError, AttributeError, ValueError):  # find_recipe says what is wrong
            found = pkgutil.resolve_name(given)
        return _wrapped(found, seed) if _is_network(found) else find_recipe(given)


def _is_network(given: object) -> bool:
    """A module or a class of modules that is no recipe itself. There can be none before torch is imported."""
    kind = given if isinstance(given, type) else type(given)
    return "torch" in sys.modules and issubclass(kind, sys.modules["torch"].nn.Module) and not hasattr(kind, "enroll")


def _wrapped(network: Any, seed: int) -> Recipe:
    from hushwave_lab.recipes.network import NetworkRecipe

    return NetworkRecipe(encoder=network, seed=seed)
