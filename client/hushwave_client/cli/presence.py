"""`hushwave presence`."""

from __future__ import annotations

import json
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_client.cli.inspect import picture_kind, plot_option

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each second.")
@plot_option
@array_options
def presence(file: Path, as_json: bool, plot: Path | None, arrays: ArrayOptions) -> None:
    """Say when someone is there in a recording.

    It needs no home and no enrollment. Each second is judged as the agent would judge it, from the signal so far.
    """
    from hushwave_client.capture.files import read_pieces
    from hushwave_client.presence.recordings import by_second
    from hushwave_common.errors import HushwaveError

    kind = picture_kind(plot)
    if not (seconds := list(by_second(read_pieces(file, arrays)))):
        raise HushwaveError(f"{file} has less than a second of usable signal. Record for longer.")
    if as_json:
        for second, each in enumerate(seconds):
            facts = {"second": second, "motion": each.motion, "occupied": each.occupied, "ratio": round(each.ratio, 3)}
            click.echo(json.dumps(facts))
    else:
        start = 0
        for occupied, stretch in groupby(seconds, lambda each: each.occupied):
            moving = [each.motion for each in stretch]
            words = f"occupied, with motion for {sum(moving)} s" if occupied else "empty"
            click.echo(f"{start} to {(start := start + len(moving))} s: {words}")
    if plot:
        from hushwave_client.presence.picture import picture

        plot.write_bytes(picture(seconds, file.name, kind))
