"""Checking a recording before it is kept."""

import shlex
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Gallery, Take, Verdict, Windows
from hushwave_client.services.describing import Batch, Described
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import empty_windows, enrollment, residents, rooms, takes
from hushwave_common.errors import HushwaveError

GOOD_SHARE = 0.6
"""A person who is named less often than this in the check is asked to enroll more."""
ALIKE_SHARE = 0.2
"""Someone who is given another's name this often looks too much like them."""
STRETCH = 10
"""Windows that are judged together, as those of a short visit are."""
FOLDS = 4
"""One in so many recordings is left out of a trial gallery."""
MOST_TAKES = 40
"""Of one person, that a check judges."""
FEWEST_MISTAKEN = 3
"""One or two wrong names happen by chance, above all for someone who is barely enrolled. They only raise a doubt."""
UNLIKE_SHARE = 0.6
"""An addition is doubted if more of its recordings than this do not resemble the resident."""


class Mistaken(HushwaveError):
    """A recording seems to be of someone else than it is said to be. The household may know better."""


@dataclass(frozen=True)
class Report:
    outcome: str
    warnings: list[str]
    doubt: str = ""
    """Why the recordings may be someone else's. They may as well be of another day, so the household decides."""


def check_empty(home: Home, batch: Batch, *, anyway: bool = False) -> Report:
    """Raises if a resident seems to be at the spot. `anyway` is for a room that has changed to look like one."""
    seen = [name for name, share in _names_given(home, batch).items() if share >= ALIKE_SHARE]
    if seen and not anyway:
        raise Mistaken(
            f"The room looked like {' and '.join(seen)}, so nothing was changed. Record it with nobody at the spot."
            + ("" if batch.live else " If it really was empty, add --anyway.")
        )
    warnings = [f"The room looked like {name}. If someone was at the spot, record it again." for name in seen]
    return Report("The empty room is recorded.", warnings)


def check_enrollment(home: Home, name: str, batch: Batch, *, anyway: bool = False) -> Report:
    """Raises if nobody was at the spot or, unless `anyway`, if a housemate was there in a resident's place.

    Trial galleries then judge whole recordings that they never saw: each pass in turn, or one file in FOLDS.
    """
    _require_someone(home, batch)
    verdicts = _judge_addition(home, name, batch)
    if not anyway:
        _require_no_housemate(name, verdicts, live=batch.live)
    doubt = _doubt(name, verdicts) if verdicts and name in rooms(home)[batch.setup.name].takes else ""
    known, new = _takes_at(home, name, batch, FIRST)
    names, trial = _left_out(home, batch, FIRST, known, new)
    held_out, before = {who: count / names.total() for who, count in names.items()}, _names_given(home, batch)

    warnings = []
    for other in dict.fromkeys(take.person for take in known if take.person != name):
        theirs = _shares(trial, [take.windows for take in known if take.person == other])
        if max(held_out.get(other, 0), before.get(other, 0), theirs.get(name, 0)) >= ALIKE_SHARE:
            warnings.append(_too_alike(name, other))
    if len(new) == 1 and not any(take.person == name for take in known):
        warnings.append(f"{name} may never be named from one recording. Enroll several more, of different movements.")
    if not names:
        return Report(f"{name} is enrolled. One recording is too few for a check.", warnings, doubt)
    if held_out.get(name, 0) < GOOD_SHARE and not warnings:
        warnings.append(f"{name} may often be missed. Enroll once more, with nobody else moving nearby.")
    checked = f"{names[name]} of {names.total()} {'passes' if batch.live else 'recordings'}"
    return Report(f"{name} is enrolled, and was recognised in {checked} that were left out.", warnings, doubt)


def screen_receivers(home: Home, name: str, batch: Batch) -> tuple[Batch, list[str]]:
    """Leaves out a further receiver that sees the person too faintly, with a warning for each.

    It would give their name to the empty room, and to whoever else it barely sees. The first receiver always stays.
    """
    faint = []
    for receiver in dict.fromkeys(each.receiver for each in batch.recordings):
        names, trial = _left_out(home, batch, receiver, *_takes_at(home, name, batch, receiver))
        unseen = receiver in batch.empty and name in _shares(trial, [batch.empty[receiver]])
        if unseen or (receiver != FIRST and names.keys() - {name, None}):
            faint.append(receiver)
    kept = [each for each in batch.recordings if each.receiver == FIRST or each.receiver not in faint]
    warnings = [
        f"The receiver {receiver} sees {name} too faintly to help with names. Move it nearer to where people pause."
        if receiver
        else f"The radio can hardly tell {name} from the empty room. Move it nearer to where people pause."
        for receiver in faint
    ]
    return replace(batch, recordings=kept), warnings


