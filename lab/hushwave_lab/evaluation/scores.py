"""The verdicts as tables for other programs."""

from collections.abc import Iterable, Sequence
from pathlib import Path

from hushwave_client.recognition.recipe import Verdict
from hushwave_common.tables import table_text
from hushwave_lab.evaluation.judging import Outcome


def write_scores(path: Path | str, outcomes: Sequence[Outcome]) -> None:
    """One row for each home and test recording."""
    rows = (
        [each.household.draw, each.household.home, entry.path, said.best, said.score, said.name, said.probability]
        for each in outcomes
        for entry, said in each.verdicts.items()
    )
    _write(path, ["draw", "home", "path", "best", "score", "named", "probability"], rows)


def write_resident_scores(path: Path | str, outcomes: Sequence[Outcome]) -> None:
    """One row for each home, test recording and resident."""
    rows = (
        [each.household.draw, each.household.home, entry.path, resident, score]
        for each in outcomes
        for entry, said in each.verdicts.items()
        for resident, score in resident_scores(said).items()
    )
    _write(path, ["draw", "home", "path", "resident", "score"], rows)


def resident_scores(verdict: Verdict) -> dict[str, float]:
    """Only the closest resident's, where the recipe gives no others."""
    if verdict.scores or verdict.best is None or verdict.score is None:
        return dict(verdict.scores)
    return {verdict.best: verdict.score}


def _write(path: Path | str, header: list[str], rows: Iterable[Sequence[object]]) -> None:
    Path(path).write_text(table_text([header, *rows]), "utf-8", newline="")
