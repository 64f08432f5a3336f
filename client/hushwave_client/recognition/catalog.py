"""Recipes by name."""

import pkgutil
from typing import cast

from hushwave_client.recognition.recipe import Recipe
from hushwave_common.errors import HushwaveError

DEFAULT = "hushwave"
BUILT_IN = {
    DEFAULT: "hushwave_client.recognition.default.recipe:DefaultRecipe",
    "wipin": "hushwave_client.recognition.wipin:WiPin",
    "rfbp": "hushwave_client.recognition.rfbp.recipe:RfbpNet",
}


def find_recipe(name: str) -> Recipe:
    """A built-in name, or `module:object` where the object is a recipe or a class that makes one."""
    try:
        found = pkgutil.resolve_name(BUILT_IN.get(name.lower(), name))
    except (ImportError, AttributeError, ValueError) as error:
        raise HushwaveError(
            f"There is no recipe {name!r} ({error}). Choose {', '.join(BUILT_IN)}, or module:object on the Python path."
        ) from error
    recipe = found() if isinstance(found, type) else found
    if missing := [method for method in ("describe", "enroll", "plan") if not hasattr(recipe, method)]:
        raise HushwaveError(f"{name!r} is not a recipe: it has no {', '.join(missing)}. See docs/research.md.")
    return cast(Recipe, recipe)
