"""`hushwave audit`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_lab.commands import options

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions


@click.command()
@options.manifest_argument
@options.output_option("--features", "Write an .npz of path and features: what a provider gets for each row.")
@options.recipe_option
@click.option(
    "--rfbp-epochs",
    type=click.IntRange(0),
    default=200,
    show_default=True,
    help="For the RFBP-Net whose output is compared. The default is its paper's, and 0 leaves it out.",
)
@click.option("--attacks/--no-attacks", default=True, show_default=True, help="Also attack a federated run.")
@click.option(
    "--planted",
    type=click.IntRange(10, 1000),
    default=500,
    show_default=True,
    help="Recordings planted for the membership test.",
)
@options.epsilon_option
@options.seed_option
@options.report_option
@array_options
def audit(
    manifest: Path,
    features: Path | None,
    recipe: str,
    rfbp_epochs: int,
    attacks: bool,
    planted: int,
    epsilon: float | None,
    seed: int,
    report: Path | None,
    arrays: "ArrayOptions",
) -> None:
    """Measure what providers and the coordinator can learn.

    Observers try to read activities from the encoder's output for MANIFEST's recordings, and from the features that are
    released. Then a coordinator attacks a federated run, with protection off and with a home's defaults.
    """
    from hushwave_client.privacy.accountant import Budget
    from hushwave_lab.leakage.figures import encoder_exposure, exposures, leakage_finding, rfbp_exposure
    from hushwave_lab.leakage.releases import gallery_of_everyone, released_features, write_features
    from hushwave_lab.report.terminal import show

    if report:  # a missing extra is named before the work starts
        from hushwave_lab.evaluation.judging import evaluate
        from hushwave_lab.evaluation.summary import summarise
        from hushwave_lab.report.page import write_audit

    options.refuse_overwriting(manifest, outputs=[features, report])
    options.find_modules_here(recipe)
    with options.open_recordings(manifest, recipe, arrays, seed) as recordings:
        gallery = gallery_of_everyone(recordings, seed)
        released = released_features(recordings, gallery, seed=seed)
        if features:
            write_features(features, recordings.manifest, released)
        if exposed := exposures(recordings, released):
            papers = rfbp_exposure(recordings, rfbp_epochs, seed) if rfbp_epochs and recipe.lower() != "rfbp" else []
            exposed[1:1] = [*papers, *encoder_exposure(recordings, gallery, seed)]
        findings = [leakage_finding(exposed, recordings.manifest)]
        if attacks:
            from hushwave_lab.attacks.trial import attack_finding

            findings.append(attack_finding(recordings, Budget(epsilon or Budget.epsilon), planted=planted, seed=seed))
        if report:
            outcomes = evaluate(recordings, seed=seed) if recordings.manifest.test else []
            write_audit(report, options.command_line(), findings, exposed, outcomes, summarise(outcomes))
    show(*findings)
