"""Joining and leaving a federation."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home


@click.command()
@click.argument("invite")
@home_option
def join(home: Home, invite: str) -> None:
    """Join a federation. The key is made here and never leaves."""
    from hushwave_client.federation import joining

    credentials = joining.join(home, invite)
    click.echo(f"Joined as {credentials.holder.name}. The agent connects to {credentials.coordinator} by itself.")


@click.command()
@click.confirmation_option(prompt="All grants will end, and coming back takes a new invite. Go on?")
@home_option
def leave(home: Home) -> None:
    """Leave the federation and work alone again."""
    from hushwave_client.federation import joining

    name = joining.leave(home).holder.name
    click.echo(f"Left. Residents are recognised as before. To come back as {name}, ask for a new invite.")
