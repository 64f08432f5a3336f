"""A provider's commands."""

from __future__ import annotations

import json
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from hushwave_provider.client import Reply

KINDS = ("identify", "verify", "watch", "features")


def _usual_folder() -> Path:
    from platformdirs import user_data_path

    return user_data_path("hushwave") / "provider"


folder_option = click.option(
    "--provider",
    "folder",
    envvar="HUSHWAVE_PROVIDER",
    show_envvar=True,
    type=click.Path(file_okay=False, path_type=Path),
    default=_usual_folder,
    help="The folder with the provider's keys. By default, Hushwave's in the platform's data folder.",
)


@click.group()
def provider() -> None:
    """Join as a service provider, and pair with homes."""


@provider.command()
@click.argument("invite")
@folder_option
def join(invite: str, folder: Path) -> None:
    """Make your keys here, and get your certificate."""
    from hushwave_provider.folder import join

    click.echo(f"Joined as {join(folder, invite).holder.name}. Your keys are in {folder}.")


@provider.command()
@folder_option
def renew(folder: Path) -> None:
    """Get a new certificate. Grants and pseudonyms stay."""
    from hushwave_common import membership

    credentials = membership.renew(membership.load_credentials(folder))
    membership.save_credentials(folder, credentials)
    click.echo(f"Renewed until {credentials.holder.certificate.not_valid_after_utc:%Y-%m-%d %H:%M} UTC.")


@provider.command()
@click.option("--purpose", default="", help="One line for the household to read.")
@click.option(
    "--kind",
    "kinds",
    multiple=True,
    type=click.Choice(KINDS, False),
    default=KINDS[:2],
    show_default=True,
    help="Repeat for each.",
)
@click.option("--names", is_flag=True, help="Ask for residents' names as well as pseudonyms.")
@click.option("--occupancy", is_flag=True, help="Ask to tell an empty room from an unnamed person.")
@click.option("--plain", is_flag=True, help="Ask for unsealed answers, which grpcurl and the coordinator can read.")
@click.option("--per-day", type=click.IntRange(1, 10**9), default=100, show_default=True, help="Queries in any day.")
@click.option("--watch-seconds", type=click.IntRange(1, 86400), default=10, show_default=True, help="Watch's interval.")
@click.option("--days", type=click.IntRange(1, 3650), default=90, show_default=True, help="Until the grant expires.")
@click.option("--valid-days", type=click.IntRange(1, 14), help="How long the code is good.  [default: ten minutes]")
@folder_option
def pair(purpose: str, kinds: list[str], valid_days: int | None, folder: Path, **terms: Any) -> None:
    """Print a code that one household can enter, once."""
    from hushwave.v1.identity_pb2 import Kind, Terms
    from hushwave_provider.client import OFFER_SECONDS, Provider

    asked = Terms(kinds=[Kind.Value(f"KIND_{kind.upper()}") for kind in kinds], **terms)
    with Provider.from_folder(folder) as client:
        click.echo(client.pair(asked, purpose, 86400 * valid_days if valid_days else OFFER_SECONDS))


@provider.command()
@click.argument("home")
@click.argument("code", nargs=-1, required=True)
@folder_option
def accept(home: str, code: list[str], folder: Path) -> None:
    """Accept the new key of a home that has joined anew, and has taken the CODE that you gave it since."""
    from hushwave_provider.client import Provider

    with Provider.from_folder(folder) as client:
        client.accept(home := home.strip().lower(), "".join(code))
    click.echo(f"The key that took that code now answers for {home}, and no other.")


@provider.command()
@click.argument("only", metavar="[HOME]", default="")
@folder_option
def grants(only: str, folder: Path) -> None:
    """List the homes that have granted you something, one JSON object each."""
    from hushwave_provider.client import Provider

    with Provider.from_folder(folder) as client:
        found = client.grants(only.strip().lower())
    for home, grant in found.items():
        click.echo(json.dumps({"home": home, "grant": grant and _as_dict(grant)}))
    if not found:
        click.echo("No grant was found. Give a household a code from `hushwave provider pair`.", err=True)


@click.command()
@click.argument("home")
@click.option("--verify", "pseudonym", metavar="PSEUDONYM", help="Ask only whether this resident is there.")
@click.option("--watch", is_flag=True, help="Keep printing answers, at the grant's rate.")
@click.option("--features", is_flag=True, help="Ask for the visit's feature vector too.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@folder_option
def query(home: str, pseudonym: str | None, watch: bool, features: bool, as_json: bool, folder: Path) -> None:
    """Ask a home who is there, as a provider."""
    from hushwave_provider.client import Provider

    if (pseudonym is not None) + watch + features > 1:
        raise click.UsageError("Choose one of --verify, --watch and --features.")
    if pseudonym is not None and not re.fullmatch("[0-9a-f]{16}", pseudonym := pseudonym.strip().lower()):
        raise click.UsageError("--verify takes a pseudonym, not a name. `hushwave provider grants` lists them.")
    home = home.strip().lower()
    with Provider.from_folder(folder) as client:
        if pseudonym is not None:
            reply = client.verify(home, pseudonym)
            click.echo(_as_json(reply) if as_json else _yes_or_no(reply))
            return
        for reply in client.watch(home) if watch else [(client.features if features else client.identify)(home)]:
            click.echo(_as_json(reply) if as_json or features else in_words(reply))


def in_words(reply: Reply) -> str:
    from hushwave.v1.identity_pb2 import Presence

    lines = []
    for sighting in reply.findings.sightings:
        name, pseudonym = sighting.resident.name, sighting.resident.pseudonym
        state = Presence.Name(sighting.presence).removeprefix("PRESENCE_").lower().replace("_", " ")
        who = f"{name} ({pseudonym})" if name else pseudonym or state
        lines.append(f"{sighting.room}: {who}, {sighting.age_ms / 1000:.1f} s ago")
    nobody = "No one whom the grant covers" + (", but a room has no signal." if reply.findings.no_signal else ".")
    return "".join(letter for letter in "; ".join(lines) if letter.isprintable()) or nobody


def _yes_or_no(reply: Reply) -> str:
    return "yes" if reply.findings.verified else "no signal" if reply.findings.no_signal else "no"


def _as_json(reply: Reply) -> str:
    return json.dumps({"home": reply.home, "time": reply.time} | _as_dict(reply.findings))


def _as_dict(message: Message) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
