from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_client.cli.options import home_option, json_option, room_option
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_client.recognition.recipe import Verdict
    from hushwave_client.storage.folder import Home


@click.command()
@click.argument("files", nargs=-1)
@json_option
@room_option
@home_option
@array_options
def identify(home: Home, files: list[str], as_json: bool, room: str | None, arrays: ArrayOptions) -> None:
    """Say who is in each recording or, without files, in the room now.

    A file that cannot be read is reported, and the others are still judged.
    """
    from hushwave_client.capture.files import radio_of
    from hushwave_client.recognition.recipe import Verdict
    from hushwave_client.services.identifying import identify_file
    from hushwave_client.storage.rooms import choose_room, empty_windows, room_names, rooms

    if not (home.store.path.exists() if files else home.exists):
        raise HushwaveError(f"Nobody has been enrolled in {home.folder}. Run `hushwave enroll NAME`, or check --home.")
    room = choose_room(room, list(rooms(home)) if files else room_names(home))
    if not files:
        from hushwave_client.cli.live import identify_live

        _print(None, room, identify_live(home, room), as_json)
        return
    kept, empty, failed = rooms(home).get(room), empty_windows(home, room), False
    for path in files:
        try:
            if kept is None:  # everyone has been forgotten, but a bad file is still an error
                radio_of([Path(path)], arrays)
                verdict = Verdict("unknown")
            else:
                verdict = identify_file(kept, empty, Path(path), arrays)
            _print(path, room, verdict, as_json)
        except HushwaveError as error:
            click.echo(f"Error: {error}", err=True)
            failed = True
    if failed:
        raise SystemExit(1)


def _print(path: str | None, room: str, verdict: Verdict, as_json: bool) -> None:
    if as_json:
        facts = {"path": path, "verdict": verdict.kind, "name": verdict.name, "room": room, "score": verdict.score}
        click.echo(json.dumps(facts | {"best": verdict.best, "probability": verdict.probability}))
    else:
        click.echo(f"{path or room}: {verdict.name or f'({verdict.kind})'.replace('_', ' ')}")
