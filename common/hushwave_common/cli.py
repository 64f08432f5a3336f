"""The `hushwave` command. Subcommands register as entry points, and only the one called is loaded."""

import sys
from importlib.metadata import entry_points

import click

from hushwave_common.errors import HushwaveError

GROUP = "hushwave.commands"


class LazyCommands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(entry_points(group=GROUP).names)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return next((point.load() for point in entry_points(group=GROUP, name=cmd_name)), None)


@click.group(cls=LazyCommands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120})
@click.version_option(package_name="hushwave")
def hushwave() -> None:
    """Who is in the room, from Wi-Fi and RFID signals, without showing what they do."""


def main() -> None:
    try:
        hushwave()
    except HushwaveError as error:
        sys.exit(f"Error: {error}")
    except OSError as error:
        place = f"{error.filename}: " if error.filename else ""
        sys.exit(f"Error: {place}{error.strerror or error}. Put that right and try again.")
