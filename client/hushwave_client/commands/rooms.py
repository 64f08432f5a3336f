"""A home's rooms and their radios."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.commands.arrays import array_options
from hushwave_client.commands.options import files_argument, home_option, json_option, room_option

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_client.home.folder import Home


@click.group()
def room() -> None:
    """Set up rooms and their radios."""


@room.command("set")
@click.argument("name")
@click.argument("source")
@home_option
def set_source(home: Home, name: str, source: str) -> None:
    """Add a room, or change where its signal comes from, such as serial:/dev/ttyUSB0."""
    from hushwave_client.capture.live.sources import parse_source
    from hushwave_client.home.rooms import choose_room, room_names

    parsed = parse_source(source)
    if not parsed.port and not Path(parsed.place).is_absolute():  # the agent may run in another folder
        source = f"{parsed.kind}:{Path(parsed.place).absolute()}{''.join(source.strip().partition('?')[1:])}"
    name = choose_room(name, room_names(home), may_be_new=True)
    home.change_setting("rooms", name, "source", to=source)
    click.echo(f"The room {name} listens to {source}.")


@room.command("list")
@json_option
@home_option
def list_rooms(home: Home, as_json: bool) -> None:
    """Show each room's source, residents and model."""
    from hushwave_client.home.rooms import room_names, rooms, source_of

    listed = []
    for name in room_names(home):
        kept = rooms(home).get(name)
        listed.append(
            {
                "room": name,
                "source": source_of(home, name) or None,
                "radio": kept and kept.setup.radio.family,
                "recipe": kept and kept.setup.recipe_name,
                "residents": len(kept.takes) if kept else 0,
                "empty_recorded": bool(kept and kept.has_empty),
                "shared_model": bool(kept and kept.adopted),
            }
        )
    words = {None: "none", True: "yes", False: "no"}
    lines = [
        ", ".join(
            f"{key.replace('_', ' ')}: {words[v] if v is None or isinstance(v, bool) else v}" for key, v in row.items()
        )
        for row in listed
    ]
    click.echo(
        json.dumps(listed) if as_json else "\n".join(lines) or "No rooms yet. Run `hushwave room set NAME SOURCE`."
    )


@room.command()
@files_argument
@room_option
@array_options
@home_option
def empty(home: Home, files: list[Path], room: str | None, arrays: ArrayOptions) -> None:
    """Record the room with nobody in it, from files or live, so that it can be told from a stranger."""
    from hushwave_client.home.describing import describe_files
    from hushwave_client.home.enrolling import keep_empty
    from hushwave_client.home.rooms import choose_room, room_names

    room = choose_room(room, room_names(home), may_be_new=bool(files))
    if files:
        keep_empty(home, describe_files(home, room, files, arrays=arrays))
    else:
        from hushwave_client.commands.live import record_empty_live

        record_empty_live(home, room)
    click.echo(f"The room {room} now knows what empty looks like.")


@room.command()
@click.argument("name")
@click.confirmation_option(prompt="All that was enrolled in this room will be gone. Go on?")
@home_option
def remove(home: Home, name: str) -> None:
    """Remove a room with all its enrollments, as before changing to another kind of radio."""
    from hushwave_client.home.enrolling import clear_room
    from hushwave_client.home.rooms import choose_room, room_names

    name = choose_room(name, room_names(home))
    clear_room(home, name)
    home.change_setting("rooms", name, to=None)
    click.echo(f"Removed the room {name}.")
