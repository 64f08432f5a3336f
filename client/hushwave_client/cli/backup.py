"""Backing a home up, and getting it back."""

from __future__ import annotations

import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.options import home_option
from hushwave_common.errors import HushwaveError

if TYPE_CHECKING:
    from hushwave_client.storage.folder import Home


@click.command()
@click.argument("place", type=click.Path(path_type=Path), default=".")
@click.option("--show-code", is_flag=True, help="Print the recovery code even into a pipe or a log.")
@home_option
def backup(home: Home, place: Path, show_code: bool) -> None:
    """Save the home in one encrypted file, while the agent runs on. PLACE is a new file, or a folder."""
    from hushwave_client.services.backup import backed_up, recovery_code, write_backup

    if not (place.parent if place.suffix else place).is_dir():
        raise HushwaveError(f"The folder for {place} is not there. Is the drive mounted? A new file needs a suffix.")
    path = place / time.strftime("hushwave-%Y-%m-%d-%H%M%S.backup") if place.is_dir() else place
    show_code = show_code or sys.stdout.isatty() or not backed_up(home.store)  # a nightly log gets it once at most
    write_backup(home, path)
    if show_code:
        click.echo(f"Saved {path}. It holds the home's key, and opens only with this recovery code:\n")
        click.echo(f"    {recovery_code(home)}\n")
        click.echo("Write the code down, away from this machine and the file. It is the same for all your backups.")
    else:
        click.echo(f"Saved {path}. It opens with the same recovery code as before, which --show-code prints.")


@click.command()
@click.argument("file", type=click.Path(path_type=Path))
@click.option("--code", envvar="HUSHWAVE_RECOVERY_CODE", show_envvar=True, help="Needed away from the home's own key.")
@click.option("--replace", is_flag=True, help="Replace all that is enrolled in the home that is there.")
@home_option
def restore(home: Home, file: Path, code: str | None, replace: bool) -> None:
    """Bring a home back from a backup. Stop the agent first."""
    from hushwave_client.agent.lock import only_agent
    from hushwave_client.services import restoring
    from hushwave_client.services.backup import read_backup, recovery_code

    if home.store.path.exists():
        if not replace:
            raise HushwaveError(f"There is a home in {home.folder}. Add --replace to replace what is enrolled there.")
        try:
            code = code or recovery_code(home)
        except HushwaveError as error:
            raise restoring.shut_out(home.folder, error) from error
    if not (code or sys.stdin.isatty()):
        raise HushwaveError("A backup opens only with its recovery code. Give it with --code.")
    content = read_backup(file, code or click.prompt("Recovery code"))
    with only_agent(home):
        done = restoring.restore(home.folder, content)
    click.echo(f"Restored {', '.join(done.residents) or 'a home without residents'}.")
    if done.brought_back:
        click.echo(
            f"This brought back {', '.join(done.brought_back)}, so sharing is paused. Forget again whoever had been "
            "forgotten, then run `hushwave privacy --resume`."
        )
    if done.dropped:
        click.echo(f"The backup does not know {', '.join(done.dropped)}, who must enroll again.")
    if done.replaced:
        click.echo(
            f"The home had recordings that the backup lacks, so it was first saved as {done.replaced}. "
            "Restore that file to go back, or delete it."
        )
    if done.key_written:
        click.echo(f"The backup's key was written to {done.key_written}.")
    if done.ungranted:
        click.echo(f"Grants are never restored. If you still want them, pair again with {', '.join(done.ungranted)}.")
    if not done.budget_kept:
        click.echo("The restored recordings count as spent: they recognise residents, but take no part in training.")
    if not done.same_key:
        click.echo("This home keeps its own key, so its recovery code, pseudonyms and MQTT entities are new.")
    if done.other_settings:
        click.echo(f"This home keeps its own settings. Those of the backup are in {done.other_settings}.")
    if done.set_aside:
        click.echo(f"The home that was here could not be read. It is in {done.set_aside}, which you may delete.")
