"""Recipes by name."""

import pkgutil
import sys
from contextlib import nullcontext
from typing import cast

from hushwave_client.recognition.recipe import Recipe
from hushwave_common import extras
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
        with extras.named() if name.lower() in BUILT_IN else nullcontext():
            found = pkgutil.resolve_name(BUILT_IN.get(name.lower(), name))
    except (ImportError, AttributeError, ValueError) as error:
        remedy = f"Choose {', '.join(BUILT_IN)}, or module:object on the Python path."
        if ":" in name and (module := name.partition(":")[0]) in sys.stdlib_module_names:
            remedy = f"Python has a module {module!r} of its own, so give your file another name."
        raise HushwaveError(f"There is no recipe {name!r} ({error}). {remedy}") from error
    recipe = found() if isinstance(found, type) else found
    if missing := [method for method in ("describe", "enroll", "plan") if not hasattr(recipe, method)]:
        raise HushwaveError(f"{name!r} is not a recipe: it has no {', '.join(missing)}. See docs/research.md.")
    return cast(Recipe, recipe)
