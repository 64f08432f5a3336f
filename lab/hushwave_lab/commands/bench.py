"""`hushwave bench`."""

import click

from hushwave_lab.commands.fleet import fleet
from hushwave_lab.commands.soak import agent


@click.group(commands=[agent, fleet])
def bench() -> None:
    """Measure speed and memory."""


@bench.command()
@click.option(
    "--log-megabytes",
    type=click.IntRange(0),
    default=1000,
    show_default=True,
    help="Size of the log to identify from, in the temporary folder. 0 leaves that out.",
)
def parsing(log_megabytes: int) -> None:
    """Read generated captures beside CSIKit and csiread, and identify from a huge log."""
    from hushwave_lab.bench.parsing import measure

    for figure in measure(log_megabytes):
        if figure.value is None:
            click.echo(f"{figure.what:<50} not measured: that reader is not installed")
        else:
            click.echo(
                f"{figure.what:<50} {figure.value:7.2f}  goal {figure.goal}: {'met' if figure.met else 'MISSED'}"
            )
