"""Checking a recording before it is kept."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from hushwave_client.home.describing import Batch
from hushwave_client.home.folder import Home
from hushwave_client.home.rooms import empty_windows, enrollment, rooms, takes
from hushwave_client.recognition.presence import POOL
from hushwave_client.recognition.recipe import Gallery, Take, Windows
from hushwave_common.errors import HushwaveError

GOOD_SHARE = 0.6
"""A person who is named less often than this in the check is asked to enroll more."""
ALIKE_SHARE = 0.2
"""Someone who is given another's name this often looks too much like them."""
MOST_TAKES = 40
"""Of one person, that a check judges."""


@dataclass(frozen=True)
class Report:
    outcome: str
    warnings: list[str]


def check_empty(home: Home, batch: Batch) -> Report:
    """Only warns: it is just when a changed room looks like a resident that the new record is needed."""
    named = _names_given(home, batch)
    warnings = [
        f"The room looked like {name}. If someone was at the spot, record the empty room again."
        for name, share in named.items()
        if share >= ALIKE_SHARE
    ]
    return Report("The empty room is recorded.", warnings)


def check_enrollment(home: Home, name: str, batch: Batch) -> Report:
    """Raises if nobody was at the spot. A trial gallery then judges the last third of each take, which it never saw."""
    _require_someone(home, batch)
    known = list(takes(home, batch.setup.name).values())
    new = [Take(name, each.windows, each.activity) for each in batch.recordings]
    early = [replace(take, windows=take.windows[: _cut(take)]) for take in new]
    late = [take.windows[_cut(take) :] for take in new if _cut(take) < len(take.windows)]
    trial = batch.setup.recipe.enroll(enrollment(home, batch.setup, [*known, *early]), None)
    held_out, before = _shares(trial, late), _names_given(home, batch)

    warnings = []
    for other in dict.fromkeys(take.person for take in known if take.person != name):
        theirs = _shares(trial, [take.windows for take in known if take.person == other])
        if max(held_out.get(other, 0), before.get(other, 0), theirs.get(name, 0)) >= ALIKE_SHARE:
            warnings.append(_too_alike(name, other))
    if not late:
        return Report(f"{name} is enrolled. The recordings are too short for a check.", warnings)
    if (recognised := held_out.get(name, 0)) < GOOD_SHARE and not warnings:
        warnings.append(f"{name} may often be missed. Enroll once more, with nobody else moving nearby.")
    return Report(f"{name} is enrolled, and was recognised in {recognised:.0%} of a check.", warnings)


def _require_someone(home: Home, batch: Batch) -> None:
    room, empty = rooms(home).get(batch.setup.name), empty_windows(home, batch.setup.name)
    if room is None or empty is None:
        return
    for each in batch.recordings:
        if _looks_empty(each.windows, empty) or room.judge(each.windows).kind == "nobody":
            when = f'during "{each.activity}"' if batch.live else f"in {each.label}"
            raise HushwaveError(
                f"The spot looked empty {when}, so nothing was kept. Stay on the spot throughout, and check that it "
                "lies between the two radios."
            )


def _names_given(home: Home, batch: Batch) -> dict[str, float]:
    room = rooms(home).get(batch.setup.name)
    return _shares(room.gallery, [each.windows for each in batch.recordings]) if room and room.gallery else {}


def _too_alike(name: str, other: str) -> str:
    return (
        f"{name} and {other} look too alike to this radio. If they are one person, forget one of the names. "
        "If not, move the radios closer to the spot and set the room up again."
    )


def _cut(take: Take) -> int:
    return max(1, 2 * len(take.windows) // 3)


def _looks_empty(windows: Windows, empty: Windows) -> bool:
    """The take's mean lies well within the noise of a single window of the empty room."""
    centre = empty.mean(0)
    return bool(np.sum((windows.mean(0) - centre) ** 2) < np.sum(empty.var(0)) / 4)


def _shares(gallery: Gallery, recordings: Sequence[Windows]) -> dict[str, float]:
    """How often each name is given to stretches as long as those behind a live verdict."""
    chosen = recordings[:: 1 + len(recordings) // MOST_TAKES]
    stretches = (part for each in chosen for part in np.array_split(each, max(1, len(each) // POOL)))
    names = Counter(gallery.judge(stretch).name for stretch in stretches)
    return {name: count / names.total() for name, count in names.items() if name}
