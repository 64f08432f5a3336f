from pathlib import Path

import click


@click.command()
@click.option(
    "--data",
    metavar="SET_DIR",
    type=click.Path(exists=True, path_type=Path),
    help="A folder with manifest.csv and households.csv, in place of simulated rooms.",
)
@click.option("--recipe", default="hushwave", show_default=True, help="hushwave, wipin, rfbp or module:object.")
@click.option("--serve", is_flag=True, help="Keep the homes running, to try their pages and a provider's queries.")
def demo(data: Path | None, recipe: str, serve: bool) -> None:
    """Run the whole system on this machine."""
    import os

    os.environ.setdefault("OMP_NUM_THREADS", "1")  # a dozen processes share the cores
    from hushwave_lab.demo.run import run_demo

    run_demo(data, recipe, serve=serve)
