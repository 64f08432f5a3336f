"""Who may ask the home what."""

from __future__ import annotations

import json
import time
from dataclasses import asdict, replace
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option, json_option

if TYPE_CHECKING:
    from hushwave_client.privacy.grants import Grant
    from hushwave_client.storage.folder import Home

NOBODY = "no resident"


@click.command()
@click.argument("code", nargs=-1, required=True)
@click.option("--resident", "chosen", multiple=True, help="Whom it covers. Repeat for each; by default you are asked.")
@click.option("--without", multiple=True, help="Withhold watch, features, names, occupancy, plain, identify or verify.")
@click.option("--days", type=click.IntRange(1), help="End sooner than the provider asks.")
@click.option("--per-day", type=click.IntRange(1), help="Allow fewer queries a day than the provider asks.")
@click.option("--yes", is_flag=True, help="Approve without being asked. It covers only each --resident.")
@home_option
def grant(
    home: Home, code: list[str], chosen: list[str], without: list[str], days: int | None, per_day: int | None, yes: bool
) -> None:
    """See what a provider's pairing code asks for, and approve it."""
    from hushwave_client.federation.uplink import fetch_offer
    from hushwave_client.privacy.grants import approve, checked, grants, narrowed, proposed, pseudonym
    from hushwave_client.storage.rooms import residents
    from hushwave_common.pairing import tidy_code

    tidy = tidy_code("".join(code))
    asked = narrowed(proposed(*fetch_offer(home, tidy), tidy, time.time()), without, days, per_day)
    click.echo(_in_words(asked, "asks to"))
    if earlier := grants(home).get(asked.provider):
        click.echo(f"This replaces its present grant, which is about {', '.join(earlier.residents) or NOBODY}.")
    if not (chosen or yes):
        chosen = [name for name in residents(home) if click.confirm(f"About {name}?")]
    asked = checked(home, replace(asked, residents=chosen))
    if not asked.residents:
        click.echo(f"This grant is about {NOBODY}: it tells only whether each room is empty or holds someone.")
    if not yes:
        click.confirm("Approve?", abort=True)
    given = approve(home, asked)
    known_as = ", ".join(f"{name} as {pseudonym(home, given.provider, name)}" for name in given.residents)
    click.echo(f"Granted. {given.provider} knows {known_as or NOBODY}. To end it: hushwave revoke {given.provider}")


@click.command()
@click.option("--keep", metavar="PROVIDER", help="Put a grant back in force that a restore has put on hold.")
@click.option("--renew", metavar="PROVIDER", help="Give a grant as many days again, from now, on the same terms.")
@json_option
@home_option
def grants(home: Home, keep: str | None, renew: str | None, as_json: bool) -> None:
    """List what each provider may ask."""
    from hushwave_client.privacy import grants as kept

    home.require_existing()
    if keep is not None:
        kept.reinstate(home, keep)
    if renew is not None:
        kept.renew(home, renew, time.time())
    given, held = kept.grants(home), kept.held_grants(home)
    listed = (given | held).values()
    if as_json:
        click.echo(
            json.dumps([asdict(each) | {"expires": each.expires, "held": each.provider in held} for each in listed])
        )
        return
    for each in listed:
        click.echo(_in_words(each, "may" if each.provider in given and each.in_force(time.time()) else "may no longer"))
        covered = ", ".join(f"{name} ({kept.pseudonym(home, each.provider, name)})" for name in each.residents)
        click.echo(f"  about {covered or NOBODY}")
        if each.provider in held:
            click.echo(f"  This came back with a restore. Revoke it, or run: hushwave grants --keep {each.provider}")
        elif each.ending(time.time()) or each.expires <= time.time():
            state = "ends soon" if each.in_force(time.time()) else "has run out"
            click.echo(f"  This {state}. To renew it, run: hushwave grants --renew {each.provider}")
    if not listed:
        click.echo("No provider may ask anything.")


@click.command()
@click.argument("provider")
@click.option("--resident", help="Take only this resident out of the grant.")
@home_option
def revoke(home: Home, provider: str, resident: str | None) -> None:
    """End a provider's grant, and its open streams."""
    from hushwave_client.privacy import grants as kept

    kept.revoke(home, provider, resident)
    click.echo(f"{provider} may no longer ask{f' about {resident}' if resident else ''}.")


def _in_words(grant: Grant, verb: str) -> str:
    until = time.strftime("%Y-%m-%d", time.localtime(grant.expires))
    purpose = f' (in its own words: "{grant.purpose}")' if grant.purpose else ""
    lines = [*grant.in_words(), grant.limit_in_words(), f"do so until {until}"]
    return f"The certified provider {grant.provider}{purpose} {verb}:" + "".join(f"\n  - {line}" for line in lines)
