from __future__ import annotations

import os
from datetime import date
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import click

from hushwave_client.cli.options import home_option, room_option
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home


@click.command()
@click.argument("file", required=False, type=click.Path(dir_okay=False, path_type=Path))
@click.option("--seconds", default=5.0, show_default=True, help="How much signal to save.")
@click.option("--after", default=0, type=click.IntRange(0, 600), help="Seconds to wait first, to walk to the spot.")
@click.option("--source", help="Such as serial:/dev/ttyUSB0. By default, the room's.")
@click.option("--manifest", type=click.Path(path_type=Path), help="A manifest, or its folder, to start or add to.")
@click.option("--person", default="", help="For the manifest. An enroll row needs one.")
@click.option("--activity", default="", help="For the manifest.")
@click.option("--session", help="For the manifest. By default, today's date.")
@click.option(
    "--split", type=click.Choice(["enroll", "test"], case_sensitive=False), default="enroll", show_default=True
)
@room_option
@home_option
def record(
    home: Home,
    file: Path | None,
    seconds: float,
    after: int,
    source: str | None,
    manifest: Path | None,
    person: str,
    activity: str,
    session: str | None,
    split: Literal["enroll", "test"],
    room: str | None,
) -> None:
    """Save live signal as an .npz file, and add it to a manifest.

    Without FILE, it takes the next free name beside the manifest. The file shows what the person did, and only you
    can read it.
    """
    import asyncio
    import time

    from hushwave_client.capture.formats.saved import to_bytes
    from hushwave_client.capture.live.sources import capture, parse_source
    from hushwave_common.files import write_atomically
    from hushwave_common.manifest import Entry, append_entry

    radio = parse_source(source or _source_of_room(home, room))
    if manifest:
        manifest = manifest if manifest.suffix and not manifest.is_dir() else manifest / "manifest.csv"
        if split == "enroll" and not person.strip():
            raise HushwaveError("An enroll row needs a person. Give --person, or --split test.")
        labels = [column for column, given in (("activity", activity), ("session", session)) if given]
        listed, person = _listed(manifest, labels), person.strip()
        person = next((name for name in listed.values() if name.casefold() == person.casefold()), person)
        names = (manifest.parent / f"take-{number:04}.npz" for number in count(1))
        file = file or next(name for name in names if not name.exists() and name.resolve() not in listed)
        if file.resolve() in listed:
            raise HushwaveError(f"{manifest} lists {file} already. Choose another name.")
    elif person or activity or session:
        raise HushwaveError("Only a manifest keeps the person, activity and session. Give --manifest too.")
    if file is None:
        raise HushwaveError("There is nowhere to save the recording. Name a file, or give --manifest.")
    if file.exists():
        raise HushwaveError(f"{file} exists. Choose another name, or remove it first.")
    for path in filter(None, (file, manifest)):
        path.parent.mkdir(0o700, parents=True, exist_ok=True)

    time.sleep(after)
    click.echo(f"Recording for {seconds:g} seconds.", err=True)
    recording = asyncio.run(capture(radio, seconds))
    write_atomically(file, to_bytes(recording))
    click.echo(f"Saved {len(recording.time)} records in {file}.")
    if manifest:
        relative = os.path.relpath(file.resolve(), manifest.parent.resolve())
        append_entry(manifest, Entry(relative, person, activity, session or date.today().isoformat(), split))
        click.echo(f"Added it to {manifest}.")


def _source_of_room(home: Home, room: str | None) -> str:
    from hushwave_client.storage.rooms import choose_room, room_names, source_of

    room = choose_room(room, room_names(home))
    if not (source := source_of(home, room)):
        raise HushwaveError(f"No radio is set for the room {room}. Give --source, or run `hushwave room set`.")
    return source


def _listed(manifest: Path, labels: list[str]) -> dict[Path, str]:
    """Each file's person. Reading the manifest first shows a fault in it before anyone has posed."""
    from hushwave_common.manifest import portable
    from hushwave_common.tables import read_table

    if not manifest.exists() or not manifest.stat().st_size:
        return {}
    rows = read_table(manifest, ("path", "person", "split", *labels))
    return {(manifest.parent / portable(row["path"])).resolve(): row["person"] for row in rows}
