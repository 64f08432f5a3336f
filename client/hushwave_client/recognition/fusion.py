"""One verdict from several receivers, each of which has a gallery of its own."""

from collections.abc import Iterable, Mapping, Sequence
from math import exp
from statistics import fmean

import numpy as np

from hushwave_client.recognition.recipe import Verdict, Windows

Heard = Mapping[str, Windows]
"""Windows by receiver: a further receiver's source, or FIRST."""
FIRST = ""


def joined(parts: Iterable[Heard]) -> Heard:
    found: dict[str, list[Windows]] = {}
    for part in parts:
        for receiver, windows in part.items():
            found.setdefault(receiver, []).append(windows)
    return {receiver: np.concatenate(windows) for receiver, windows in found.items()}


def fuse(verdicts: Sequence[Verdict]) -> Verdict:
    """A resident's score is the mean over the receivers that know them and do not see an empty room.

    A name takes a receiver that gives it, none that gives another, and a mean above 0 unless all give it.
    """
    seeing = [each for each in verdicts if each.kind in ("resident", "unknown") and each.best is not None]
    if len(seeing) < 2:
        return next(iter([*seeing, *verdicts]), Verdict("unknown"))
    tables = [each.scores or {str(each.best): each.score or 0.0} for each in seeing]
    known = dict.fromkeys(name for table in tables for name in table)
    scores = {name: fmean(table[name] for table in tables if name in table) for name in known}
    best = max(scores, key=scores.__getitem__)
    names = {each.name for each in seeing}
    calibrated = all(each.probability is not None for each in seeing)
    named = names == {best} or (names == {best, None} and calibrated and scores[best] > 0)
    return Verdict(
        "resident" if named else "unknown",
        best,
        scores[best],
        teaches=all(each.teaches for each in seeing) and named,
        near=not named and names <= {best, None} and any(e.best == best and (e.near or e.name) for e in seeing),
        probability=fmean(probabilities(each)[best] for each in seeing if best in each.scores) if calibrated else None,
        scores=scores,
    )


def probabilities(verdict: Verdict) -> dict[str, float]:
    """Every resident's. The others share what the closest leaves, by their scores."""
    if verdict.best is None or verdict.probability is None:
        return {}
    others = {name: score for name, score in verdict.scores.items() if name != verdict.best}
    highest = max(others.values(), default=0)
    odds = {name: exp(score - highest) for name, score in others.items()}
    rest, total = 1 - verdict.probability, sum(odds.values())
    return {verdict.best: verdict.probability} | {name: rest * each / total for name, each in odds.items()}
