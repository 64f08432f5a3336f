"""Progress bars on standard error, and tables on standard output."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.progress import Progress
from rich.table import Table
from rich.text import Text

from hushwave_lab.findings import Finding, written
from hushwave_lab.recordings import Recordings, Step, Track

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
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    for finding in findings:
        console.print(finding.title, style="bold")
        if finding.rows:
            table = Table(box=SIMPLE_HEAD, show_edge=False)
            for name, cells in zip(finding.columns, zip(*finding.rows, strict=True), strict=True):
                words = any(isinstance(cell, str) for cell in cells)
                table.add_column(Text(name), justify="left" if words else "right", overflow="fold")
            for row in finding.rows:
                table.add_row(*(Text(written(cell)) for cell in row))
            console.print(table)
        console.print(finding.note + "\n" if finding.note else "", soft_wrap=True)


def warn_of_unusable(recordings: Recordings) -> None:
    if reasons := list(recordings.unusable.values()):
        lines = [f"{len(reasons)} of {len(recordings.manifest.entries)} recordings could not be used:"]
        lines += reasons[:SHOWN_REASONS] + ["..."] * (len(reasons) > SHOWN_REASONS)
        Console(stderr=True).print(Text("\n  ".join(lines)), soft_wrap=True)
