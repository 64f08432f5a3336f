"""Progress bars on standard error, and tables on standard output."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace

from rich.console import Console
from rich.progress import Progress
from rich.text import Text

from hushwave_common.terminal import print_table
from hushwave_lab.evaluation.summary import Summary
from hushwave_lab.findings import Finding, written
from hushwave_lab.report.tables import comparison, details, headline
from hushwave_lab.sets.recordings import Recordings, Step, Track

SHOWN_REASONS = 3


@contextmanager
def progress_bars() -> Iterator[Track]:
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as progress:

        def track(steps: Sequence[Step], label: str, /) -> Iterable[Step]:
            task = progress.add_task(label, total=len(steps))
            for step in steps:
                yield step
                progress.advance(task)
            progress.remove_task(task)

        yield track


def show(*findings: Finding) -> None:
    for finding in findings:
        print_table(finding.title, finding.columns, [list(map(written, row)) for row in finding.rows], finding.note)
        if finding.rows and finding.note:
            print(finding.note, flush=True)


def show_summaries(summaries: Mapping[str, Summary]) -> None:
    """By recipe. What matters most comes last, where it stays in sight."""
    if len(summaries) == 1:
        (summary,) = summaries.values()
        show(*details(summary), headline(summary))
    else:
        headlines = {recipe: headline(summary) for recipe, summary in summaries.items()}
        show(*(replace(each, title=f"{recipe}: {each.title}") for recipe, each in headlines.items()))
        show(comparison(summaries))


def warn_of_figures(summary: Summary) -> None:
    for warning in summary.warnings:
        _warn(f"Warning: {warning}", [])


def warn_of_unusable(recordings: Recordings) -> None:
    manifest = recordings.manifest
    if reasons := list(recordings.unusable.values()):
        _warn(f"{len(reasons)} of {len(manifest.entries)} recordings could not be used:", reasons)
    if unenrolled := sorted({entry.person for entry in manifest.test} - {*manifest.people, ""}):
        _warn("These have test rows but no enroll rows, so they are strangers or mistyped:", unenrolled)


def _warn(heading: str, items: list[str]) -> None:
    lines = [heading, *items[:SHOWN_REASONS], *["..."] * (len(items) > SHOWN_REASONS)]
    Console(stderr=True).print(Text("\n  ".join(lines)), soft_wrap=True)
