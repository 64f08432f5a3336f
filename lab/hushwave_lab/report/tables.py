"""The summaries of `evaluate` as tables."""

from collections.abc import Mapping
from dataclasses import astuple

from hushwave_lab.evaluation.figures import MEANINGS
from hushwave_lab.evaluation.intervals import Estimate
from hushwave_lab.evaluation.summary import BY_LABEL, Summary
from hushwave_lab.findings import Finding


def headline(summary: Summary) -> Finding:
    homes = summary.counts.homes
    title = f"Recognition, mean of {homes} homes" if homes > 1 else "Recognition in one home"
    rows = [
        (name, each.value, _interval(each), each.chance, each.recordings, each.people, MEANINGS[name])
        for name, each in summary.figures.items()
    ]
    columns = ("figure", "value", "95% interval", "chance", "recordings", "people", "meaning")
    return Finding(title + _sitting(summary), columns, rows, " ".join(summary.notes))


def details(summary: Summary) -> list[Finding]:
    """A label with one value would only repeat the headline."""
    findings = [
        Finding(
            f"By {label}",
            (label, "recordings", *BY_LABEL),
            [(value, group.recordings, *map(group.figures.get, BY_LABEL)) for value, group in groups.items()],
        )
        for label, groups in summary.by.items()
        if len(groups) > 1
    ]
    if summary.reliability:
        rows = [(f"{low:.1f} to {high:.1f}", *rest) for low, high, *rest in map(astuple, summary.reliability)]
        findings.append(Finding("Calibration", ("probability", "trials", "mean probability", "rank1"), rows))
    return findings


def comparison(summaries: Mapping[str, Summary]) -> Finding:
    """Of recipes that judged the same recordings."""
    rows = []
    for name in MEANINGS:
        found = [summary.figures.get(name) for summary in summaries.values()]
        if first := next(filter(None, found), None):
            cells = [f"{each.value:.4f} ({_interval(each) or 'no interval'})" if each else None for each in found]
            rows.append((name, *cells, first.chance))
    title = "Recipes compared" + _sitting(next(iter(summaries.values())))
    note = "With 95% intervals." if rows else "Cannot score the verdicts: no test row of the manifest has a person."
    return Finding(title, ("figure", *summaries, "chance"), rows, note)


def _interval(estimate: Estimate) -> str | None:
    return None if estimate.low is None else f"{estimate.low:.3f} to {estimate.high:.3f}"


def _sitting(summary: Summary) -> str:
    """In the title, so that it stays with a table that is copied without its warning."""
    return " (enroll and test rows share a sitting)" if summary.counts.same_sitting else ""
