"""The options of every command that reads recordings, for arrays that do not describe themselves."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def array_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --variable, --axes and --rate, and hands them to the command as one `ArrayOptions` called `arrays`."""

    @click.option("--variable", metavar="NAME", help="Which variable of an .npz or .mat file holds the signal.")
    @click.option("--axes", metavar="NAMES", help="An array's axes in order, such as packets,antennas,tones.")
    @click.option("--rate", type=float, metavar="HZ", help="Packets a second, for a file without usable times.")
    @wraps(command)
    def with_arrays(*given: Any, variable: str | None, axes: str | None, rate: float | None, **others: Any) -> None:
        from hushwave_client.capture.files import ArrayOptions

        command(*given, arrays=ArrayOptions(variable, axes, rate), **others)

    return with_arrays
