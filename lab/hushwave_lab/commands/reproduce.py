"""`hushwave reproduce`."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_lab.commands import options

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_lab.findings import Finding
    from hushwave_lab.sets.recordings import Recordings

WIPIN = ("users", "sampling-time", "later-days", "body")
RFBP = ("source", "features", "chosen", "pairs", "alpha", "feature-size", "activation")


@click.command()
@options.manifest_argument
@click.option(
    "--study",
    "names",
    multiple=True,
    type=click.Choice(["wipin", *WIPIN, "rfbp", *RFBP], case_sensitive=False),
    help="One study, or all of one paper. Can be repeated.  [default: all]",
)
@click.option("--epochs", type=click.IntRange(1), default=200, show_default=True, help="For each of RFBP-Net's runs.")
@click.option("--repeats", type=click.IntRange(1), default=100, show_default=True, help="Random choices of users.")
@click.option(
    "--bodies",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV of person, fat_percent and muscle_percent.  [default: bodies.csv beside the manifest]",
)
@options.seed_option
@options.report_option
@array_options
def reproduce(
    manifest: Path,
    names: tuple[str, ...],
    epochs: int,
    repeats: int,
    bodies: Path | None,
    seed: int,
    report: Path | None,
    arrays: "ArrayOptions",
) -> None:
    """Repeat the studies of the WiPIN and RFBP-Net papers on a set, with their figures beside ours.

    The defaults are the papers'. All studies together train some thirty networks: lower --epochs for a quick look.
    """
    from hushwave_lab.report.terminal import show

    options.refuse_overwriting(manifest, bodies, outputs=[report])
    asked = set(names or ("wipin", "rfbp"))
    findings = []
    with options.open_recordings(manifest, "wipin", arrays) as recordings:
        studies = []
        if chosen := [name for name in WIPIN if asked & {name, "wipin"}]:
            studies += _wipin_studies(recordings, chosen, repeats, seed, bodies)
        if chosen := [name for name in RFBP if asked & {name, "rfbp"}]:
            studies += _rfbp_studies(recordings, chosen, epochs, seed)
        for study in studies:
            findings.append(study())
            show(findings[-1])
    if report:
        from hushwave_lab.report.page import write_report

        write_report(report, options.command_line(), findings)


def _wipin_studies(
    recordings: "Recordings", names: list[str], repeats: int, seed: int, bodies: Path | None
) -> list[Callable[[], "Finding"]]:
    from hushwave_lab.findings import Finding
    from hushwave_lab.studies.wipin import WiPinStudies

    if recordings.radio(recordings.manifest.people).family == "rfid":
        return [partial(Finding, "WiPIN", note="Not repeated: it works on Wi-Fi only, and this set is RFID.")]
    studies = WiPinStudies(recordings, repeats=repeats, seed=seed, bodies=bodies)
    return [getattr(studies, name.replace("-", "_")) for name in names]


def _rfbp_studies(recordings: "Recordings", names: list[str], epochs: int, seed: int) -> list[Callable[[], "Finding"]]:
    from hushwave_lab.studies.rfbp import SWEEPS, RfbpStudies

    studies = RfbpStudies(recordings, epochs=epochs, seed=seed)
    settings = [name.replace("-", "_") for name in names]
    return [partial(studies.sweep, name) if name in SWEEPS else getattr(studies, name) for name in settings]
