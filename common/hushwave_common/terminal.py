"""Tables for the terminal, in which users' text stays text."""

from collections.abc import Sequence
from numbers import Number

from rich.box import SIMPLE_HEAD
from rich.console import Console
from rich.table import Table


def print_table(title: str, columns: Sequence[str], rows: Sequence[Sequence[object]], if_empty: str = "") -> None:
    console = Console(markup=False, highlight=False, emoji=False)
    if not console.is_terminal:
        console.width = 200
    console.print(f"\n{title}", style="bold")
    if not rows:
        console.print(if_empty)
        return
    table = Table(box=SIMPLE_HEAD, show_edge=False)
    for name, cell in zip(columns, rows[0], strict=True):
        table.add_column(name, justify="right" if isinstance(cell, Number) else "left", overflow="fold")
    for row in rows:
        table.add_row(
            *(f"{cell:,}" if isinstance(cell, int) else "none" if cell is None else str(cell) for cell in row)
        )
    console.print(table)
