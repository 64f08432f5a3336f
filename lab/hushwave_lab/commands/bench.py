"""`hushwave bench`. docs/performance.md holds the figures."""

import json
import pkgutil
from pathlib import Path

import click

USUAL = {
    "start": "Time `--help` and `identify FILE` beside the import of torch.",
    "verdicts": "Time a verdict beside the wipin recipe.",
    "identify": "Time `Identify` at one home beside a bare gRPC echo.",
    "spread": "Time `Identify` by 32 callers over 100 homes beside a bare gRPC echo.",
    "queries": "Time `Identify` during a round, and `Watch`.",
    "gateway": "Time a change in each of 1,000 homes to a gateway's webhook.",
    "rounds": "Time a secure round, and count its upload, beside Flower's SecAgg+.",
    "memory": "Weigh an agent beside a stock SuperNode.",
    "growth": "Time each user's commands at their usual size and at ten times that.",
}
"""Each is a module of `hushwave_lab.bench` with a `measure(quick)`."""

quick_option = click.option("--quick", is_flag=True, help="Only the smallest sizes, and few turns: a rough figure.")


@click.group(invoke_without_command=True)
@quick_option
@click.pass_context
def bench(context: click.Context, quick: bool) -> None:
    """Measure speed and memory, each beside a peer in the same run. Needs Linux and an idle machine.

    Without a command, it runs all but agent, fleet and parsing.
    """
    from hushwave_lab.loopback.processes import stand_apart

    stand_apart()
    if context.invoked_subcommand is None:
        for name in (*USUAL, "training"):
            click.secho(f"\n{name}", bold=True)
            context.invoke(bench.commands[name], quick=quick)


def add_usual(name: str, about: str) -> None:
    @bench.command(name, help=about)
    @quick_option
    def run(quick: bool) -> None:
        for figure in pkgutil.resolve_name(f"hushwave_lab.bench.{name}:measure")(quick):
            click.echo(figure)


for each in USUAL.items():
    add_usual(*each)


@bench.command()
@quick_option
@click.option(
    "--set",
    "manifest",
    type=click.Path(exists=True, path_type=Path),
    help="A manifest, or its folder, to train on.  [default: simulated recordings]",
)
def training(quick: bool, manifest: Path | None) -> None:
    """Time a whole private run beside the rfbp recipe."""
    from hushwave_lab.bench.training import measure

    for figure in measure(quick, manifest):
        click.echo(figure)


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
        click.echo(figure)


@bench.command()
@click.option("--hours", type=click.FloatRange(0), default=24, show_default=True, help="Of signal, at full speed.")
@click.option("--live-seconds", type=click.FloatRange(0), default=60, show_default=True, help="Of signal in real time.")
@click.option("--visits", type=click.IntRange(4), default=60, show_default=True, help="In the signal that is replayed.")
@click.option("--kills", type=click.IntRange(0), default=100, show_default=True, help="During a home's writes.")
def agent(hours: float, live_seconds: float, visits: int, kills: int) -> None:
    """Replay a day to a real agent, and kill a home's writes. 0 leaves a part out. Needs Linux."""
    from tempfile import TemporaryDirectory

    from hushwave_lab.bench.agent import RESIDENTS, measure
    from hushwave_lab.loopback.agents import simulated_home

    for figure in measure(hours, live_seconds, visits):
        click.echo(figure)
    if kills:
        from hushwave_lab.bench.crashes import crash

        with TemporaryDirectory() as name, simulated_home(Path(name, "home"), RESIDENTS) as home:
            home.store.close()  # so that each opening after a kill is the first
            done, lost = crash(home.folder, kills)
        writes = ", ".join(f"{len(numbers)} {kind}s" for kind, numbers in done.numbers.items())
        click.echo(f"{kills} kills among {writes}: {'; '.join(dict.fromkeys(lost)) or 'nothing was lost'}")


@bench.command()
@click.option(
    "--homes",
    "sizes",
    type=click.IntRange(3),
    multiple=True,
    default=(100, 1000),
    show_default=True,
    help="The size of a fleet. Repeat to compare.",
)
@click.option("--json", "as_json", is_flag=True, help="One JSON object for each fleet.")
def fleet(sizes: tuple[int, ...], as_json: bool) -> None:
    """Connect light homes to two replicas, 500 at a time, and run three secure rounds while they are queried."""
    from dataclasses import asdict

    from hushwave_common.terminal import print_table
    from hushwave_lab.bench.fleet import measure, report

    fleets = [measure(homes) for homes in sizes]
    if as_json:
        click.echo("\n".join(json.dumps(asdict(figures)) for figures in fleets))
    else:
        columns = ["", *(f"{homes:,} homes" for homes in sizes)]
        print_table("Memory and CPU time are those of both replicas together", columns, report(fleets))
