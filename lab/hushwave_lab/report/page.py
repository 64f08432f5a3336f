"""One HTML page that loads nothing and runs nothing."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from html import escape
from pathlib import Path
from typing import Any

import matplotlib

from hushwave_common.manifest import Manifest
from hushwave_lab.evaluation.judging import Outcome
from hushwave_lab.evaluation.summary import Summary
from hushwave_lab.evaluation.trials import trials_of
from hushwave_lab.findings import Finding, written
from hushwave_lab.leakage.figures import Exposure, leakage_finding
from hushwave_lab.report.charts import Chart, curve_chart, leakage_charts, recognition_charts
from hushwave_lab.report.tables import comparison, details, headline

DRAWING: dict[Any, object] = {"text.parse_math": False, "svg.fonttype": "none", "svg.hashsalt": "hushwave"}
"""Names stay text, which the browser draws in any script. The same results give the same bytes."""
HEAD = """<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; img-src data:; style-src 'unsafe-inline'">
<title>Hushwave report</title>
<style>
body { font: 16px/1.5 system-ui, sans-serif; color: #1c2430; background: #fff; max-width: 70rem; margin: 2rem auto;
       padding: 0 1rem; overflow-wrap: break-word }
h2 { font-size: 1.15rem; margin: 2rem 0 .5rem }
p, figcaption { color: #515c6b }
.recipe { font-size: 1.4rem; padding-top: 1rem; border-top: 2px solid #1c2430 }
.warning { color: #1c2430; background: #fdf1e3; border-left: 4px solid #d9730d; padding: .6rem 1rem }
section { overflow-x: auto }
table { border-collapse: collapse }
th, td { padding: .3rem 1.2rem .3rem 0; border-bottom: 1px solid #dde2e8; text-align: left;
         font-variant-numeric: tabular-nums }
.charts { display: grid; grid-template-columns: repeat(auto-fill, minmax(min(26rem, 100%), 1fr)); gap: 2rem;
          margin-top: 1.5rem }
figure { margin: 0 }
img { width: 100% }
</style>
<h1>Hushwave report</h1>
"""


def write_report(path: Path, subject: str, findings: Sequence[Finding]) -> None:
    _write(path, subject, map(_section, findings))


def write_evaluation(
    path: Path,
    subject: str,
    runs: Mapping[str, Sequence[Outcome]],
    summaries: Mapping[str, Summary],
    exposed: Mapping[str, Sequence[Exposure]],
    manifest: Manifest,
) -> None:
    """Each mapping is by recipe."""

    def parts() -> Iterator[str]:
        yield from _warnings(next(iter(summaries.values())))
        if len(runs) > 1:
            yield _section(comparison(summaries))
        for recipe, summary in summaries.items():
            yield f'<h2 class="recipe">Recipe {escape(recipe)}</h2>'
            yield from map(_section, [headline(summary), leakage_finding(exposed[recipe], manifest)])
            yield _charts([*recognition_charts(trials_of(runs[recipe])), *leakage_charts(exposed[recipe])])
            yield from map(_section, details(summary))

    _write(path, subject, parts())


def write_audit(
    path: Path,
    subject: str,
    findings: Sequence[Finding],
    exposed: Sequence[Exposure],
    outcomes: Sequence[Outcome],
    summary: Summary,
) -> None:
    def parts() -> Iterator[str]:
        yield from _warnings(summary)
        yield from map(_section, [*findings, headline(summary)])
        yield _charts([*leakage_charts(exposed), *recognition_charts(trials_of(outcomes))])

    _write(path, subject, parts())


def _write(path: Path, subject: str, parts: Iterable[str]) -> None:
    """The parts are made one by one in here, under the settings for drawing."""
    with matplotlib.rc_context(DRAWING), warnings.catch_warnings(action="ignore"):  # of letters that its font lacks
        body = "\n".join([f"<p>{escape(subject)}</p>", *parts])
    path.write_text(f"{HEAD}{body}\n</html>\n", encoding="utf-8", errors="replace")


def _warnings(summary: Summary) -> list[str]:
    return [f'<p class="warning">{escape(warning)}</p>' for warning in summary.warnings]


def _section(finding: Finding) -> str:
    table = ""
    if finding.rows:
        rows = (_row("td", map(written, row)) for row in finding.rows)
        table = f"<table>{_row('th', finding.columns)}{''.join(rows)}</table>"
    curve = _charts([curve_chart(finding)]) if finding.curves and finding.rows else ""
    return f"<section><h2>{escape(finding.title)}</h2>{table}<p>{escape(finding.note)}</p>{curve}</section>"


def _row(tag: str, cells: Iterable[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"


def _charts(charts: Sequence[Chart]) -> str:
    figures = []
    for caption, figure in charts:
        drawing = io.BytesIO()
        figure.savefig(drawing, format="svg", metadata={"Date": None})
        source = "data:image/svg+xml;base64," + base64.b64encode(drawing.getvalue()).decode()
        image = f'<img alt="{escape(caption)}" src="{source}">'
        figures.append(f"<figure>{image}<figcaption>{escape(caption)}</figcaption></figure>")
    return f'<div class="charts">{"".join(figures)}</div>'
