"""What a reader must know before trusting the figures."""

from collections.abc import Sequence
from dataclasses import dataclass
from textwrap import shorten

from hushwave_common.manifest import Entry
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.evaluation.judging import Outcome


@dataclass(frozen=True)
class Counts:
    """Recordings are counted once, however many homes judged them."""

    homes: int
    folds: int
    offered: int
    """Homes that were offered a shared model, in any fold."""
    adopted: int
    enroll: int
    test: int
    untested: int
    """Rows that no fold could test."""
    unlabelled: int
    """Test recordings without a person."""
    no_signal: int
    same_sitting: int
    """Test recordings from a session in which their person was enrolled. Without a person, in which anybody was."""
    unknown_sitting: int
    """Those of which that cannot be told, for lack of a session on them or on an enroll row."""


def counts_of(outcomes: Sequence[Outcome], tests: Sequence[Entry]) -> Counts:
    """`tests` are the rows that were meant to be tested."""

    def homes(chosen: Sequence[Outcome]) -> int:
        return len({(each.household.draw, each.household.home) for each in chosen})

    verdicts = [pair for each in outcomes for pair in each.verdicts.items()]
    same, unknown = _sittings(outcomes)
    return Counts(
        homes=homes(outcomes),
        folds=len({each.held_out for each in outcomes}),
        offered=homes([each for each in outcomes if each.offered]),
        adopted=homes([each for each in outcomes if each.adopted]),
        enroll=len({entry.path for each in outcomes for entry in each.enrolled}),
        test=len({entry.path for entry, _ in verdicts}),
        untested=len({entry.path for entry in tests} - {entry.path for entry, _ in verdicts}),
        unlabelled=len({entry.path for entry, _ in verdicts if not entry.person}),
        no_signal=len({entry.path for entry, said in verdicts if said.kind == "no_signal"}),
        same_sitting=len(same),
        unknown_sitting=len(unknown - same),
    )


def warnings_of(counts: Counts) -> list[str]:
    warnings = []
    if counts.same_sitting:
        warnings.append(
            f"{counts.same_sitting} of the {counts.test} test recordings share a sitting (a session) with their "
            "person's enroll rows. The figures may show that a sitting is recognised, and say little of someone who "
            "leaves and comes back. Test on another session, or give --hold-out session."
        )
    if counts.unknown_sitting:
        warnings.append(
            f"For {counts.unknown_sitting} of the {counts.test} test recordings, the manifest does not tell whether "
            "they come from the same session as enroll rows. If they do, the figures are too good. "
            "Fill in the session of every row."
        )
    if counts.untested:
        warnings.append(
            f"{counts.untested} recordings were not tested. Each lacks a person or the label that is held out, or its "
            "person has no other recordings to enroll from."
        )
    return warnings


def notes_of(outcomes: Sequence[Outcome], counts: Counts, *, meant_to_share: bool) -> list[str]:
    notes = [f"{counts.enroll} recordings were enrolled, and {counts.test} tested."]
    if counts.folds > 1:
        notes.append(f"Each was tested in one of {counts.folds} folds, and never enrolled in that one.")
    if counts.unlabelled == counts.test:
        notes.append("Cannot score the verdicts: no test row of the manifest has a person.")
    elif counts.unlabelled:
        notes.append(f"{counts.unlabelled} test rows have no person, and are left out.")
    if counts.no_signal:
        notes.append(f"{counts.no_signal} test rows had no usable signal, and count as given no name.")
    housed = {person for outcome in outcomes for person in outcome.household.residents}
    if strangers := sorted({entry.person for outcome in outcomes for entry in outcome.verdicts} - housed - {""}):
        where = "no home of any draw" if len({each.household.draw for each in outcomes}) > 1 else "no home"
        notes.append(f"Strangers, as they live in {where}: {shorten(', '.join(strangers), 100, placeholder=' ...')}.")
    if counts.offered:
        notes.append(
            f"{counts.adopted} of {counts.homes} homes adopted the shared model, and {counts.offered} were offered one."
        )
    elif meant_to_share:
        notes.append(
            f"Each home worked alone. Federating takes a recipe with a model and {MIN_COHORT} homes with like radios."
        )
    return notes


def _sittings(outcomes: Sequence[Outcome]) -> tuple[set[str], set[str]]:
    """The paths of residents' test recordings that share a sitting with their enrollment, and of those that may."""
    same, unknown = set(), set()
    for outcome in outcomes:
        enrolled = {(person, entry.session) for entry in outcome.enrolled for person in (entry.person, "")}
        for entry in outcome.verdicts:
            if entry.person in ("", *outcome.household.residents):
                if entry.session and (entry.person, entry.session) in enrolled:
                    same.add(entry.path)
                elif not entry.session or (entry.person, "") in enrolled:
                    unknown.add(entry.path)
    return same, unknown
