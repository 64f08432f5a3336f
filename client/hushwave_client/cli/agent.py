from __future__ import annotations

from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home


@click.command()
@home_option
def agent(home: Home) -> None:
    """Watch the rooms, and serve the household and its providers."""
    import logging

    from hushwave_client.agent.run import run_agent

    logging.basicConfig(level=logging.WARNING, format="%(asctime)s %(message)s", datefmt="%Y-%m-%d %H:%M:%S")
    logging.getLogger("hushwave_client").setLevel(logging.INFO)
    run_agent(home)
