"""`hushwave manifest`."""

from pathlib import Path

import click


@click.command()
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--pattern", required=True, help="Paths within the folder, such as '{person}/{activity}_{take}.dat'.")
@click.option(
    "--test-share",
    type=click.FloatRange(0, 1, max_open=True),
    default=0.33,
    show_default=True,
    help="The last takes of each person and activity become tests.",
)
@click.option("--test-session", multiple=True, help="Make this whole session the test instead. Can be repeated.")
@click.option("--force", is_flag=True, help="Replace a manifest that is already there.")
def manifest(folder: Path, pattern: str, test_share: float, test_session: tuple[str, ...], force: bool) -> None:
    """Write FOLDER/manifest.csv from the names of your recordings.

    A pattern has {person}, and may have {activity}, {session}, {take} (digits), {split} (enroll or test) and *.
    """
    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import manifest_text
    from hushwave_lab.sets.patterns import entries_in, files_in

    path = folder / "manifest.csv"
    if path.exists() and not force:
        raise HushwaveError(f"{path} exists. Give --force to replace it.")
    entries = entries_in(folder, pattern, test_share, test_session)
    try:
        path.write_bytes(manifest_text(entries).encode())
    except UnicodeEncodeError as error:
        raise HushwaveError(f"A file in {folder} has a name that is not UTF-8. Rename it.") from error
    people, tests = {entry.person for entry in entries}, sum(entry.split == "test" for entry in entries)
    click.echo(f"{path}: {len(entries)} recordings of {len(people)} people, {tests} of them tests.")
    listed = {entry.path for entry in entries}
    if left := [name for name in files_in(folder) if name not in listed]:
        click.echo(
            f"Left out, as they do not fit the pattern ({len(left)}): {', '.join(left[:3])}{'...' * (len(left) > 3)}"
        )
