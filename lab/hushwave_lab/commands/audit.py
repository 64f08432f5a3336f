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
    attacks: bool,
    planted: int,
    epsilon: float | None,
    seed: int,
    report: Path | None,
    arrays: "ArrayOptions",
) -> None:
    """Measure what providers and the coordinator can learn.

    Observers try to read activities from the features released for MANIFEST's recordings. Then a coordinator attacks
    a federated run, with protection off and with a home's defaults.
    """
    from hushwave_client.privacy.accountant import Budget
    from hushwave_lab.leakage.figures import exposures, leakage_finding
    from hushwave_lab.leakage.releases import released_features, write_features
    from hushwave_lab.report.terminal import show

    options.refuse_overwriting(manifest, outputs=[features, report])
    with options.open_recordings(manifest, recipe, arrays) as recordings:
        released = released_features(recordings, seed=seed)
        if features:
            write_features(features, recordings.manifest, released)
        exposed = exposures(recordings, released)
        findings = [leakage_finding(exposed)]
        if attacks:
            from hushwave_lab.attacks.trial import attack_finding

            findings.append(attack_finding(recordings, Budget(epsilon or Budget.epsilon), planted=planted, seed=seed))
        if report:
            from hushwave_lab.evaluation.figures import identity_finding
            from hushwave_lab.evaluation.judging import evaluate
            from hushwave_lab.report.page import write_report

            outcomes = evaluate(recordings, seed=seed) if recordings.manifest.test else []
            findings.append(identity_finding(outcomes))
            write_report(report, options.command_line(), findings, outcomes, exposed)
    show(*findings)
