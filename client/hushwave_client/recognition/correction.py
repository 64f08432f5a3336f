"""What a room's scorecard, and who is away, change about a verdict. Neither ever gives a name."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from typing import Self

from hushwave_client.recognition.fusion import probabilities
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.scorecard import LABEL_ERRORS, Outcome, beyond_label_errors

LATEST = 100
"""Labelled visits that a correction rests on."""
PRIOR = 1.0
"""The weight of the recipe's own probabilities: about that of three or four visits of which it was sure."""
AWAY_ODDS = 0.2
"""How probable a visit is of someone whose phone is away, beside one of someone at home."""


@dataclass(frozen=True)
class Correction:
    margins: dict[str, float] = field(default_factory=dict)
    """The score that a resident's name must pass, where their threshold has let in too many others."""
    trust: float = 1.0
    """A probability p among n residents becomes 1/n + trust (p - 1/n)."""

    @classmethod
    def fit(cls, outcomes: Sequence[Outcome], residents: Collection[str]) -> Self:
        """Only of a calibrated recipe, whose scores are above 0 within the threshold."""
        usable = [each for each in outcomes if each.judgement.probability is not None][-LATEST:]
        margins = {name: margin for name in residents if (margin := _margin(usable, name))}
        return cls(margins, _trust([each for each in usable if each.person], 1 / max(1, len(residents))))

    def apply(self, verdict: Verdict, residents: int) -> Verdict:
        if verdict.name in self.margins and (verdict.score or 0) <= self.margins[verdict.name]:
            verdict = replace(verdict, kind="unknown", teaches=False)
        if self.trust == 1:
            return verdict
        return replace(verdict, probability=self.probability(verdict.probability, residents))

    def probability(self, given: float | None, residents: int) -> float | None:
        chance = 1 / max(1, residents)
        return None if given is None else chance + self.trust * (given - chance)


def most_probable(verdict: Verdict, away: Collection[str]) -> tuple[str, float] | None:
    """A resident who is named stays the answer, however far away their phone is."""
    odds = {name: share * (AWAY_ODDS if name in away else 1) for name, share in probabilities(verdict).items()}
    if not odds:
        return None
    best = verdict.name or max(odds, key=odds.__getitem__)
    return best, odds[best] / sum(odds.values())


def _margin(outcomes: Sequence[Outcome], name: str) -> float:
    """The least at which the names that remain disagree with no more labels than may be wrong."""
    claims = [(each.judgement.score or 0, each.person != name) for each in outcomes if each.judgement.best == name]
    for margin in (0.0, *sorted(score for score, false in claims if false and score > 0)):
        above = [false for score, false in claims if score > margin]
        if not beyond_label_errors(sum(above), len(above)):
            break
    return margin


def _trust(outcomes: Sequence[Outcome], chance: float) -> float:
    """The least-squares slope of being right on the probability, both less chance."""
    pairs = [
        ((each.judgement.probability or 0) - chance, (each.judgement.best == each.person) - chance) for each in outcomes
    ]
    slope = (PRIOR + sum(said * was for said, was in pairs)) / (PRIOR + sum(said**2 for said, _ in pairs))
    return min(1.0, max(0.0, slope / (1 - LABEL_ERRORS)))