def _takes_at(home: Home, name: str, batch: Batch, receiver: str) -> tuple[list[Take], list[Take]]:
    """Those that the room has of that receiver, and the batch's."""
    room = rooms(home).get(batch.setup.name)
    same = room is not None and room.setup.radios.get(receiver) == batch.setup.radios[receiver]
    known = [take for take in takes(home, batch.setup.name).values() if same and take.receiver == receiver]
    own = (each for each in batch.recordings if each.receiver == receiver)
    return known, [Take(name, each.windows, each.activity, time=each.time) for each in own]


def _left_out(
    home: Home, batch: Batch, receiver: str, known: Sequence[Take], new: Sequence[Take]
) -> tuple[Counter[str | None], Gallery]:
    """The names that new takes get from trial galleries without them, and the last of those galleries."""
    names, material = Counter[str | None](), enrollment(home, batch.setup, [])
    if receiver != FIRST:
        material = replace(material, radio=batch.setup.radios[receiver], empty=None)
    for fold in range(min(FOLDS, len(new)) if batch.live else 1):
        late = new[fold::FOLDS] if len(new) > 1 else []
        early = [take for place, take in enumerate(new) if place % FOLDS != fold or not late]
        trial = batch.setup.recipe.enroll(replace(material, takes=[*known, *early]), None)
        names.update(trial.judge(take.windows).name for take in late[:: 1 + len(late) // MOST_TAKES])
    return names, trial


def way_back(name: str) -> str:
    return f"If they are someone else's, `hushwave forget {shlex.quote(name)} --last` takes them out again."


def _judge_addition(home: Home, name: str, batch: Batch) -> list[Verdict]:
    """What the present gallery makes of each new recording. Nothing for a new name, whom it cannot know."""
    room = rooms(home).get(batch.setup.name)
    if room is None or name not in residents(home):
        return []
    enrolled = set(room.recordings)
    new = {each.fingerprint: each.windows for each in _at_first(batch) if each.fingerprint not in enrolled}
    return [room.judge(windows) for windows in new.values()]


def _require_no_housemate(name: str, verdicts: Sequence[Verdict], *, live: bool) -> None:
    others = Counter(verdict.name for verdict in verdicts if verdict.name and verdict.name != name)
    if others.total() >= FEWEST_MISTAKEN and 2 * others.total() > len(verdicts):
        remedy = "" if live else f" If they really are of {name}, add --anyway."
        raise Mistaken(
            f"The home takes {others.total()} of {len(verdicts)} new recordings for {' or '.join(others)}, not {name}, "
            f"so nothing was kept. Check the name.{remedy}"
        )


def _doubt(name: str, verdicts: Sequence[Verdict]) -> str:
    unlike = sum(not (verdict.best == name and (verdict.name or verdict.near)) for verdict in verdicts)
    if unlike <= UNLIKE_SHARE * len(verdicts):
        return ""
    return (
        f"The home does not recognise {name} in {unlike} of {len(verdicts)} new recordings. That is usual for another "
        f"day or new movements, but whoever is in them will be named {name}."
    )


def _require_someone(home: Home, batch: Batch) -> None:
    room, empty = rooms(home).get(batch.setup.name), empty_windows(home, batch.setup.name)
    if room is None or empty is None:
        return
    for each in _at_first(batch):
        if _looks_empty(each.windows, empty) or room.judge(each.windows).kind == "nobody":
            when = f"in {each.label.lower() if batch.live else each.label}"
            raise HushwaveError(
                f"The spot looked empty {when}, so nothing was kept. Stay on the spot throughout, and check that it "
                "lies between the two radios."
            )


def _names_given(home: Home, batch: Batch) -> dict[str, float]:
    room = rooms(home).get(batch.setup.name)
    return _shares(room.gallery, [each.windows for each in _at_first(batch)]) if room and room.gallery else {}


def _too_alike(name: str, other: str) -> str:
    return (
        f"{name} and {other} look too alike to this radio. If they are one person, forget one of the names. "
        "If not, move the radios closer to the spot and set the room up again."
    )


def _at_first(batch: Batch) -> list[Described]:
    return [each for each in batch.recordings if each.receiver == FIRST]


def _looks_empty(windows: Windows, empty: Windows) -> bool:
    """The take's mean lies well within the noise of a single window of the empty room."""
    centre = empty.mean(0)
    return bool(np.sum((windows.mean(0) - centre) ** 2) < np.sum(empty.var(0)) / 4)


def _shares(gallery: Gallery, recordings: Sequence[Windows]) -> dict[str, float]:
    """How often each name is given to stretches of the recordings."""
    chosen = recordings[:: 1 + len(recordings) // MOST_TAKES]
    stretches = (part for each in chosen for part in np.array_split(each, max(1, len(each) // STRETCH)))
    names = Counter(gallery.judge(stretch).name for stretch in stretches)
    return {name: count / names.total() for name, count in names.items() if name}
