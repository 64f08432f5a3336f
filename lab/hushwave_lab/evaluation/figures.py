"""How often verdicts are right: open-set figures, each a mean over homes."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

import numpy as np
from numpy.typing import NDArray

from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.evaluation.judging import Outcome
from hushwave_lab.findings import Finding

MEANINGS = {
    "rank1": "residents' recordings whose closest resident is right",
    "missed": "residents' recordings that do not get the right name",
    "wrong_name": "residents' recordings that get another resident's name",
    "strangers_named": "strangers' recordings that get a name",
    "neighbours_named": "recordings of other homes' residents that get a name",
    "eer": "residents' or strangers' recordings that are misjudged where both errors are equal",
    "fnir_at_fpir_5": "residents' recordings missed at the threshold that names 5% of strangers'",
}
Scores = NDArray[np.float64]


@dataclass(frozen=True)
class Trials:
    """One home's verdicts on the test recordings that have a person, beside the truth."""

    residents: tuple[str, ...]
    person: NDArray[np.str_]
    best: NDArray[np.str_]
    named: NDArray[np.str_]
    score: Scores
    """Minus infinity where there was no usable signal."""
    resident: NDArray[np.bool_]
    stranger: NDArray[np.bool_]


def trials_of(outcomes: Sequence[Outcome]) -> list[Trials]:
    housed: dict[str, list[str]] = defaultdict(list)
    for outcome in outcomes:
        housed[outcome.household.draw] += outcome.household.residents
    found = []
    for outcome in outcomes:
        household = outcome.household
        labelled = [(entry.person, verdict) for entry, verdict in outcome.verdicts.items() if entry.person]
        if labelled:
            person, best, named = np.array([(who, said.best or "", said.name or "") for who, said in labelled]).T
            score = np.array([-np.inf if said.score is None else said.score for _, said in labelled])
            roles = np.isin(person, household.residents), ~np.isin(person, housed[household.draw])
            found.append(Trials(household.residents, person, best, named, score, *roles))
    return found


def identity_figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Those of MEANINGS that the labels allow: none, if no test row has a person."""
    homes = [_figures(trials) for trials in trials_of(outcomes)]
    values = {name: [home[name] for home in homes if name in home] for name in MEANINGS}
    return {name: float(np.mean(each)) for name, each in values.items() if each}


def identity_finding(outcomes: Sequence[Outcome], *, meant_to_share: bool = False) -> Finding:
    figures = identity_figures(outcomes)
    offered, adopted = sum(outcome.offered for outcome in outcomes), sum(outcome.adopted for outcome in outcomes)
    unlabelled = {entry for outcome in outcomes for entry in outcome.verdicts if not entry.person}
    notes = []
    if not figures:
        notes.append("Cannot score the verdicts: no test row of the manifest has a person.")
    elif unlabelled:
        notes.append(f"{len(unlabelled)} test rows have no person, and are left out.")
    if silent := {entry for each in outcomes for entry, said in each.verdicts.items() if said.kind == "no_signal"}:
        notes.append(f"{len(silent)} test rows had no usable signal, and count as given no name.")
    housed = {person for outcome in outcomes for person in outcome.household.residents}
    if strangers := sorted({entry.person for outcome in outcomes for entry in outcome.verdicts} - housed - {""}):
        where = "no home of any draw" if len({each.household.draw for each in outcomes}) > 1 else "no home"
        notes.append(f"Strangers, as they live in {where}: {shorten(', '.join(strangers), 100, placeholder=' ...')}.")
    if offered:
        notes.append(f"{adopted} of {len(outcomes)} homes adopted the shared model, and {offered} were offered one.")
    elif meant_to_share:
        notes.append(
            f"Each home worked alone. Federating takes a recipe with a model and {MIN_COHORT} homes with like radios."
        )
    title = f"Recognition, mean of {len(outcomes)} homes" if len(outcomes) > 1 else "Recognition in one home"
    rows = [(name, value, MEANINGS[name]) for name, value in figures.items()]
    return Finding(title, ("figure", "share", "of"), rows, " ".join(notes))


def error_curve(residents: Scores, strangers: Scores) -> tuple[Scores, Scores]:
    """The shares of strangers let in and of residents kept out, as the threshold falls past every score."""
    thresholds = np.unique(np.concatenate([residents, strangers, [np.inf]]))[::-1]

    def share_below(scores: Scores) -> Scores:
        return np.searchsorted(np.sort(scores), thresholds) / len(scores)

    return 1 - share_below(strangers), share_below(residents)


def _figures(trials: Trials) -> dict[str, np.floating]:
    own, named, right = trials.resident, trials.named != "", trials.best == trials.person
    shares = {
        "missed": ~(named & right)[own],
        "strangers_named": named[trials.stranger],
        "neighbours_named": named[~own & ~trials.stranger],
    }
    if len(trials.residents) > 1:
        shares |= {"rank1": right[own], "wrong_name": (named & ~right)[own]}
    figures = {name: cases.mean() for name, cases in shares.items() if len(cases)}
    if own.any() and trials.stranger.any():
        let_in, kept_out = error_curve(trials.score[own], trials.score[trials.stranger])
        figures["eer"] = np.float64(np.interp(0, let_in - kept_out, let_in))
        rank = np.searchsorted(np.sort(trials.score), trials.score)
        passed = rank > np.quantile(rank[trials.stranger], 0.95)
        figures["fnir_at_fpir_5"] = 1 - (right & passed)[own].mean()
    return figures
