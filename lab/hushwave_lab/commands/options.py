"""What the measuring commands have in common."""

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
recipe_option = click.option(
    "--recipe", default="hushwave", show_default=True, help="hushwave, wipin, rfbp, or your own as module:object."
)
seed_option = click.option(
    "--seed", type=click.IntRange(0), default=0, show_default=True, help="The same seed gives the same results."
)
epsilon_option = click.option(
    "--epsilon", type=click.FloatRange(0.5, 1000), help="Each recording's lifetime budget.  [default: a home's]"
)
report_option = output_option("--report", "Write one self-contained HTML page with the tables and charts.")


def refuse_overwriting(inputs: list[Path | None], outputs: list[Path | None]) -> None:
    """The first input is the manifest, whose recordings are inputs too."""
    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import read_manifest

    if inputs[0] and any(path and path.exists() for path in outputs):
        listed = read_manifest(inputs[0])
        inputs = [*inputs, *map(listed.file, listed.entries)]
    taken = {(path / "manifest.csv" if path.is_dir() else path).resolve() for path in inputs if path}
    for path in filter(None, outputs):
        if path.resolve() in taken:
            raise HushwaveError(f"{path} is named twice, and would be overwritten. Give each output a file of its own.")
        taken.add(path.resolve())


@contextmanager
def open_recordings(manifest: Path, recipe: str, arrays: "ArrayOptions") -> Iterator["Recordings"]:
    from hushwave_client.recognition.catalog import find_recipe
    from hushwave_common.manifest import read_manifest
    from hushwave_lab.report.terminal import progress_bars, warn_of_unusable
    from hushwave_lab.sets.recordings import Recordings

    if ":" in recipe:
        sys.path.append(str(Path.cwd()))
    with progress_bars() as track:
        recordings = Recordings(read_manifest(manifest), find_recipe(recipe), arrays=arrays, track=track)
        yield recordings
    warn_of_unusable(recordings)
