"""`hushwave bench agent`."""

import click


@click.command()
@click.option("--hours", type=click.FloatRange(0), default=24, show_default=True, help="Of signal, at full speed.")
@click.option("--live-seconds", type=click.FloatRange(0), default=60, show_default=True, help="Of signal in real time.")
@click.option("--visits", type=click.IntRange(4), default=60, show_default=True, help="In the signal that is replayed.")
@click.option("--kills", type=click.IntRange(0), default=100, show_default=True, help="During a home's writes.")
def agent(hours: float, live_seconds: float, visits: int, kills: int) -> None:
    """Replay a day to a real agent, and kill a home's writes. 0 leaves a part out. Needs Linux."""
    from pathlib import Path
    from tempfile import TemporaryDirectory

    from hushwave_client.home.folder import Home
    from hushwave_lab.bench.agent import furnish, measure

    for figure in measure(hours, live_seconds, visits):
        click.echo(f"{figure.what:<56} {figure.value:7.2f}  goal {figure.goal}: {'met' if figure.met else 'MISSED'}")
    if kills:
        from hushwave_lab.bench.crashes import crash

        with TemporaryDirectory() as name, Home(Path(name, "home")) as home:
            furnish(home, Path(name, "signal.csv"))
            home.store.close()  # so that each opening after a kill is the first
            done, lost = crash(home.folder, kills)
        writes = ", ".join(f"{len(numbers)} {kind}s" for kind, numbers in done.numbers.items())
        click.echo(f"{kills} kills among {writes}: {'; '.join(dict.fromkeys(lost)) or 'nothing was lost'}")
