"""`hushwave evaluate`."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from hushwave_client.cli.arrays import array_options
from hushwave_lab.commands import options

if TYPE_CHECKING:
    from hushwave_client.capture.files import ArrayOptions
    from hushwave_lab.evaluation.folds import HoldOut
    from hushwave_lab.evaluation.judging import Mode


@click.command()
@options.manifest_argument
@options.output_option("--scores", "Write a CSV of draw, home, path, best, score, named and probability.")
@options.output_option("--resident-scores", "Write a CSV of draw, home, path, resident and score, for every resident.")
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
@click.option(
    "--hold-out",
    type=click.Choice(["session", "activity"], case_sensitive=False),
    help="In place of the manifest's split, test on each session or activity in turn, and enroll from the others.",
)
@click.option(
    "--recipe",
    "recipes",
    multiple=True,
    default=["hushwave"],
    show_default=True,
    help=f"{options.RECIPE_HELP} Repeat it to compare several.",
)
@options.epsilon_option
@options.seed_option
@options.report_option
@click.option("--json", "json_wanted", is_flag=True, help="Print the figures and every verdict as one JSON object.")
@array_options
def evaluate(
    manifest: Path,
    scores: Path | None,
    resident_scores: Path | None,
    households: Path | None,
    draw: str | None,
    mode: "Mode | None",
    hold_out: "HoldOut | None",
    recipes: tuple[str, ...],
    epsilon: float | None,
    seed: int,
    report: Path | None,
    json_wanted: bool,
    arrays: "ArrayOptions",
) -> None:
    """Measure how well homes name their residents and refuse strangers.

    Each home enrolls from its residents' enroll rows in MANIFEST, and judges every test row on its own, with the
    agent's code and defaults.
    """
    import sys
    from contextlib import redirect_stdout

    from hushwave_client.privacy.accountant import Budget
    from hushwave_common.errors import HushwaveError
    from hushwave_common.manifest import read_households
    from hushwave_lab.evaluation.judging import default_mode, evaluate
    from hushwave_lab.evaluation.scores import write_resident_scores, write_scores
    from hushwave_lab.evaluation.summary import summarise
    from hushwave_lab.recipes.loading import load_recipe
    from hushwave_lab.report.document import as_json
    from hushwave_lab.report.terminal import show_summaries, warn_of_figures

    if report:  # a missing extra is named before the work starts
        from hushwave_lab.leakage.figures import exposures
        from hushwave_lab.leakage.releases import released_features
        from hushwave_lab.report.page import write_evaluation

    if draw is not None and not households:
        raise HushwaveError(f"There is no draw {draw!r} without households. Give --households too.")
    if len(recipes) > 1 and (scores or resident_scores):
        raise HushwaveError("A scores file holds one recipe. Give one --recipe, or --json for the verdicts of all.")
    options.refuse_overwriting(manifest, households, outputs=[scores, resident_scores, report])
    options.find_modules_here(*recipes)
    budget = Budget(epsilon or Budget.epsilon)
    with (
        redirect_stdout(sys.stderr if json_wanted else sys.stdout),  # a researcher's recipe may print
        options.open_recordings(manifest, recipes[0], arrays, seed) as first,
    ):
        sets = {recipes[0]: first} | {name: first.through(load_recipe(name, seed)) for name in recipes[1:]}
        homes = read_households(households, first.manifest, draw) if households else []
        mode = mode or default_mode(homes)
        runs = {
            name: evaluate(recordings, homes, mode, seed=seed, budget=budget, hold_out=hold_out)
            for name, recordings in sets.items()
        }
        if scores:
            write_scores(scores, runs[recipes[0]])
        if resident_scores:
            write_resident_scores(resident_scores, runs[recipes[0]])
        tests = first.manifest.entries if hold_out else first.manifest.test
        summaries = {name: summarise(run, meant_to_share=mode != "alone", tests=tests) for name, run in runs.items()}
        if report:
            exposed = {name: exposures(each, released_features(each, seed=seed)) for name, each in sets.items()}
            write_evaluation(report, options.command_line(), runs, summaries, exposed, first.manifest)
    if json_wanted:
        settings = {"mode": mode, "hold_out": hold_out, "seed": seed, "epsilon": budget.epsilon}
        click.echo(as_json(settings, runs, summaries))
    else:
        show_summaries(summaries)
    warn_of_figures(summaries[recipes[0]])
