"""A result as a table, which the terminal and the report both show."""

from collections.abc import Sequence
from dataclasses import dataclass

Cell = str | int | float | None


@dataclass(frozen=True)
class Finding:
    title: str
    columns: Sequence[str] = ()
    rows: Sequence[Sequence[Cell]] = ()
    """None where there is no such figure. No rows where the data allow none, and then the note says why."""
    note: str = ""
    curves: Sequence[str] = ()
    """Columns that are worth drawing against the first."""


def written(cell: Cell) -> str:
    if cell is None:
        return "-"
    return f"{cell:.4f}" if isinstance(cell, float) else str(cell)
