"""Enroll each home and have it judge every test recording, as its agent would."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, get_args

from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.verdicts import judge
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Household
from hushwave_common.plan import Vector
from hushwave_common.tables import table_text
from hushwave_lab.evaluation.federation import federated_models, pooled_models
from hushwave_lab.sets.recordings import Recordings, seeded

Mode = Literal["federated", "alone", "pooled"]


@dataclass(frozen=True)
class Outcome:
    """What one home made of the test recordings."""

    household: Household
    offered: bool
    """Whether there was a shared model for it."""
    adopted: bool
    verdicts: dict[Entry, Verdict]


def evaluate(
    recordings: Recordings,
    households: Sequence[Household] | None = None,
    mode: Mode | None = None,
    *,
    seed: int = 0,
    budget: Budget | None = None,
) -> list[Outcome]:
    """Without households everyone lives in one home. With them, each draw is a federation unless `mode` differs."""
    recipe, tests, track = recordings.recipe, recordings.manifest.test, recordings.track
    if not tests:
        raise HushwaveError("The manifest has no test rows. Mark some recordings as test.")
    if mode not in (None, *get_args(Mode)):
        raise HushwaveError(f"There is no mode {mode!r}. Choose from: {', '.join(get_args(Mode))}.")
    mode = mode or ("federated" if households else "alone")
    households = households or [Household("", "", recordings.manifest.people)]
    tested, outcomes = _tested(households, tests), []
    for draw in dict.fromkeys(household.draw for household in households):
        drawn = [household for household in households if household.draw == draw]
        # Homes that pool their recordings keep no secret from each other.
        homes = [
            recordings.enrollment(each.residents, seeded(seed, "home", draw, "" if mode == "pooled" else each.home))
            for each in drawn
        ]
        models: list[Vector | None] = [None] * len(homes)
        if mode == "federated":
            models = federated_models(recipe, homes, budget or Budget(), track)
        elif mode == "pooled":
            models = pooled_models(recipe, homes, track)
        judging = [each for each in zip(drawn, homes, models, strict=True) if each[0] in tested]
        for household, home, model in track(judging, "Enrolling and judging"):
            gallery = recipe.enroll(home, model)
            described = zip(tests, recordings.describe(tests, home.radio), strict=True)
            verdicts = {entry: judge(gallery, windows) for entry, windows in described}
            outcomes.append(Outcome(household, model is not None, gallery.adopted, verdicts))
    return outcomes


def _tested(households: Sequence[Household], tests: Sequence[Entry]) -> Sequence[Household]:
    """A home only trains if it is sure that others' residents have test rows, and that none of its own has."""
    people = {entry.person for entry in tests}
    tested = [household for household in households if not people.isdisjoint(household.residents)]
    return tested if tested and "" not in people else households


def write_scores(path: Path | str, outcomes: Sequence[Outcome]) -> None:
    rows = [
        [each.household.draw, each.household.home, entry.path, said.best, said.score, said.name, said.probability]
        for each in outcomes
        for entry, said in each.verdicts.items()
    ]
    header = ["draw", "home", "path", "best", "score", "named", "probability"]
    Path(path).write_text(table_text([header, *rows]), "utf-8", newline="")
