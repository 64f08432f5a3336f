"""The `hushwave` command. Subcommands register as entry points, and only the one called is loaded."""

import gc
import sys
from functools import cached_property
from importlib.metadata import EntryPoint, distribution

import click

from hushwave_common import extras
from hushwave_common.errors import HushwaveError


class LazyCommands(click.Group):
    @cached_property
    def _points(self) -> dict[str, EntryPoint]:
        return {point.name: point for point in distribution("hushwave").entry_points.select(group="hushwave.commands")}

    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(self._points)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return self._points[cmd_name].load() if cmd_name in self._points else None


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="hushwave")
def hushwave() -> None:
    """Who is in the room, from Wi-Fi and RFID signals, without showing what they do."""


def main() -> None:
    try:
        with extras.named():
            hushwave()
    except HushwaveError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}. Put that right and try again.")
    finally:
        gc.freeze()  # spares the exit a search for garbage among all that was imported
