"""What the measuring commands have in common."""

import shlex
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

import click

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_lab.sets.recordings import Recordings

Decorator = Callable[[Callable[..., None]], Callable[..., None]]


def output_option(name: str, explanation: str) -> Decorator:
    """Checked before the work starts, so that no long run ends with nowhere to write."""

    def checked(context: click.Context, parameter: click.Parameter, path: Path | None) -> Path | None:
        if path and not path.parent.is_dir():
            raise click.BadParameter(f"There is no folder {path.parent}. Make it, or choose another.")
        return path

    kind = click.Path(dir_okay=False, writable=True, path_type=Path)
    return click.option(name, type=kind, callback=checked, help=explanation)


manifest_argument = click.argument("manifest", type=click.Path(exists=True, path_type=Path))
RECIPE_HELP = "hushwave, wipin, rfbp, or module:object for a recipe or a torch module of your own."
recipe_option = click.option("--recipe", default="hushwave", show_default=True, help=RECIPE_HELP)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The same seed gives the same results."
)
epsilon_option = click.option(
    "--epsilon", type=click.FloatRange(0.5, 1000), help="Each recording's lifetime budget.  [default: a home's]"
)
report_option = output_option("--report", "Write one self-contained HTML page with the tables and charts.")


def refuse_overwriting(manifest: Path, *inputs: Path | None, outputs: list[Path | None]) -> None:
    """No output may replace the manifest, a recording that it lists, another input or another output."""
    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import read_manifest
    from hushwave_lab.sets.patterns import TABLES

    kept = [manifest / "manifest.csv" if manifest.is_dir() else manifest, *filter(None, inputs)]
    if any(path and path.exists() for path in outputs):
        listed = read_manifest(manifest)
        kept += [*(listed.folder / name for name in TABLES), *map(listed.file, listed.entries)]
    taken = {path.resolve() for path in kept}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise HushwaveError(f"{path} is in use here, and would be overwritten. Give each output a new file.")
        taken.add(path.resolve())


def find_modules_here(*recipes: str) -> None:
    """A recipe of one's own may lie in the current folder, as for `python -m`."""
    if any(":" in recipe for recipe in recipes):
        sys.path.insert(0, str(Path.cwd()))


def command_line() -> str:
    """For the head of a report, so that a reader knows which run it shows."""
    return shlex.join(["hushwave", *sys.argv[1:]])


@contextmanager
def open_recordings(manifest: Path, recipe: str, arrays: "ArrayOptions", seed: int = 0) -> Iterator["Recordings"]:
    from hushwave_lab.report.terminal import progress_bars, warn_of_unusable
    from hushwave_lab.sets.recordings import open_set

    with progress_bars() as track:
        recordings = open_set(manifest, recipe, arrays=arrays, track=track, seed=seed)
        yield recordings
    warn_of_unusable(recordings)
