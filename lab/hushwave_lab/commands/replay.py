"""`hushwave replay`."""

from pathlib import Path

import click

from hushwave_lab.commands import options


@click.command()
@click.argument("manifests", nargs=-1, required=True, type=click.Path(exists=True, path_type=Path))
@click.option("--resident", "people", multiple=True, required=True, help="Repeat it for each. The rest are strangers.")
@click.option("--join", type=click.IntRange(1), default=4, show_default=True, help="Recordings that make one visit.")
@click.option("--mix", is_flag=True, help="Shuffle each session first, so that a visit has several movements.")
@click.option("--labelled", type=click.FloatRange(0, 1), default=1 / 3, help="Share of visits.  [default: a third]")
@click.option("--wrong", type=click.FloatRange(0, 1), default=0.1, show_default=True, help="Share of those labels.")
@options.seed_option
def replay(
    manifests: tuple[Path, ...], people: tuple[str, ...], join: int, mix: bool, labelled: float, wrong: float, seed: int
) -> None:
    """Let an empty home teach itself from dated recordings, and measure it on the visits that get no label.

    It uses the enroll rows of MANIFESTS, whose sessions must begin with their day, such as 2024-11-24.
    """
    from hushwave_lab.evaluation.replay import Plan, findings, merged, replay
    from hushwave_lab.report.terminal import progress_bars, show, warn_of_unusable

    with progress_bars() as track:
        recordings = merged(manifests, track)
        replayed = replay(recordings, sorted(set(people)), Plan(join, mix, labelled, wrong, seed))
    warn_of_unusable(recordings)
    show(*findings(replayed))
