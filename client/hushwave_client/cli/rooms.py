"""A home's rooms and their radios."""

from __future__ import annotations

import json
import shlex
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_client.cli.options import files_argument, home_option, json_option, room_option, warn

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_client.storage.folder import Home


@click.group()
def room() -> None:
    """Set up rooms and their radios."""


@room.command("set")
@click.argument("name")
@click.argument("sources", metavar="SOURCE...", nargs=-1, required=True)
@home_option
def set_source(home: Home, name: str, sources: tuple[str, ...]) -> None:
    """Add a room, or change where its signal comes from, such as serial:/dev/ttyUSB0.

    With several sources, any of them can see someone, and all add to the name. A radio serves one room, once.
    """
    from hushwave_client.services import configuring
    from hushwave_client.storage.rooms import room_names, rooms, source_of

    source, *further = map(_from_anywhere, sources)
    others = room_names(home)
    name = configuring.set_source(home, name, source, replacing=True, further=further)
    click.echo(f"The room {name} listens to {' and '.join([source, *further])}.")
    if name in others or not others:
        return
    click.echo(f"It is a new room beside {', '.join(others)}, and nobody is enrolled in it.")
    for other, kept in rooms(home).items():
        if kept.takes:
            click.echo(f"Enrolled in the room {other}: {', '.join(kept.takes)}.")
        if kept.takes and not source_of(home, other):
            undo, redo = shlex.join(["remove", name]), shlex.join(["set", other, source])
            click.echo(f"If this radio is for that room, run `hushwave room {undo}` and `hushwave room {redo}`.")


def _from_anywhere(source: str) -> str:
    """The agent may run in another folder."""
    from hushwave_client.capture.live.setting import parse_source

    parsed = parse_source(source)
    if parsed.port or Path(parsed.place).is_absolute():
        return source
    return f"{parsed.kind}:{Path(parsed.place).absolute()}{''.join(source.strip().partition('?')[1:])}"


@room.command("list")
@json_option
@home_option
def list_rooms(home: Home, as_json: bool) -> None:
    """Show each room's source, residents and model."""
    from hushwave_client.storage.rooms import room_names, rooms, source_of, sources_of

    listed = []
    for name in room_names(home):
        kept = rooms(home).get(name)
        listed.append(
            {
                "room": name,
                "source": source_of(home, name) or None,
                "receivers": len(sources_of(home, name)),
                "radio": kept and kept.setup.radio.family,
                "recipe": kept and kept.setup.recipe_name,
                "residents": len(kept.takes) if kept else 0,
                "empty_recorded": bool(kept and kept.has_empty),
                "shared_model": bool(kept and kept.adopted),
            }
        )
    if as_json:
        click.echo(json.dumps(listed))
        return
    for facts in listed:
        click.echo(", ".join(f"{key.replace('_', ' ')}: {_in_words(value)}" for key, value in facts.items()))
    if not listed:
        click.echo("No rooms yet. Run `hushwave room set NAME SOURCE`.")


def _in_words(value: object) -> str:
    if isinstance(value, bool):
        return "yes" if value else "no"
    return "none" if value is None else str(value)


@room.command()
@files_argument
@click.option("--anyway", is_flag=True, help="Keep it even if it looks like a resident, as a changed room may.")
@room_option
@home_option
@array_options
def empty(home: Home, files: list[Path], anyway: bool, room: str | None, arrays: ArrayOptions) -> None:
    """Record the room with nobody in it, from files or live.

    `identify` needs it to call a file `nobody`. A running agent does not, and takes it as a hint.
    """
    from hushwave_client.services.describing import describe_files
    from hushwave_client.services.enrolling import keep_empty
    from hushwave_client.services.quality import check_empty
    from hushwave_client.storage.rooms import choose_room, room_names

    room = choose_room(room, room_names(home), may_be_new=bool(files))
    if files:
        batch = describe_files(home, room, files, arrays=arrays)
        warn(check_empty(home, batch, anyway=anyway).warnings)
        keep_empty(home, batch)
    else:
        from hushwave_client.cli.live import record_empty_live

        record_empty_live(home, room, anyway=anyway)
    click.echo(f"The room {room} now knows what empty looks like.")


@room.command()
@click.argument("old")
@click.argument("new")
@home_option
def rename(home: Home, old: str, new: str) -> None:
    """Give a room another name. It keeps its radios, its residents and its entities in Home Assistant."""
    from hushwave_client.services.renaming import rename_room

    old, new = rename_room(home, old, new)
    click.echo(f"The room {old} is now called {new}.")


@room.command()
@click.argument("name")
@click.confirmation_option(prompt="All that was enrolled in this room will be gone. Go on?")
@home_option
def remove(home: Home, name: str) -> None:
    """Remove a room with all its enrollments, as before changing to another kind of radio."""
    from hushwave_client.services.enrolling import clear_room
    from hushwave_client.storage.rooms import choose_room, room_names

    name = choose_room(name, room_names(home))
    clear_room(home, name)
    home.change_setting("rooms", name, to=None)
    click.echo(f"Removed the room {name}.")
