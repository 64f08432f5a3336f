"""`hushwave registrar`."""

from __future__ import annotations

import time
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from datetime import timedelta
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_server.commands.names import (
    ROLES,
    days_option,
    given_names,
    in_bulk,
    print_invites,
    sheet_option,
    tags_option,
)

if TYPE_CHECKING:
    from hushwave_server.registrar.authority import Authority

secret_option = click.option(
    "--secret",
    envvar="HUSHWAVE_SECRET",
    default="registrar",
    show_default=True,
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder with the CA's key.",
)
ledger_option = click.option(
    "--ledger",
    envvar="HUSHWAVE_LEDGER",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="The folder for the list of members.  [default: that of --secret]",
)


def address_options(required: bool) -> Callable[[Callable[..., None]], Callable[..., None]]:
    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        for server in ("registrar", "coordinator"):
            command = click.option(
                f"--{server}-address",
                envvar=f"HUSHWAVE_{server.upper()}_ADDRESS",
                required=required,
                metavar="HOST:PORT",
                help=f"Where members reach the {server}" + ("." if required else ", if not as given to `init`."),
            )(command)
        return command

    return decorate


@click.group()
def registrar() -> None:
    """Keep a federation's CA, and certify its members."""


@registrar.command()
@secret_option
@address_options(required=True)
def init(secret: Path, coordinator_address: str, registrar_address: str) -> None:
    """Make a new federation's CA, and the invite for its coordinators."""
    from hushwave_common.errors import HushwaveError
    from hushwave_server.registrar.authority import COORDINATOR_INVITE_FILE, SECRET_FILE, Authority, save_authority

    if (secret / SECRET_FILE).exists():
        raise HushwaveError(f"{secret} already holds a CA, which is left as it is. Give another folder with --secret.")
    save_authority(secret, Authority.new(coordinator_address, registrar_address, time.time()))
    click.echo(f"{secret / SECRET_FILE} is for the registrar alone. Back it up.")
    click.echo(f"{secret / COORDINATOR_INVITE_FILE} is for the coordinators.")


@registrar.command()
@secret_option
@ledger_option
@address_options(required=False)
@click.option("--listen", default="127.0.0.1:7444", show_default=True, metavar="HOST:PORT", help="For members.")
@click.option("--status", metavar="HOST:PORT", help="For /healthz, /readyz and /metrics, in plain HTTP.")
@click.option(
    "--certificate-days",
    default=30.0,
    show_default=True,
    type=click.FloatRange(0, 365, min_open=True),
    help="The life of a certificate.",
)
@click.option(
    "--operators-invite/--no-operators-invite",
    default=False,
    help="Let operators invite. They can then fill a cohort with homes of their own, so trust them as you do the CA.",
)
def serve(
    secret: Path,
    ledger: Path | None,
    listen: str,
    status: str | None,
    certificate_days: float,
    operators_invite: bool,
    **addresses: str | None,
) -> None:
    """Run the registrar."""
    import asyncio

    from hushwave_server.logs import log_as_json
    from hushwave_server.registrar import service
    from hushwave_server.registrar.ledger import MemberLedger

    log_as_json()
    authority = _authority(secret, **addresses)
    with closing(MemberLedger(ledger or secret, may_be_new=True)) as members:
        server = service.Registrar(authority, members, timedelta(certificate_days), operators_invite)
        asyncio.run(service.serve(server, lambda: _authority(secret, **addresses), listen, status))


@registrar.command()
@click.argument("role", type=ROLES)
@click.argument("names", nargs=-1)
@sheet_option
@tags_option
@days_option
@secret_option
@ledger_option
@address_options(required=False)
def invite(
    role: str,
    names: tuple[str, ...],
    sheet: Path | None,
    tags: tuple[str, ...],
    days: float,
    secret: Path,
    ledger: Path | None,
    **addresses: str | None,
) -> None:
    """On the registrar's own machine, print an invite for one name, or a CSV of names and invites for several.

    With several it can be run again: open invites stay the same, and those who have joined are left out.
    """
    from hushwave_server.registrar.ledger import MemberLedger
    from hushwave_server.registrar.service import make_invites

    authority, tidy, bulk = _authority(secret, **addresses), given_names(names, sheet), in_bulk(names, sheet)
    with closing(MemberLedger(ledger or secret)) as members:
        print_invites(tidy, make_invites(authority, members, role, tidy, days, tags=tags, skip_joined=bulk), bulk)


@registrar.command()
@secret_option
@ledger_option
def backup(secret: Path, ledger: Path | None) -> None:
    """Write a copy of ledger.sqlite to standard output, even while the registrar runs."""
    from hushwave_server.registrar.ledger import MemberLedger

    _authority(secret)
    with closing(MemberLedger(ledger or secret)) as members:
        click.echo(members.back_up(), nl=False)


@registrar.command()
@click.argument("step", type=click.Choice(["add", "switch", "retire"]))
@click.option("--yes", is_flag=True, help="No member has a renewal due, so do not ask.")
@secret_option
def ca(step: str, yes: bool, secret: Path) -> None:
    """Change the CA, in three steps. Let the members renew after each.

    `add` makes a new CA that members learn to trust, `switch` lets it sign, and `retire` removes the old one.
    """
    from hushwave_server.registrar.authority import COORDINATOR_INVITE_FILE, save_authority

    old = _authority(secret)
    steps = {"add": lambda: old.with_new_ca(time.time()), "switch": old.switched, "retire": old.without_old_ca}
    new = steps[step]()
    if step != "add" and not yes:
        click.echo("Members whose renewal is due may be locked out by this step, operators included.")
        click.confirm("Does `hushwave operator list` show none?", abort=True)
    save_authority(secret, new)
    click.echo(f"Done. Give the coordinators the new {secret / COORDINATOR_INVITE_FILE}.")
    if step != "retire":
        click.echo("Take the next step when `hushwave operator list` shows no member with a renewal due.")


def _authority(secret: Path, coordinator_address: str | None = None, registrar_address: str | None = None) -> Authority:
    from hushwave_server.registrar.authority import load_authority

    saved = load_authority(secret)
    return replace(
        saved, coordinator=coordinator_address or saved.coordinator, registrar=registrar_address or saved.registrar
    )
