"""`hushwave operator`."""

from __future__ import annotations

import json
import time
from collections.abc import Mapping, Sequence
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
    from hushwave.v1.registrar_pb2 import ListMembersResponse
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
tagged_option = click.option("--tag", help="Only those with this tag.")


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
@sheet_option
@tags_option
@days_option
@folder_option
def invite(
    role: str, names: tuple[str, ...], sheet: Path | None, tags: tuple[str, ...], days: float, folder: Path
) -> None:
    """As `hushwave registrar invite`, where the registrar has --operators-invite."""
    tidy, bulk = given_names(names, sheet), in_bulk(names, sheet)
    print_invites(tidy, _operator(folder).invite(role, tidy, days, tags=tags, skip_joined=bulk), bulk)


@operator.command("list")
@click.argument("role", type=ROLES, required=False)
@tagged_option
@click.option("--problems", is_flag=True, help="Only members that are offline, unwell or late with a renewal.")
@json_option
@folder_option
def list_(role: str | None, tag: str | None, problems: bool, as_json: bool, folder: Path) -> None:
    """Show who is invited, online, offline, gone or revoked, and how each home is."""
    from hushwave_server.commands.rows import member_row, needs_attention

    client, now = _operator(folder), time.time()
    homes = {home.name: home for home in client.homes()} if role in (None, "home") else {}
    rows = [member_row(member, homes, now) for member in _members(client, role, tag)]
    if problems:
        _show("Members", [row for row in rows if needs_attention(row)], as_json, "No member has a known problem.")
    else:
        _show("Members", rows, as_json, "Nobody has been invited.")


@operator.command()
@click.argument("role", type=ROLES)
@click.argument("tag")
@click.argument("names", nargs=-1)
@sheet_option
@click.option("--remove", is_flag=True, help="Take the tag off them.")
@folder_option
def tag(role: str, tag: str, names: tuple[str, ...], sheet: Path | None, remove: bool, folder: Path) -> None:
    """Give members a tag, such as their building. Only operators and the registrar see it."""
    tidy = given_names(names, sheet)
    _operator(folder).tag(role, tidy, tag, remove=remove)
    click.echo(f"{'Untagged' if remove else 'Tagged'}: {len(set(tidy))}.")


@operator.command()
@click.argument("role", type=ROLES)
@click.argument("names", nargs=-1)
@sheet_option
@click.option("--tag", help="All who have this tag, in place of names.")
@click.option(
    "--unlisted", is_flag=True, help="Even if the ledger lacks the name, as after a restore. Mind its spelling."
)
@folder_option
def revoke(
    role: str, names: tuple[str, ...], sheet: Path | None, tag: str | None, unlisted: bool, folder: Path
) -> None:
    """End memberships and their open streams, or withdraw invites. The names can then be invited again.

    It revokes all or none, and can be run again.
    """
    from hushwave_common.errors import HushwaveError

    if tag is not None and (names or sheet):
        raise click.UsageError("Give names or --tag, not both.")
    client = _operator(folder)
    tidy = sorted(
        set(given_names(names, sheet) if tag is None else [each.name for each in _members(client, role, tag)])
    )
    if role == "operator" and client.credentials.holder.name in tidy:
        raise HushwaveError("That is your own membership. Let another operator revoke it.")
    client.revoke(role, *tidy, unlisted=unlisted)
    click.echo(f"The {role} {tidy[0]} is revoked." if len(tidy) == 1 else f"{len(tidy)} {role}s are revoked.")


@operator.command()
@click.argument("action", type=click.Choice(["show", "pause", "resume"]), default="show")
@json_option
@folder_option
def training(action: str, as_json: bool, folder: Path) -> None:
    """Show what each family of homes is doing and why, and its budget, or pause or resume all training."""
    from hushwave_server.commands.rows import family_row

    client = _operator(folder)
    if action != "show":
        client.pause() if action == "pause" else client.resume()
    status = client.training()
    title = f"Training is {'paused' if status.paused else 'on'}. Leader: {status.leader or 'none'}."
    _show(title, list(map(family_row, status.families)), as_json, "No home with enrolled residents is online.")


