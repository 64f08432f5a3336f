"""The names that a command acts on, and the invites that it prints for them."""

import csv
import sys
from collections.abc import Sequence
from pathlib import Path

import click

ROLES = click.Choice(["home", "provider", "operator"], case_sensitive=False)
days_option = click.option("--days", default=14.0, show_default=True, help="How long an invite can be used.")
sheet_option = click.option(
    "--csv", "sheet", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A file with a `name` column."
)
tags_option = click.option("--tag", "tags", multiple=True, help="A tag for all of the names. Can be repeated.")


def given_names(typed: Sequence[str], sheet: Path | None) -> list[str]:
    from hushwave_common.errors import HushwaveError
    from hushwave_common.invite import tidy_name
    from hushwave_common.tables import read_table

    names = [tidy_name(name) for name in typed]
    for row in read_table(sheet, ["name"]) if sheet else ():
        try:
            names.append(tidy_name(row["name"]))
        except HushwaveError as error:
            raise HushwaveError(f"{sheet}, line {row.line}: {error}") from None
    if not names:
        raise click.UsageError("Give a name, or a file of names with --csv.")
    return names


def in_bulk(typed: Sequence[str], sheet: Path | None) -> bool:
    return len(typed) != 1 or sheet is not None


def print_invites(names: Sequence[str], invites: Sequence[str], as_csv: bool) -> None:
    """A name whose invite is empty has joined, and gets no row."""
    made = [(name, invite) for name, invite in zip(names, invites, strict=True) if invite]
    csv.writer(sys.stdout, lineterminator="\n").writerows([("name", "invite"), *made] if as_csv else [invites])
    if len(made) < len(names):
        click.echo(f"Left out, having joined already: {len(names) - len(made)} of {len(names)}.", err=True)
