"""`hushwave bench fleet`."""

import json

import click


@click.command()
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
    """Connect light homes to two replicas at once, and run three secure rounds while they are queried."""
    from dataclasses import asdict

    from hushwave_common.terminal import print_table
    from hushwave_lab.bench.fleet import measure, report

    fleets = [measure(homes) for homes in sizes]
    if as_json:
        click.echo("\n".join(json.dumps(asdict(figures)) for figures in fleets))
    else:
        columns = ["", *(f"{homes:,} homes" for homes in sizes)]
        print_table("Memory and CPU time are those of both replicas together", columns, report(fleets))
