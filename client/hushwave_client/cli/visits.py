"""What a home has seen, whose visits they were, and how well it names them."""

from __future__ import annotations

import json
import time
from contextlib import suppress
from dataclasses import asdict
from datetime import datetime
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option, json_option, room_option
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.recognition.scorecard import Figures
    from hushwave_client.services.visits import VisitSummary
    from hushwave_client.storage.folder import Home

LABELS = {
    "enrolled": "enrolled",
    "confirmed": "confirmed",
    "arrival": "by an arrival",
    "lock": "by a lock",
    "refreshed": "by the home itself",
}


@click.command()
@json_option
@room_option
@home_option
def visits(home: Home, as_json: bool, room: str | None) -> None:
    """List the last day's visits and all that have a label, newest first."""
    from hushwave_client.services.visits import list_visits

    found = [visit for name in _rooms(home, room) for visit in list_visits(home, name, time.time())]
    found.sort(key=lambda visit: -visit.time)
    if as_json:
        click.echo(json.dumps([asdict(visit) for visit in found]))
    else:
        lines = [_line(home, visit) for visit in found]
        click.echo("\n".join(lines) or "No visit is kept. The agent keeps them once someone is enrolled.")


@click.command()
@click.argument("visit")
@click.argument("name", required=False)
@click.option("--someone-else", is_flag=True, help="It was no resident.")
@click.option("--remove", is_flag=True, help="Delete the visit.")
@home_option
def label(home: Home, visit: str, name: str | None, someone_else: bool, remove: bool) -> None:
    """Say whose a visit was, by its id from `hushwave visits`.

    All that was learned because of an earlier label is taken back.
    """
    from hushwave_client.agent.page.client import ask
    from hushwave_client.services.visits import label_visit, list_visits, remove_visit, room_of_visit

    if (name is not None) + someone_else + remove != 1:
        raise HushwaveError("Give a resident's name, --someone-else or --remove, and only one of them.")
    home.require_existing()
    room = room_of_visit(home, visit)
    if remove:
        remove_visit(home, room, visit)
        with suppress(HushwaveError):  # a running agent has its latest visits in memory too
            ask(home, "remove_visit", {"room": room, "visit": visit})
        click.echo("The visit is removed, with all that was learned because of it.")
        return
    label_visit(home, room, visit, name)
    click.echo("\n".join(_line(home, each) for each in list_visits(home, room, time.time()) if each.id == visit))


@click.command()
@click.argument("name")
@click.option("--at", metavar="TIME", help="Such as 2027-03-01T18:05, in local time unless it has an offset. Else now.")
@click.option("--lock", is_flag=True, help="The time is exact, as that of a lock's code is.")
@click.option("--room", metavar="NAME", help="The room that they come in by. Visits to other rooms then do not count.")
@home_option
def arrived(home: Home, name: str, at: str | None, lock: bool, room: str | None) -> None:
    """Tell the running agent that a resident came home.

    A few minutes later it labels their visit, if exactly one resident and one visit fit.
    """
    from hushwave_client.agent.page.client import ask

    try:
        moment = time.time() if at is None else datetime.fromisoformat(at).timestamp()
    except (ValueError, OverflowError):
        raise HushwaveError(f"{at!r} is no time. Write it like 2027-03-01T18:05.") from None
    ask(home, "arrived", {"name": name, "time": moment, "source": "lock" if lock else "arrival", "room": room})
    click.echo("Noted. The visit gets its label if it is the only one that fits.")


@click.command()
@json_option
@room_option
@home_option
def scorecard(home: Home, as_json: bool, room: str | None) -> None:
    """Show how well each room has named its residents in the last four weeks."""
    from hushwave_client.services import visits

    cards = {name: visits.scorecard(home, name, time.time()) for name in _rooms(home, room)}
    if as_json:
        click.echo(json.dumps([{"room": name} | asdict(card) for name, card in cards.items()]))
        return
    for name, card in cards.items():
        click.echo(f"{name}: {card.overall.verdict} {card.overall.advice}".strip())
        for who, figures in (("Everyone", card.overall), *card.residents.items()):
            click.echo(f"  {who}: {_figures(figures)}")
        if card.others:
            click.echo(f"  Other people: {card.others_named} of {card.others} visits got a resident's name")
    if not cards:
        click.echo("Nobody is enrolled. Run `hushwave enroll NAME`.")


def _rooms(home: Home, typed: str | None) -> list[str]:
    from hushwave_client.storage.recent import expire
    from hushwave_client.storage.rooms import choose_room, room_names, rooms

    home.require_existing()
    expire(home.store, time.time())
    return list(rooms(home)) if typed is None else [choose_room(typed, room_names(home))]


def _line(home: Home, visit: VisitSummary) -> str:
    from hushwave_client.storage.rooms import rooms

    guess, room = "not named", rooms(home).get(visit.room)
    if visit.best and visit.probability and room and len(room.takes) > 1:
        guess = f"probably {visit.best}, {min(visit.probability, 0.99):.0%}"
    parts = [] if visit.labelled_by == "enrolled" else [f"named {visit.name}" if visit.name else guess]
    if visit.labelled_by:
        state = ", learned" if visit.learned else ", waits for another visit to bear it out" if visit.person else ""
        parts.append(f"{visit.person or 'someone else'} ({LABELS[visit.labelled_by]}{state})")
    when = time.strftime("%Y-%m-%d %H:%M", time.localtime(visit.time))
    return f"{visit.id}  {when}  {visit.room}  {visit.seconds:.0f} s  {'; '.join(parts)}"


def _figures(figures: Figures) -> str:
    if not (total := figures.visits):
        return "no labelled visits"
    low, high = figures.interval
    trend = f"; {figures.trend} in the last week" if figures.trend else ""
    return (
        f"{figures.named} of {total} named ({figures.named / total:.0%}, likely {low:.0%} to {high:.0%}), "
        f"{figures.wrong} wrong, {figures.unknown} unknown; closest was right in {figures.closest}{trend}"
    )
