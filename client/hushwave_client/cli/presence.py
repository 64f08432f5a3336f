"""`hushwave presence`."""

from __future__ import annotations

import json
from collections import Counter
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_client.cli.inspect import picture_kind, plot_option

if TYPE_CHECKING:
    from collections.abc import Iterator

    from hushwave_client.capture.files import ArrayOptions
    from hushwave_client.capture.recording import Recording
    from hushwave_client.presence.detector import Reading


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object for each second.")
@plot_option
@array_options
def presence(file: Path, as_json: bool, plot: Path | None, arrays: ArrayOptions) -> None:
    """Say when someone is there in a recording.

    It needs no home and no enrollment. Each second is judged as the agent would judge it, from the signal so far.
    """
    from hushwave_common.errors import HushwaveError

    kind = picture_kind(plot)
    seconds, records, warnings = judge(file, arrays)
    if not seconds:
        raise HushwaveError(f"{file} has less than a second of usable signal. Record for longer.")
    for warning in warnings:
        click.echo(f"Warning: {file}: {warning}", err=True)
    if as_json:
        for second, (each, count) in enumerate(zip(seconds, records, strict=True)):
            facts = {"second": second, "motion": each.motion, "occupied": each.occupied}
            click.echo(json.dumps({**facts, "ratio": round(each.ratio, 3), "records": count}))
    else:
        click.echo("\n".join(in_words(seconds, records)))
    if plot:
        from hushwave_client.presence.picture import picture

        heard = [each if count else None for each, count in zip(seconds, records, strict=True)]
        plot.write_bytes(picture(heard, file.name, kind))


def judge(file: Path, arrays: ArrayOptions) -> tuple[list[Reading], list[int], list[str]]:
    """Each whole second's reading and count of records, and the reasons to doubt them."""
    from hushwave_client.capture.doubts import doubts
    from hushwave_client.capture.files import STOPPED_CLOCK, ReadStats, read_pieces
    from hushwave_client.presence.recordings import by_second

    stats, warnings, records = ReadStats(), set[str](), Counter[int]()

    def pieces() -> Iterator[Recording]:
        end = 0.0
        for piece in read_pieces(file, arrays, stats):
            if len(piece.time):  # each piece starts at 0, and follows the last one after a usual step
                times = piece.time + (end and end + piece.time[-1] / len(piece.time))
                records.update(times.astype(int).tolist())
                end = times[-1]
            warnings.update(doubts(piece))
            yield piece

    seconds = list(by_second(pieces()))
    if stats.clock_stopped:
        warnings.add(f"{STOPPED_CLOCK.capitalize()}.")
    return seconds, [records[second] for second in range(len(seconds))], sorted(warnings)


def in_words(seconds: list[Reading], records: list[int]) -> Iterator[str]:
    start = 0
    states = zip(seconds, records, strict=True)
    for occupied, stretch in groupby(states, lambda state: state[0].occupied if state[1] else None):
        moving = [each.motion for each, _ in stretch]
        words = {None: "no signal", False: "empty", True: f"occupied, with motion for {sum(moving)} s"}[occupied]
        yield f"{start} to {(start := start + len(moving))} s: {words}"
