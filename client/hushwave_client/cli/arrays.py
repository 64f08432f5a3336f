"""The options of every command that reads recordings, for arrays and tables that do not describe themselves."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click


def array_options(command: Callable[..., None]) -> Callable[..., None]:
    """Adds the options, and hands them to the command as one `ArrayOptions` called `arrays`."""

    @click.option("--variable", metavar="NAME", help="The variable or columns that hold the signal: a name, or 5-132.")
    @click.option("--axes", metavar="NAMES", help="An array's axes in order, such as packets,antennas,tones.")
    @click.option("--values", metavar="KIND", help="What the numbers are: pairs, halves, amplitudes or decibels.")
    @click.option("--time", metavar="NAME:UNIT", help="The clock's name, its unit (s, ms, us or ns), or both.")
    @click.option("--rate", type=float, metavar="HZ", help="Packets a second, for a file without usable times.")
    @wraps(command)
    def with_arrays(*given: Any, **others: Any) -> None:
        from hushwave_client.capture.options import ArrayOptions

        arrays = ArrayOptions(**{name: others.pop(name) for name in ArrayOptions.NAMES})
        command(*given, arrays=arrays, **others)

    return with_arrays
