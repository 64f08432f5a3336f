"""`hushwave manifest`."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_lab.commands import options

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_common.manifest import Entry

SHOWN_NAMES = 3
COUNT = click.IntRange(1, 1000)
FOR_A_PATTERN = ("test_share", "test_session", "alias", "aliases")
FOR_HOMES = ("home_size", "draws", "seed")


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--pattern", help="Paths within the folder, such as '{person}/{activity}_{take}.dat'.")
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.33,
    show_default=True,
    help="The last takes of each person and activity become tests.",
)
@click.option("--test-session", multiple=True, help="Make this whole session the test instead. Can be repeated.")
@click.option("--alias", multiple=True, metavar="ALIAS=PERSON", help="Another name of a person. Can be repeated.")
@click.option("--aliases", type=click.Path(exists=True, dir_okay=False, path_type=Path), help="A CSV of alias, person.")
@click.option("--homes", type=COUNT, help="Also write households.csv, with people drawn into this many homes.")
@click.option("--home-size", type=COUNT, default=2, show_default=True, help="Residents in each home.")
@click.option("--draws", type=COUNT, default=3, show_default=True, help="Random ways to house the people.")
@options.seed_option
@click.option("--force", is_flag=True, help="Replace a manifest or households file that is already there.")
@array_options
def manifest(
    folder: Path,
    pattern: str | None,
    test_share: float,
    test_session: tuple[str, ...],
    alias: tuple[str, ...],
    aliases: Path | None,
    homes: int | None,
    home_size: int,
    draws: int,
    seed: int,
    force: bool,
    arrays: "ArrayOptions",
) -> None:
    """Write FOLDER/manifest.csv from the names of your recordings.

    A pattern has {person}, and may have {activity}, {session}, {take} (digits), {split} (enroll or test) and *.
    With --homes and no pattern, it only draws households for the manifest that is there.
    """
    from dataclasses import asdict, replace

    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import Manifest, households_text, manifest_text, read_manifest
    from hushwave_lab.sets.aliases import read_aliases
    from hushwave_lab.sets.households import draw_households
    from hushwave_lab.sets.patterns import EXAMPLE, entries_in

    if not pattern and not homes:
        raise HushwaveError(f"Nothing says how the files are named. Give --pattern, such as '{EXAMPLE}'.")
    _refuse_idle(
        {"--pattern": () if pattern else (*FOR_A_PATTERN, *arrays.NAMES), "--homes": () if homes else FOR_HOMES}
    )
    texts, lines = {}, []
    if pattern:
        entries = entries_in(folder, pattern, test_share, test_session, read_aliases(alias, aliases))
        given = tuple((name, str(value)) for name, value in asdict(arrays).items() if value is not None)
        listed = Manifest(folder, tuple(replace(entry, options=given) for entry in entries))
        texts[folder / "manifest.csv"] = manifest_text(listed.entries)
        lines += _about_manifest(folder, entries)
    else:
        listed = read_manifest(folder)
    if homes:
        drawn = draw_households(listed.people, homes, home_size, draws, seed)
        texts[path := folder / "households.csv"] = households_text(drawn)
        strangers = len({entry.person for entry in listed.entries} - {""}) - homes * home_size
        lines.append(f"{path}: {draws} draws of {homes} homes of {home_size}. Strangers in each: {strangers}.")
    _write(texts, force=force)
    click.echo("\n".join(lines))


def _refuse_idle(idle: Mapping[str, Sequence[str]]) -> None:
    """By the option that is missing, the parameters that would do nothing without it."""
    context = click.get_current_context()
    for needed, names in idle.items():
        for name in names:
            if context.get_parameter_source(name) is click.core.ParameterSource.COMMANDLINE:
                raise click.UsageError(f"--{name.replace('_', '-')} does nothing without {needed}. Give that too.")


def _about_manifest(folder: Path, entries: Sequence["Entry"]) -> list[str]:
    from hushwave_lab.sets.patterns import files_in

    people, tests = {entry.person for entry in entries}, sum(entry.split == "test" for entry in entries)
    lines = [f"{folder / 'manifest.csv'}: {len(entries)} recordings of {len(people)} people, {tests} of them tests."]
    listed = {entry.path for entry in entries}
    if left := [name for name in files_in(folder) if name not in listed]:
        names = ", ".join(left[:SHOWN_NAMES]) + "..." * (len(left) > SHOWN_NAMES)
        lines.append(f"Left out, as they do not fit the pattern ({len(left)}): {names}")
    return lines


def _write(texts: Mapping[Path, str], *, force: bool) -> None:
    """Nothing, if any of them is refused."""
    from hushwave_common.errors import HushwaveError

    if not force and (taken := next((path for path in texts if path.exists()), None)):
        raise HushwaveError(f"{taken} exists. Give --force to replace it.")
    try:
        contents = {path: text.encode() for path, text in texts.items()}
    except UnicodeEncodeError as error:
        raise HushwaveError("A file or a person has a name that is not UTF-8. Rename it.") from error
    for path, content in contents.items():
        path.write_bytes(content)
