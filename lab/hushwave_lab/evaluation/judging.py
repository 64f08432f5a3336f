"""Enroll each home and have it judge every test recording, as its agent would."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Literal, get_args

from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.recipe import Enrollment, Verdict
from hushwave_client.recognition.verdicts import judge
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Household
from hushwave_common.plan import Vector
from hushwave_lab.evaluation.federation import federated_models, pooled_models
from hushwave_lab.evaluation.folds import HoldOut, folds
from hushwave_lab.recipes.seeding import repeatable, seeded
from hushwave_lab.sets.recordings import Recordings

Mode = Literal["federated", "alone", "pooled"]


@dataclass(frozen=True)
class Outcome:
    """What one home made of the test recordings, or of those of one fold."""

    household: Household
    offered: bool
    """Whether there was a shared model for it."""
    adopted: bool
    verdicts: dict[Entry, Verdict]
    enrolled: Sequence[Entry] = ()
    held_out: str = ""
    """The fold's session or activity."""


def evaluate(
    recordings: Recordings,
    households: Sequence[Household] | None = None,
    mode: Mode | None = None,
    *,
    seed: int = 0,
    budget: Budget | None = None,
    hold_out: HoldOut | None = None,
) -> list[Outcome]:
    """Without households everyone lives in one home. With them, each draw is a federation unless `mode` differs."""
    if mode not in (None, *get_args(Mode)):
        raise HushwaveError(f"There is no mode {mode!r}. Choose from: {', '.join(get_args(Mode))}.")
    manifest, mode = recordings.manifest, mode or default_mode(households)
    splits = folds(manifest, hold_out) if hold_out else {"": manifest}
    if not (tests := [entry for split in splits.values() for entry in split.test]):
        raise HushwaveError("The manifest has no test rows. Mark some recordings as test.")
    if not manifest.enroll:
        raise HushwaveError("The manifest has no enroll rows. Mark some recordings of each person as enroll.")
    households = households or [Household("", "", manifest.people)]
    tested, outcomes = _tested(households, tests), list[Outcome]()
    for held, split in splits.items():
        fold, absent = recordings.split_as(split), set(manifest.people) - set(split.people)
        for draw in dict.fromkeys(draw for draw, _ in tested):
            drawn = _without(absent, [household for household in households if household.draw == draw])
            with repeatable(fold.recipe, seeded(seed, "draw", draw)):
                found = _judge_draw(fold, drawn, tested, mode, seed, budget or Budget())
                outcomes += [replace(outcome, held_out=held) for outcome in found]
    return outcomes


def default_mode(households: Sequence[Household] | None) -> Mode:
    return "federated" if households else "alone"


def _judge_draw(
    recordings: Recordings,
    drawn: Sequence[Household],
    tested: Sequence[tuple[str, str]],
    mode: Mode,
    seed: int,
    budget: Budget,
) -> Iterator[Outcome]:
    recipe, manifest = recordings.recipe, recordings.manifest
    # Homes that pool their recordings keep no secret from each other.
    homes = [
        recordings.enrollment(each.residents, seeded(seed, "home", each.draw, "" if mode == "pooled" else each.home))
        for each in drawn
    ]
    everyone = zip(drawn, homes, _shared_models(recordings, homes, mode, budget), strict=True)
    judging = [(each, home, model) for each, home, model in everyone if (each.draw, each.home) in tested]
    for household, home, model in recordings.track(judging, "Enrolling and judging"):
        features = recordings.describe(manifest.test, home.radio)
        with repeatable(recipe, home.secret):
            gallery = recipe.enroll(home, model)
            verdicts = {entry: judge(gallery, windows) for entry, windows in zip(manifest.test, features, strict=True)}
        enrolled = [entry for entry in manifest.enroll if entry.person in household.residents]
        yield Outcome(household, model is not None, gallery.adopted, verdicts, enrolled)


def _shared_models(
    recordings: Recordings, homes: Sequence[Enrollment], mode: Mode, budget: Budget
) -> Sequence[Vector | None]:
    if mode == "federated":
        return federated_models(recordings.recipe, homes, budget, recordings.track)
    return pooled_models(recordings.recipe, homes, recordings.track) if mode == "pooled" else [None] * len(homes)


def _tested(households: Sequence[Household], tests: Sequence[Entry]) -> list[tuple[str, str]]:
    """By draw and home. A home only trains if others' residents have test rows, and surely none of its own has."""
    people = {entry.person for entry in tests}
    tested = [household for household in households if not people.isdisjoint(household.residents)]
    return [(each.draw, each.home) for each in (tested if tested and "" not in people else households)]


def _without(absent: set[str], households: Sequence[Household]) -> list[Household]:
    smaller = (
        replace(each, residents=tuple(person for person in each.residents if person not in absent))
        for each in households
    )
    return [household for household in smaller if household.residents]
