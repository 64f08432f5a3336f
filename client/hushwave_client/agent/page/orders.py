"""What a request may hold. The annotations of each view and action say so."""

import inspect
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any

import msgspec

from hushwave_common.errors import HushwaveError

Answer = dict[str, Any]
Positive = Annotated[int, msgspec.Meta(ge=1)]


def arguments(function: Callable[..., object], order: object, *, strict: bool = True) -> dict[str, Any]:
    """Those after the desk. Without `strict`, numbers may come as text, as they do in an address."""
    try:
        return msgspec.structs.asdict(msgspec.convert(order, _order_of(function), strict=strict))
    except msgspec.ValidationError as error:
        raise HushwaveError("The order is wrong.", "Correct it.", detail=error) from None


@cache
def _order_of(function: Callable[..., object]) -> type[msgspec.Struct]:
    _desk, *parameters = inspect.signature(function).parameters.values()
    fields = [
        (each.name, each.annotation, msgspec.NODEFAULT if each.default is each.empty else each.default)
        for each in parameters
    ]
    return msgspec.defstruct("Order", fields, forbid_unknown_fields=True)
