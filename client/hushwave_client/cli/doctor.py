from __future__ import annotations

import json
from contextlib import suppress
from dataclasses import asdict
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option, json_option
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home


@click.command()
@json_option
@home_option
def doctor(home: Home, as_json: bool) -> None:
    """Check the radios, clock, certificate and coordinator.

    Lists every problem with its remedy, and exits with 1 if there is any.
    """
    import asyncio

    from hushwave_client.agent.doctor.checks import examine
    from hushwave_client.agent.page.client import agent_healths

    healths = None
    with suppress(HushwaveError, OSError):  # the checks themselves report a home that does not open
        healths = agent_healths(home)
    findings = asyncio.run(examine(home, healths))
    problems = sum(not finding.ok for finding in findings)
    if as_json:
        click.echo(json.dumps({"ok": not problems, "findings": [asdict(finding) for finding in findings]}))
    else:
        for finding in findings:
            mark = click.style("ok     ", fg="green") if finding.ok else click.style("PROBLEM", fg="red", bold=True)
            click.echo(f"{mark}  {f'{finding.room}, ' if finding.room else ''}{finding.check}: {finding.message}")
            for line in filter(None, (finding.detail, finding.terminal or finding.remedy)):
                click.echo(f"         {line}")
        click.echo(f"\n{problems or 'No'} problem{'s' * (problems != 1)}.")
    if problems:
        raise SystemExit(1)
