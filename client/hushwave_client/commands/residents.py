"""Whom the home knows."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.commands.arrays import array_options
from hushwave_client.commands.options import files_argument, home_option, json_option, room_option, warn
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_client.home.folder import Home


@click.command()
@click.argument("name")
@files_argument
@click.option("--activity", default="", help="What the person does in these files. Only the rfbp recipe needs it.")
@room_option
@home_option
@array_options
def enroll(home: Home, name: str, files: list[Path], activity: str, room: str | None, arrays: ArrayOptions) -> None:
    """Teach the home a resident, from files or live."""
    from hushwave_client.home import enrolling
    from hushwave_client.home.describing import describe_files
    from hushwave_client.home.names import resident_name
    from hushwave_client.home.quality import check_enrollment
    from hushwave_client.home.rooms import choose_room, residents, room_names

    if Path(name).suffix and os.path.isfile(name):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise HushwaveError(f"{name} is a file, not a name. Put the resident's name first: hushwave enroll NAME FILE.")
    name = resident_name(name, residents(home))
    room = choose_room(room, room_names(home), may_be_new=bool(files))
    if not files:
        from hushwave_client.commands.live import enroll_live

        enroll_live(home, room, name)
        return
    batch = describe_files(home, room, files, activity, arrays)
    warnings = check_enrollment(home, name, batch).warnings
    name, new = enrolling.enroll(home, name, batch)
    repeats = f" {len(files) - new} had been enrolled already." if new < len(files) else ""
    click.echo(f"Enrolled {name} in the room {room} with {new} new recording{'s' * (new != 1)}.{repeats}")
    warn(warnings)


@click.command()
@click.argument("name")
@home_option
def forget(home: Home, name: str) -> None:
    """Remove a resident and all that the home derived from them."""
    from hushwave_client.home import enrolling

    click.echo(f"Forgot {enrolling.forget(home, name)}. {enrolling.WHAT_FORGETTING_DOES}")


@click.command()
@json_option
@home_option
def residents(home: Home, as_json: bool) -> None:
    """List who is enrolled, and in which rooms."""
    from hushwave_client.home import rooms

    takes = {
        name: {where: room.takes[name] for where, room in rooms.rooms(home).items() if name in room.takes}
        for name in rooms.residents(home)
    }
    if as_json:
        click.echo(json.dumps([{"name": name, "recordings": counts} for name, counts in takes.items()]))
        return
    for name, counts in takes.items():
        click.echo(f"{name}'s recordings: " + ", ".join(f"{count} in {where}" for where, count in counts.items()))
    if not takes:
        click.echo("Nobody is enrolled. Run `hushwave enroll NAME`.")
