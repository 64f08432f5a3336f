"""`hushwave operator`."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_server.commands.registrar import ROLES, days_option, print_invites

if TYPE_CHECKING:
    from hushwave_server.operating import Operator


def _default_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("hushwave-operator")


folder_option = click.option(
    "--folder",
    envvar="HUSHWAVE_OPERATOR",
    default=_default_folder,
    type=click.Path(file_okay=False, path_type=Path),
    help="Where the operator's key is kept.  [default: HUSHWAVE_OPERATOR, or the user's data folder]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="One JSON object for each row.")


@click.group()
def operator() -> None:
    """Run a federation: its members, its training and its models."""


@operator.command()
@click.argument("invite")
@folder_option
def join(invite: str, folder: Path) -> None:
    """Become an operator, with an invite from the registrar."""
    from hushwave_common import membership
    from hushwave_common.certificates import Role
    from hushwave_common.errors import HushwaveError

    if (folder / "key.pem").exists():
        raise HushwaveError(f"{folder} already holds a key. The invite is unused; give another --folder.")
    credentials = membership.join_into(folder, invite, Role.OPERATOR)
    click.echo(f"Joined {credentials.coordinator} as the operator {credentials.holder.name}. The key is in {folder}.")


@operator.command()
@folder_option
def renew(folder: Path) -> None:
    """Get a new key and certificate now. The other commands do so when it is due."""
    certificate = _operator(folder, renew_now=True).credentials.holder.certificate
    click.echo(f"Renewed until {certificate.not_valid_after_utc:%Y-%m-%d %H:%M} UTC.")


@operator.command()
@click.argument("role", type=ROLES)
@click.argument("names", nargs=-1)
@click.option(
    "--csv", "sheet", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A file with a `name` column."
)
@days_option
@folder_option
def invite(role: str, names: tuple[str, ...], sheet: Path | None, days: float, folder: Path) -> None:
    """Print an invite for one name, or a CSV of names and invites for several. Each works once."""
    from hushwave_common.invite import tidy_name

    tidy = [*map(tidy_name, names), *(_names_in(sheet) if sheet else [])]
    if not tidy:
        raise click.UsageError("Give a name, or a file of names with --csv.")
    print_invites(tidy, _operator(folder).invite(role, tidy, days), as_csv=len(names) != 1 or bool(sheet))


@operator.command("list")
@click.argument("role", type=ROLES, required=False)
@json_option
@folder_option
def list_(role: str | None, as_json: bool, folder: Path) -> None:
    """Show who is invited, online, offline or revoked."""
    client, rows = _operator(folder), []
    homes = {home.name: home for home in client.homes()} if role in (None, "home") else {}
    for member in client.members():
        joined, state = member.state == "joined", member.state
        home = homes.get(member.name) if joined and member.role == "home" else None
        if joined and member.role == "home":
            state = "online" if home and home.online else "offline"
        if role in (None, member.role):
            rows.append(
                {
                    "role": member.role,
                    "name": member.name,
                    "state": state,
                    "last_contact": _moment(home.last_contact_ms) if home else "",
                    "version": home.version if home else "",
                    "expires": _moment(member.expires_ms),
                    "renewal": "due"
                    if joined and (not member.current or member.expires_ms < time.time() * 1e3)
                    else "",
                }
            )
    _show("Members", rows, as_json, "Nobody has been invited.")


@operator.command()
@click.argument("role", type=ROLES)
@click.argument("name")
@click.option(
    "--unlisted", is_flag=True, help="Even if the ledger lacks the name, as after a restore. Mind its spelling."
)
@folder_option
def revoke(role: str, name: str, unlisted: bool, folder: Path) -> None:
    """End a membership and its open streams, or withdraw an invite. The name can then be invited again."""
    from hushwave_common.errors import HushwaveError
    from hushwave_common.invite import tidy_name

    client = _operator(folder)
    if (role, tidy_name(name)) == ("operator", client.credentials.holder.name):
        raise HushwaveError("That is your own membership. Let another operator revoke it.")
    client.revoke(role, name, unlisted)
    click.echo(f"The {role} {tidy_name(name)} is revoked.")


@operator.command()
@click.argument("action", type=click.Choice(["show", "pause", "resume"]), default="show")
@json_option
@folder_option
def training(action: str, as_json: bool, folder: Path) -> None:
    """Show what each family of homes is doing and why, or pause or resume all training."""
    client = _operator(folder)
    if action != "show":
        client.pause() if action == "pause" else client.resume()
    status = client.training()
    columns = ("recipe", "state", "round", "rounds", "homes", "model", "why")
    rows = [{"family": each.id} | {column: getattr(each, column) for column in columns} for each in status.families]
    title = f"Training is {'paused' if status.paused else 'on'}. Leader: {status.leader or 'none'}."
    _show(title, rows, as_json, "No home with enrolled residents is online.")


@operator.command()
@json_option
@folder_option
def models(as_json: bool, folder: Path) -> None:
    """List the models that are kept, oldest first."""
    rows = [
        {
            "family": family.id,
            "model": model.id,
            "published": _moment(model.published_ms),
            "homes": model.homes,
            "state": "current" if model.id == family.model else "kept",
        }
        for family in _operator(folder).training().families
        for model in family.models
    ]
    _show("Models", rows, as_json, "No model has been published yet. `hushwave operator training` says why.")


@operator.command()
@click.argument("model")
@folder_option
def rollback(model: str, folder: Path) -> None:
    """Send homes a kept model in place of the current one. The family's run in progress is discarded."""
    click.echo(f"The family {_operator(folder).roll_back(model.strip().lower())} is back on that model.")


def _operator(folder: Path, renew_now: bool = False) -> Operator:
    from hushwave_common import membership
    from hushwave_server.operating import Operator

    credentials = membership.load_credentials(folder)
    if renew_now or membership.renewal_due(credentials, time.time()):
        try:
            credentials = membership.renew(credentials)
            membership.save_credentials(folder, credentials)
        except membership.Unreachable:
            if renew_now or credentials.holder.lifetime[1] < time.time():
                raise
    return Operator(credentials)


def _names_in(sheet: Path) -> list[str]:
    from hushwave_common.errors import HushwaveError
    from hushwave_common.invite import tidy_name
    from hushwave_common.tables import read_table

    names = []
    for row in read_table(sheet, ["name"]):
        try:
            names.append(tidy_name(row["name"]))
        except HushwaveError as error:
            raise HushwaveError(f"{sheet}, line {row.line}: {error}") from None
    return names


def _moment(unix_ms: int) -> str:
    return datetime.fromtimestamp(unix_ms // 1000, UTC).isoformat().replace("+00:00", "Z")


def _show(title: str, rows: Sequence[Mapping[str, object]], as_json: bool, if_empty: str) -> None:
    from hushwave_common.terminal import print_table

    if as_json:
        click.echo("".join(f"{json.dumps(row)}\n" for row in rows), nl=False)
    else:
        columns = [column.replace("_", " ") for row in rows[:1] for column in row]
        print_table(title, columns, [list(row.values()) for row in rows], if_empty)