@operator.command()
@click.option("--wait-for", type=click.IntRange(0, 10**6), help="Start no run with fewer homes. 0 ends the wait.")
@click.option("--try-on", metavar="TAG", help="Send new models first to the homes that have this tag now.")
@click.option("--no-trial", is_flag=True, help="Send new models to all homes at once.")
@folder_option
def plan(wait_for: int | None, try_on: str | None, no_trial: bool, folder: Path) -> None:
    """Show or change when runs start, and who gets their models first."""
    if try_on is not None and no_trial:
        raise click.UsageError("Give --try-on or --no-trial, not both.")
    client = _operator(folder)
    before = client.training().plan
    homes = before.wait_for if wait_for is None else wait_for
    trial = [] if no_trial else list(before.trial_homes)
    if try_on is not None:
        trial = [member.name for member in _members(client, "home", try_on)]
    if (homes, trial) != (before.wait_for, list(before.trial_homes)):
        client.plan(homes, trial)
    click.echo(f"A run waits for {homes} homes of its family." if homes else "A run starts as soon as it can gain.")
    click.echo(f"A new model is tried first on: {', '.join(trial)}." if trial else "A new model goes to all homes.")


@operator.command()
@json_option
@folder_option
def models(as_json: bool, folder: Path) -> None:
    """List the models that are kept, oldest first, with what their reviews found."""
    from hushwave_server.commands.rows import model_row

    families = _operator(folder).training().families
    rows = [model_row(family, model, as_json) for family in families for model in family.models]
    _show("Models", rows, as_json, "No model has been published yet. `hushwave operator training` says why.")


@operator.command()
@click.argument("model")
@folder_option
def review(model: str, folder: Path) -> None:
    """Ask how many homes adopted a model, and how much it helps them. It costs them 5% of their budget."""
    _operator(folder).start_review(model.strip().lower())
    click.echo("The review is asked for. `hushwave operator models` will show its result.")


@operator.command()
@click.argument("model")
@folder_option
def promote(model: str, folder: Path) -> None:
    """End a model's trial by sending it to all homes."""
    click.echo(f"All homes of the family {_operator(folder).roll_back(model.strip().lower())} are sent that model.")


@operator.command()
@click.argument("model")
@folder_option
def discard(model: str, folder: Path) -> None:
    """End a model's trial by forgetting it. Its homes go back to the current model, if there is one."""
    _operator(folder).discard_trial(model.strip().lower())
    click.echo("The model is discarded.")


@operator.command()
@click.argument("model")
@folder_option
def rollback(model: str, folder: Path) -> None:
    """Send homes a kept model in place of the current one. The family's trial or run in progress is ended."""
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


def _members(client: Operator, role: str | None, tag: str | None) -> list[ListMembersResponse.Member]:
    from hushwave_common.errors import HushwaveError

    members = [member for member in client.members() if role in (None, member.role)]
    if tag is not None and not (members := [member for member in members if tag.strip().lower() in member.tags]):
        raise HushwaveError(f"No {role or 'member'} has the tag {tag!r}. `hushwave operator list` shows the tags.")
    return members


def _show(title: str, rows: Sequence[Mapping[str, object]], as_json: bool, if_empty: str) -> None:
    from hushwave_common.terminal import print_table

    if as_json:
        click.echo("".join(f"{json.dumps(row)}\n" for row in rows), nl=False)
    else:
        columns = [column for first in rows[:1] for column in first if any(_cell(row[column]) != "" for row in rows)]
        cells = [[_cell(row[column]) for column in columns] for row in rows]
        print_table(title, [column.replace("_", " ") for column in columns], cells, if_empty)


def _cell(value: object) -> object:
    return ", ".join(value) if isinstance(value, list) else "" if value is None else value
