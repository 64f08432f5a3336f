"""`hushwave inspect`."""

from __future__ import annotations

import json
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions

PICTURES = ("png", "svg", "pdf")

plot_option = click.option(
    "--plot", type=click.Path(dir_okay=False, path_type=Path), metavar="OUT.png", help="Also draw it."
)


def picture_kind(plot: Path | None) -> str:
    kind = plot.suffix[1:].lower() if plot else ""
    if plot and kind not in PICTURES:
        raise HushwaveError(f"{plot} is not named like a picture. End its name in .png, .svg or .pdf.")
    return kind


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@plot_option
@array_options
def inspect(file: Path, as_json: bool, plot: Path | None, arrays: ArrayOptions) -> None:
    """Say what a capture file holds.

    That is its format, its whole and damaged records, what cleaning drops, and the radio that made it.
    """
    from hushwave_client.capture.summary import summarise

    kind = picture_kind(plot)
    summary, first = summarise(file, arrays)
    click.echo(json.dumps(summary.facts()) if as_json else "\n".join(summary.lines()))
    if plot:
        from hushwave_client.capture.picture import picture

        if not len(first.time):
            raise HushwaveError(f"{file} has no usable signal to draw. Check the radio, and record again.")
        part = ", the start" if len(first.time) < summary.kept else ""
        plot.write_bytes(picture(first, f"{file.name} ({summary.format}{part})", kind))
