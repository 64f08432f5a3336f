"""What a household's commands share."""

import os
import sys
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import Any

import click

room_option = click.option("--room", metavar="NAME", help="Needed only in a home with several rooms.")
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON.")
files_argument = click.argument("files", nargs=-1, type=click.Path(path_type=Path))


def warn(warnings: Iterable[str]) -> None:
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)


def at_a_terminal() -> bool:
    return all(stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))


def home_option(command: Callable[..., None]) -> Callable[..., None]:
    """Adds --home, and hands the command that `Home`, open, as `home`."""

    @click.option(
        "--home",
        "folder",
        envvar="HUSHWAVE_HOME",
        show_envvar=True,
        type=click.Path(file_okay=False, path_type=Path),
        help="The home's folder. By default, Hushwave's in the platform's data folder.",
    )
    @wraps(command)
    def with_home(*given: Any, folder: Path | None, **others: Any) -> None:
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # a home's matrices are small, and idle threads spin
        from hushwave_client.storage.folder import Home

        with Home((folder or _usual_folder()).expanduser().absolute()) as home:
            command(*given, home=home, **others)

    return with_home


def _usual_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("hushwave") / "home"
