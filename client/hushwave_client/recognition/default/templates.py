"""WiPIN's enrollment: which stretches of a home's takes stand for each resident and for the empty room."""

from collections import defaultdict
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import Matrix
from hushwave_client.recognition.recipe import Enrollment, Take, Windows

SEGMENT = 64
"""About so many consecutive windows make one exemplar."""
MOST = 512
"""Exemplars kept of one resident, and windows of theirs that shape the encoder."""
DAY = 86_400


@dataclass(frozen=True)
class Template:
    """The means of segments of one person's takes, in the order of recording."""

    exemplars: Matrix
    take: NDArray[np.intp]
    """For each exemplar, a number for its take."""
    sitting: NDArray[np.intp]
    """For each exemplar, a number for its sitting, which is the same in every resident's template."""
    windows: Matrix
    source: NDArray[np.intp]
    """For each of the windows, the number of its take."""
    refreshed: Matrix
    """Exemplars of visits that the gallery named by itself. They are matched, but shape no encoder or threshold."""
    length: int
    """Of all the other takes together, in windows."""

    @classmethod
    def of(cls, takes: Sequence[Take], sittings: Mapping[Hashable, int]) -> Self:
        """Someone whose other takes are gone stands on their refreshed ones."""
        trusted = [take for take in takes if take.origin != "refreshed"] or takes
        parts = [segments(take.windows) for take in trusted]
        take = np.arange(len(trusted)).repeat([len(part) for part in parts])
        sitting = np.array([sittings[sitting_of(each)] for each in trusted])[take]
        source = np.arange(len(trusted)).repeat([len(each.windows) for each in trusted])
        windows = np.concatenate([each.windows for each in trusted])
        refreshed = [segments(each.windows) for each in takes if each.origin == "refreshed"]
        exemplars, take, sitting = (thinned(rows, MOST) for rows in (np.concatenate(parts), take, sitting))
        own = thinned(np.concatenate([exemplars[:0], *refreshed]), MOST)
        return cls(exemplars, take, sitting, thinned(windows, MOST), thinned(source, MOST), own, len(windows))


def resident_templates(enrollment: Enrollment, width: int) -> dict[str, Template]:
    """By name, from the first `width` features."""
    takes, occupied = defaultdict(list), [take.windows[:, :width] for take in enrollment.takes]
    if enrollment.empty is not None:
        occupied = _occupied(occupied, enrollment.empty[:, :width])
    for take, windows in zip(enrollment.takes, occupied, strict=True):
        takes[take.person].append(replace(take, windows=windows))
    sittings = {each: number for number, each in enumerate(dict.fromkeys(map(sitting_of, enrollment.takes)))}
    return {name: Template.of(takes[name], sittings) for name in sorted(takes)}


def sitting_of(take: Take) -> Hashable:
    """A manifest's session, or the day in a home."""
    return take.session or (take.time and take.time // DAY)


def segments(windows: Windows, length: float = SEGMENT) -> Matrix:
    count = max(1, round(len(windows) / length))
    edges = np.arange(count + 1) * len(windows) // count
    return np.asarray(np.add.reduceat(windows, edges[:-1], dtype=np.float64) / np.diff(edges)[:, None])


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """An even choice, in order."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def _occupied(takes: Sequence[Windows], empty: Windows) -> list[Windows]:
    """Without the moments before someone reached the spot or after they left it."""
    room = empty.mean(axis=0)
    still_empty = 1.5 * np.median(np.linalg.norm(empty - room, axis=1))
    there = (np.linalg.norm(take - room, axis=1) > still_empty for take in takes)
    return [take[moments] if moments.any() else take for take, moments in zip(takes, there, strict=True)]
