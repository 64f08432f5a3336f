"""Whom the home knows."""

from __future__ import annotations

import json
import os
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_client.cli.options import at_a_terminal, files_argument, home_option, json_option, room_option, warn
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_client.services.describing import Batch
    from hushwave_client.storage.folder import Home


@click.command()
@click.argument("name")
@files_argument
@click.option("--activity", default="", help="What the person does in these files. Only the rfbp recipe needs it.")
@click.option("--anyway", is_flag=True, help="Add to a resident even what does not look like them.")
@room_option
@home_option
@array_options
def enroll(
    home: Home, name: str, files: list[Path], activity: str, anyway: bool, room: str | None, arrays: ArrayOptions
) -> None:
    """Teach the home a resident, from files or live."""
    from hushwave_client.services.describing import describe_files
    from hushwave_client.services.quality import check_enrollment, way_back
    from hushwave_client.storage.names import resident_name
    from hushwave_client.storage.rooms import choose_room, residents, room_names

    if Path(name).suffix and os.path.isfile(name):  # noqa: PTH113 - Path.is_file raises on a name that is too long
        raise HushwaveError(f"{name} is a file, not a name. Put the resident's name first: hushwave enroll NAME FILE.")
    name = resident_name(name, residents(home))
    room = choose_room(room, room_names(home), may_be_new=bool(files))
    if not files:
        from hushwave_client.cli.live import enroll_live

        enroll_live(home, room, name, anyway=anyway)
        return
    batch = describe_files(home, room, files, activity, arrays)
    report = check_enrollment(home, name, batch, anyway=anyway)
    asks = report.doubt and not anyway and at_a_terminal()
    if asks and not click.confirm(f"{report.doubt} Add them?"):
        raise HushwaveError("Nothing was kept.")
    _keep(home, name, batch)
    if report.doubt:
        warn([way_back(name) if asks else f"{report.doubt} {way_back(name)}"])
    warn(report.warnings)


def _keep(home: Home, name: str, batch: Batch) -> None:
    from hushwave_client.services import enrolling
    from hushwave_client.storage.rooms import rooms

    room, given = batch.setup.name, len(batch.recordings)
    try:
        name, new = enrolling.enroll(home, name, batch)
        repeats = f" {given - new} had been enrolled already." if new < given else ""
        click.echo(f"Enrolled {name} in the room {room} with {new} new recording{'s' * (new != 1)}.{repeats}")
    except KeyboardInterrupt:
        theirs = kept.enrolled.get(name, []) if (kept := rooms(home).get(room)) else []
        if {each.fingerprint for each in batch.recordings} <= set(theirs):
            raise HushwaveError(f"It was too late to stop: the recordings are enrolled for {name}.") from None
        raise HushwaveError("Stopped. Nothing was kept.") from None


@click.command()
@click.argument("name")
@click.option("--last", is_flag=True, help="Remove only their latest enrollment, and the visits learned since.")
@home_option
def forget(home: Home, name: str, last: bool) -> None:
    """Remove a resident and all that the home derived from them."""
    from hushwave_client.services import enrolling
    from hushwave_client.storage import rooms

    try:
        if last:
            name, room, count = enrolling.forget_last(home, name)
            click.echo(f"Removed {name}'s latest enrollment: {count} recording{'s' * (count != 1)} in the room {room}.")
        else:
            name = enrolling.forget(home, name)
        if name not in rooms.residents(home):
            click.echo(f"Forgot {name}. {enrolling.WHAT_FORGETTING_DOES}")
    finally:  # also for someone whom a restore has dropped, and who is therefore no resident
        warn(enrolling.out_of_reach(home))


@click.command()
@click.argument("old")
@click.argument("new")
@home_option
def rename(home: Home, old: str, new: str) -> None:
    """Give a resident another name. They keep their visits, grants and pseudonyms."""
    from hushwave_client.services.renaming import rename_resident

    old, new = rename_resident(home, old, new)
    click.echo(f"{old} is now called {new}.")


@click.command()
@json_option
@home_option
def residents(home: Home, as_json: bool) -> None:
    """List who is enrolled, and in which rooms."""
    from hushwave_client.storage import rooms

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
