"""How well a room names its residents, by the verdicts that labelled visits got before they were learned."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Literal

DAY = 86_400
DAYS, RECENT_DAYS = 28, 7
FEWEST = 10
"""Visits, for a grade or for either side of a trend."""
LABEL_ERRORS = 0.1
"""The share of labels that may themselves be wrong."""
GOOD, FAIR = 0.7, 0.3
"""Shares of visits that are named rightly."""
Z = 1.96

Grade = Literal["unmeasured", "good", "fair", "poor", "wrong"]
WORDS: dict[Grade, tuple[str, str]] = {
    "unmeasured": ("Too few visits are labelled to tell how good names are.", "Say who it was after a few visits."),
    "good": ("Names work well here.", ""),
    "fair": ("Names work some of the time here.", "Add passes on another day, and go on labelling visits."),
    "poor": (
        "Names are not good enough at this spot. Rely on presence alone.",
        "Add passes on another day. If that does not help, put the radios on either side of where people pause, "
        "or add a receiver.",
    ),
    "wrong": (
        "Wrong names are given here. Do not rely on names.",
        "Look through the labelled visits for mistakes. If there are none, move the radios and enroll again.",
    ),
}


@dataclass(frozen=True)
class Judgement:
    """The verdict on a visit before it was learned."""

    kind: str
    best: str | None = None
    """None also once that resident is forgotten."""
    score: float | None = None
    probability: float | None = None
    """As the recipe gave it, before the scorecard's correction."""

    @property
    def name(self) -> str | None:
        return self.best if self.kind == "resident" else None


@dataclass(frozen=True)
class Outcome:
    person: str | None
    """By its label. None for someone who is no resident."""
    judgement: Judgement
    time: float


@dataclass(frozen=True)
class Figures:
    visits: int
    named: int
    wrong: int
    unknown: int
    closest: int
    """Visits whose closest resident was the right one, named or not."""
    interval: tuple[float, float]
    """Of the share that is named rightly: 95%, and allowing for LABEL_ERRORS."""
    closest_interval: tuple[float, float]
    trend: Literal["better", "worse", "steady", ""]
    grade: Grade
    verdict: str
    advice: str


@dataclass(frozen=True)
class Scorecard:
    overall: Figures
    residents: dict[str, Figures]
    others: int
    """Visits of people who are no residents."""
    others_named: int
    days: int = DAYS


def score(outcomes: Sequence[Outcome], residents: Collection[str], now: float) -> Scorecard:
    recent = [each for each in outcomes if now - each.time < DAYS * DAY]
    others = [each for each in recent if each.person is None]
    theirs = {name: [each for each in recent if each.person == name] for name in residents}
    return Scorecard(
        _figures([each for each in recent if each.person], others, now),
        {name: _figures(own, [e for e in others if e.judgement.name == name], now) for name, own in theirs.items()},
        len(others),
        sum(each.judgement.kind == "resident" for each in others),
    )


def wilson(count: int, total: int) -> tuple[float, float]:
    """The 95% interval of a share."""
    if not total:
        return 0.0, 1.0
    middle, half = count + Z**2 / 2, Z * sqrt(count * (total - count) / total + Z**2 / 4)
    return max(0.0, (middle - half) / (total + Z**2)), min(1.0, (middle + half) / (total + Z**2))


def beyond_label_errors(false_names: int, names: int) -> bool:
    """Whether wrong labels cannot explain so many names that disagree with them. One is always forgiven."""
    return false_names > 1 and wilson(false_names - 1, names)[0] > LABEL_ERRORS


def _figures(own: Sequence[Outcome], others: Sequence[Outcome], now: float) -> Figures:
    visits, named = len(own), _named(own)
    wrong = sum(each.judgement.kind == "resident" for each in own) - named
    closest = sum(each.judgement.best == each.person for each in own)
    false_names = wrong + sum(each.judgement.kind == "resident" for each in others)
    grade: Grade
    if beyond_label_errors(false_names, named + false_names):
        grade = "wrong"
    elif visits < FEWEST:
        grade = "unmeasured"
    else:
        grade = "good" if named >= GOOD * visits else "fair" if named >= FAIR * visits else "poor"
    intervals = _interval(named, visits), _interval(closest, visits)
    unknown = visits - named - wrong
    return Figures(visits, named, wrong, unknown, closest, *intervals, _trend(own, now), grade, *WORDS[grade])


def _named(outcomes: Sequence[Outcome]) -> int:
    return sum(each.judgement.name == each.person for each in outcomes)


def _interval(right: int, total: int) -> tuple[float, float]:
    """A wrong label makes a right verdict look wrong, so the truth may be higher than what was counted."""
    low, high = wilson(right, total)
    return low, min(1.0, high / (1 - LABEL_ERRORS))


def _trend(outcomes: Sequence[Outcome], now: float) -> Literal["better", "worse", "steady", ""]:
    """The last week against the weeks before, by a two-proportion z-test."""
    late = [each for each in outcomes if now - each.time < RECENT_DAYS * DAY]
    early = [each for each in outcomes if now - each.time >= RECENT_DAYS * DAY]
    if min(len(late), len(early)) < FEWEST:
        return ""
    share, change = _named(outcomes) / len(outcomes), _named(late) / len(late) - _named(early) / len(early)
    if abs(change) <= Z * sqrt(share * (1 - share) * (1 / len(late) + 1 / len(early))):
        return "steady"
    return "better" if change > 0 else "worse"
