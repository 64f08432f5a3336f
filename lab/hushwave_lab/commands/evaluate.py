"""`hushwave evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_lab.commands import options

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_lab.evaluation.judging import Mode


@click.command()
@options.manifest_argument
@options.output_option("--scores", "Write a CSV of draw, home, path, best, score, named and probability.")
@click.option(
    "--households",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    help="A CSV of draw, home and person. Without it everyone lives in one home.",
)
@click.option("--draw", help="Only this draw of the households.")
@click.option(
    "--mode",
    type=click.Choice(["federated", "alone", "pooled"], case_sensitive=False),
    help="How homes train.  [default: federated with households, else alone]",
)
@options.recipe_option
@options.epsilon_option
@options.seed_option
@options.report_option
@array_options
def evaluate(
    manifest: Path,
    scores: Path | None,
    households: Path | None,
    draw: str | None,
    mode: "Mode | None",
    recipe: str,
    epsilon: float | None,
    seed: int,
    report: Path | None,
    arrays: "ArrayOptions",
) -> None:
    """Measure how well homes name their residents and refuse strangers.

    Each home enrolls from its residents' enroll rows in MANIFEST, and judges every test row on its own, with the
    agent's code and defaults.
    """
    from hushwave_client.privacy.accountant import Budget
    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import read_households
    from hushwave_lab.evaluation.figures import identity_finding
    from hushwave_lab.evaluation.judging import evaluate, write_scores
    from hushwave_lab.report.terminal import show

    if draw is not None and not households:
        raise HushwaveError(f"There is no draw {draw!r} without households. Give --households too.")
    options.refuse_overwriting(manifest, households, outputs=[scores, report])
    with options.open_recordings(manifest, recipe, arrays) as recordings:
        homes = read_households(households, recordings.manifest, draw) if households else []
        outcomes = evaluate(recordings, homes, mode, seed=seed, budget=Budget(epsilon or Budget.epsilon))
        if scores:
            write_scores(scores, outcomes)
        findings = [identity_finding(outcomes, meant_to_share=mode != "alone" and bool(mode or homes))]
        if report:
            from hushwave_lab.leakage.figures import exposures, leakage_finding
            from hushwave_lab.leakage.releases import released_features
            from hushwave_lab.report.page import write_report

            exposed = exposures(recordings, released_features(recordings, seed=seed))
            findings.append(leakage_finding(exposed))
            write_report(report, options.command_line(), findings, outcomes, exposed)
    show(*findings)
