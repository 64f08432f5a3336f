from __future__ import annotations

import time
from ipaddress import IPv4Address
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home

PATIENCE_SECONDS = 10
VIRTUAL = ("docker", "br-", "veth", "virbr", "tun", "utun", "wg")


@click.command()
@click.option("--open/--close", "opened", default=None, help="Let the home network reach the page, or stop that.")
@click.option("--address", type=IPv4Address, metavar="IP", help="With --open: this machine's address on that network.")
@click.option("--new-token", is_flag=True, help="Make every earlier link useless.")
@home_option
def page(home: Home, opened: bool | None, address: IPv4Address | None, new_token: bool) -> None:
    """Print the link to the running agent's page."""
    import segno

    from hushwave_client.agent.page.address import EVERYWHERE, LOOPBACK, addresses, link
    from hushwave_client.storage.page_token import replace_token

    if address and not opened:
        raise HushwaveError("--address says where to open the page. Add --open.")
    if (new_token or opened is False) and not addresses(home):
        home.require_existing()
    if new_token:
        replace_token(home)
        click.echo("Earlier links no longer work.")
    if opened is not None:
        _move(home, str(address or _own_address()) if opened else LOOPBACK)
    if not (found := addresses(home)):
        if opened is None and not new_token:
            raise HushwaveError("The agent is not running. Start it with `hushwave agent`, then run this again.")
        click.echo("The agent is not running. Once it is, `hushwave page` prints the link.")
        return
    click.echo(link(home, found[-1]))
    if found[-1][0] not in (LOOPBACK, EVERYWHERE):
        segno.make_qr(link(home, found[-1])).terminal(compact=True)
        click.echo("Whoever has this link can see and change the home. To end that: hushwave page --close --new-token")


def _move(home: Home, host: str) -> None:
    """Returns once a running agent has followed."""
    from hushwave_client.agent.page.address import addresses

    running = bool(addresses(home))
    home.change_setting("page", "host", to=host)
    deadline = time.monotonic() + PATIENCE_SECONDS
    while running and [each for each, _ in addresses(home)][-1:] != [host]:
        if time.monotonic() > deadline:
            raise HushwaveError(
                f"The agent does not listen on {host}. Check that this is an address of this machine, and that "
                "HUSHWAVE_PAGE__HOST is not set for the agent."
            )
        time.sleep(0.05)


def _own_address() -> IPv4Address:
    import ifaddr

    cards = [card for card in ifaddr.get_adapters() if not card.name.startswith(VIRTUAL)]
    every = [IPv4Address(each.ip) for card in cards for each in card.ips if each.is_IPv4]
    found = [each for each in every if each.is_private and not (each.is_loopback or each.is_link_local)]
    if not found:
        raise HushwaveError("This machine has no address on a home network. Connect it, or give --address.")
    return found[0]
