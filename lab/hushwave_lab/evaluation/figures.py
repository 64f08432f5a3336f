"""How often verdicts are right, and how true their probabilities are. Each figure is a mean over homes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from hushwave_lab.evaluation.judging import Outcome
from hushwave_lab.evaluation.trials import Mask, Scores, Trials, trials_of

SHARES = {
    "rank1": "residents' recordings whose closest resident is right",
    "missed": "residents' recordings that do not get the right name",
    "wrong_name": "residents' recordings that get another resident's name",
    "strangers_named": "strangers' recordings that get a name",
    "neighbours_named": "recordings of other homes' residents that get a name",
    "eer": "residents' or strangers' recordings that are misjudged where both errors are equal",
    "fnir_at_fpir_5": "residents' recordings missed at the threshold that names 5% of strangers'",
}
MEANINGS = SHARES | {
    "overconfidence": "the mean probability less rank1",
    "brier": "the mean squared error of the probability",
    "brier_skill": "the gain in brier over the best constant probability; below 0 is a loss",
}
FPIR = 0.05
Rows = NDArray[np.intp]
"""Places among a home's trials. One may come several times."""


def identity_figures(outcomes: Sequence[Outcome]) -> dict[str, float]:
    """Those of MEANINGS that the labels and the recipe allow: none, if no test row has a person."""
    return mean_figures(trials_of(outcomes))


def mean_figures(homes: Sequence[Trials], chosen: Sequence[Rows] | None = None) -> dict[str, float]:
    """From the chosen trials of each home, or from all."""
    chosen = chosen or [np.arange(len(home.path)) for home in homes]
    each = [_figures(home, rows) for home, rows in zip(homes, chosen, strict=True)]
    values = {name: [home[name] for home in each if name in home] for name in MEANINGS}
    figures = {name: sum(found) / len(found) for name, found in values.items() if found}
    if "brier" in figures and 0 < figures["rank1"] < 1:
        figures["brier_skill"] = 1 - figures["brier"] / (figures["rank1"] * (1 - figures["rank1"]))
    return figures


def populations(name: str, home: Trials) -> list[Mask]:
    """The trials that a figure rests on. It needs some of each kind."""
    match name:
        case "rank1" | "wrong_name":
            return [home.contested]
        case "missed":
            return [home.resident]
        case "strangers_named":
            return [home.stranger]
        case "neighbours_named":
            return [~home.resident & ~home.stranger]
        case "eer" | "fnir_at_fpir_5":
            return [home.resident, home.stranger]
    return [home.calibrated]


def chance_levels(homes: Sequence[Trials]) -> dict[str, float]:
    """What a blind guess would reach. Figures at the default threshold have no such level."""
    levels = {"eer": 0.5, "brier_skill": 0.0}
    if guesses := [1 / home.candidates[home.contested] for home in homes if home.contested.any()]:
        levels["rank1"] = float(np.mean([guess.mean() for guess in guesses]))
        levels["brier"] = float(np.mean([(guess * (1 - guess)).mean() for guess in guesses]))
    if guesses := [1 / home.candidates[home.resident] for home in homes if home.resident.any()]:
        levels["fnir_at_fpir_5"] = 1 - FPIR * float(np.mean([guess.mean() for guess in guesses]))
    return levels


def error_curve(residents: Scores, strangers: Scores) -> tuple[Scores, Scores]:
    """The shares of strangers let in and of residents kept out, as the threshold falls past every score."""
    thresholds = np.unique(np.concatenate([residents, strangers, [np.inf]]))[::-1]

    def share_below(scores: Scores) -> Scores:
        return np.searchsorted(np.sort(scores), thresholds) / len(scores)

    return 1 - share_below(strangers), share_below(residents)


def _figures(home: Trials, rows: Rows) -> dict[str, float]:
    right, accepted, score = home.right[rows], home.accepted[rows], home.score[rows]
    error = np.where(np.isnan(home.probability), 0, home.probability)[rows] - right
    terms = {
        "rank1": right,
        "missed": ~(accepted & right),
        "wrong_name": accepted & ~right,
        "strangers_named": accepted,
        "neighbours_named": accepted,
        "overconfidence": error,
        "brier": error**2,
    }
    cases = {name: term[populations(name, home)[0][rows]] for name, term in terms.items()}
    figures = {name: float(values.sum() / len(values)) for name, values in cases.items() if len(values)}
    resident, stranger = home.resident[rows], home.stranger[rows]
    if resident.any() and stranger.any():
        let_in, kept_out = error_curve(score[resident], score[stranger])
        figures["eer"] = float(np.interp(0, let_in - kept_out, let_in))
        rank = np.searchsorted(np.sort(score), score)
        passed = rank > np.quantile(rank[stranger], 1 - FPIR)
        figures["fnir_at_fpir_5"] = 1 - float((right & passed)[resident].mean())
    return figures
