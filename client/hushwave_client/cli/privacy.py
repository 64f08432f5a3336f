from __future__ import annotations

import json
import time
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option, json_option

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home


@click.command()
@click.option("--pause/--resume", default=None, help="Stop, or start again, all answers and training.")
@click.option("--guests/--no-guests", default=None, help="Stop, or start again, learning from visits.")
@click.option("--log", "hourly", is_flag=True, help="List what left hour by hour, not in total.")
@json_option
@home_option
def privacy(home: Home, pause: bool | None, guests: bool | None, hourly: bool, as_json: bool) -> None:
    """Show the privacy budget and all that has left the home."""
    if (pause, guests) != (None, None):
        home.require_existing()
        home.switch(pause, guests)  # before the settings are read, so that a slip in them cannot stop a pause
        now = home.switches()
        click.echo(f"Sharing is {'paused' if now.paused else 'on'}. Guest mode is {'on' if now.guest else 'off'}.")
    else:
        _report(home, hourly, as_json)


def _report(home: Home, hourly: bool, as_json: bool) -> None:
    from hushwave_client.privacy import audit
    from hushwave_client.privacy.accountant import Budget
    from hushwave_client.services import overview
    from hushwave_common.terminal import print_table

    home.settings()  # a report under other settings than the household's would mislead
    spending = overview.spending(home)
    left = list(audit.entries(home)) if hourly else audit.totals(audit.entries(home))
    if as_json:
        facts = {"budget": Budget.of(home.settings().privacy), "switches": home.switches(), "residents": spending}
        click.echo(json.dumps(facts | {"left": left}, default=asdict))
        return
    click.echo(f"The home in {home.folder}{'' if home.exists else ' has not been set up'}.")
    for paragraph in overview.in_words(home, time.time()):
        click.echo(click.wrap_text(paragraph, 100))
    print_table(
        "Budget",
        ["resident", "recordings", "unused", "spent", "most used", "bound on ε for all of them"],
        [[s.resident, s.recordings, s.unused, s.spent, f"{s.most:.0%}", s.epsilon_bound] for s in spending],
        "Nobody is enrolled.",
    )
    print_table(
        f"What left the home in the last {audit.KEPT_HOURS // 24} days",
        ["what", "to", "messages", "bytes", "last"],
        [[e.kind, e.to, e.messages, e.size, time.strftime("%Y-%m-%d %H:%M", time.localtime(e.last))] for e in left],
        "Nothing has left the home.",
    )
