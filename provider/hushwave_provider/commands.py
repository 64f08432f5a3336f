"""A provider's commands."""

from __future__ import annotations

import json
import re
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

if TYPE_CHECKING:
    from google.protobuf.message import Message

    from hushwave_provider.client import Code, Reply

KINDS = ("identify", "verify", "watch", "features")
_FILE = click.Path(exists=True, dir_okay=False, path_type=Path)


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
    """Get a new certificate. Other commands and the clients do so by themselves when it is due."""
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
@click.option("--label", help="Your own name for the household. It stays in your folder.")
@click.option(
    "--labels",
    type=click.Path(dir_okay=False, path_type=Path),
    help="A CSV file with a column `label`. Prints a table with a code for each, good for 14 days by default.",
)
@folder_option
def pair(
    purpose: str,
    kinds: list[str],
    valid_days: int | None,
    label: str | None,
    labels: Path | None,
    folder: Path,
    **terms: Any,
) -> None:
    """Print a code that one household can enter, once."""
    from hushwave.v1.identity_pb2 import Kind, Terms
    from hushwave_common.pairing import MAX_OFFER_DAYS
    from hushwave_common.tables import read_table
    from hushwave_provider.asynchronous import OFFER_SECONDS
    from hushwave_provider.client import Provider

    if label is not None and labels:
        raise click.UsageError("Choose one of --label and --labels.")
    asked = Terms(kinds=[Kind.Value(f"KIND_{kind.upper()}") for kind in kinds], **terms)
    seconds = 86400 * (valid_days or MAX_OFFER_DAYS) if valid_days or labels else OFFER_SECONDS
    with Provider.from_folder(folder) as client:
        if labels:
            _print_codes(
                client.pair_each([row["label"] for row in read_table(labels, ["label"])], asked, purpose, seconds)
            )
        elif label is not None:
            click.echo(client.pair_each([label], asked, purpose, seconds)[0].code)
        else:
            click.echo(client.pair(asked, purpose, seconds))


@provider.command()
@folder_option
def codes(folder: Path) -> None:
    """List the codes that you have made, and which home took each. Puts back any that the coordinator has lost."""
    from hushwave_provider.client import Provider

    with Provider.from_folder(folder) as client:
        client.grants()
        if count := client.restore_codes():
            click.echo(f"The coordinator had lost {count} of the waiting codes. They work again.", err=True)
        _print_codes(client.codes())


@provider.command()
@click.option("--listen", default="127.0.0.1:7450", show_default=True, metavar="HOST:PORT", help="For your programs.")
@click.option("--webhook", envvar="HUSHWAVE_WEBHOOK", show_envvar=True, metavar="URL", help="Post each event here.")
@click.option("--tls-certificate", type=_FILE, help="Serve HTTPS with this chain, in PEM.")
@click.option("--tls-key", type=_FILE, help="Its key, if that is in another file.")
@click.option("--unencrypted", is_flag=True, help="Allow plain HTTP beyond this machine, on a network that is yours.")
@folder_option
def serve(**options: Any) -> None:
    """Watch every granting home, and offer the checked answers as HTTP, an event stream and webhooks."""
    import asyncio
    import logging
    import signal

    from hushwave_provider.gateway.serving import TOKEN_FILE, Settings, serving

    async def until_stopped(settings: Settings) -> None:
        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with serving(settings):
            url = f"{'https' if settings.tls_certificate else 'http'}://{settings.listen}"
            click.echo(f"Serving on {url}. The token is in {settings.folder / TOKEN_FILE}.")
            await stop.wait()

    logging.basicConfig(format="%(asctime)s %(message)s")
    asyncio.run(until_stopped(Settings(**options)))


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
    from hushwave_common.pairing import ends_soon
    from hushwave_provider.client import Provider

    with Provider.from_folder(folder) as client:
        found, labels = client.grants(only.strip().lower()), client.labels()
    for home, grant in found.items():
        label = client.label_of(grant) if grant else labels.get(home)
        click.echo(json.dumps({"home": home, "label": label, "grant": grant and _as_dict(grant)}))
        if grant and ends_soon(expires := grant.expires_ms / 1000, grant.terms.days, time.time()):
            click.echo(f"The grant of {home} ends on {_date(expires)}, unless the household renews it.", err=True)
    if None in found.values():
        why = "is offline" if only else "is offline or not trusted. `hushwave provider grants HOME` tells which"
        click.echo(f"A home whose grant is null {why}.", err=True)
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


def _print_codes(codes: Iterable[Code]) -> None:
    from hushwave_common.tables import table_text

    rows = [(each.label, each.code, _date(each.expires), each.home or "") for each in codes]
    click.echo(table_text([("label", "code", "expires", "home"), *rows]), nl=False)


def _date(unix_time: float) -> str:
    return time.strftime("%Y-%m-%d %H:%M UTC", time.gmtime(max(0, unix_time)))


def _yes_or_no(reply: Reply) -> str:
    return "yes" if reply.findings.verified else "no signal" if reply.findings.no_signal else "no"


def _as_json(reply: Reply) -> str:
    return json.dumps(
        {"home": reply.home, "time": reply.time, "queries_left": reply.queries_left} | _as_dict(reply.findings)
    )


def _as_dict(message: Message) -> dict[str, Any]:
    from google.protobuf.json_format import MessageToDict

    return MessageToDict(message, always_print_fields_with_no_presence=True, preserving_proto_field_name=True)
