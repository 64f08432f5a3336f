"""People who walk in by one door, stay, and walk out by the other."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import inf
from typing import Self

import numpy as np

from hushwave_lab.simulator.body import Body, Floats, seeded, stride
from hushwave_lab.simulator.waves import Pose

Place = tuple[float, float]

SPOT: Place = (0.0, 0.0)
"""The mark on the floor, halfway between the radios."""
ASIDE: Place = (0.3, 1.0)
"""A place in the room that is clear of the line between the radios."""
WALK_SECONDS = 1.5
"""From a door to one's place."""

_WAY_IN, _WAY_OUT = (-0.4, -1.6), (0.4, 1.6)
_DOORWAY = 0.2
"""The share of the walk over which someone comes into the radios' view."""
_CHANGE_SECONDS = 0.5
_BESIDE = 0.5
"""Metres between bodies that share the spot."""


@dataclass(frozen=True)
class Visit:
    """Times are seconds on the room's clock. Between `arrives` and `leaves` the body is in the room."""

    body: Body
    arrives: float = -inf
    leaves: float = inf
    activity: str = "stand"
    place: Place = SPOT
    take: int | None = None
    """Decides just where and how the body stands. Without one, the time of arrival does."""
    changes: tuple[tuple[float, str, Place], ...] = ()

    def then(self, at: float, activity: str, place: Place | None = None) -> Self:
        """The same visit, in which the body later does something else, or goes elsewhere."""
        latest = self.changes[-1][2] if self.changes else self.place
        return replace(self, changes=(*self.changes, (at, activity, place or latest)))

    def pose(self, time: Floats, seed: object) -> Pose | None:
        """None if the body is in the room at none of these rising times."""
        rows = slice(*time.searchsorted([self.arrives, self.leaves]))
        if not len(time := time[rows]):
            return None
        parts = self._staying(time, seed)
        walk = min(WALK_SECONDS, (self.leaves - self.arrives) / 2)
        inside = np.minimum(np.minimum(time - self.arrives, self.leaves - time) / walk, 1)
        if inside.min() < 1:
            door = np.where((time - self.arrives < walk)[:, None], _WAY_IN, _WAY_OUT)
            parts[..., :2] += ((1 - inside)[:, None] * (door - parts[:, 0, :2]))[:, None]
            parts += stride(np.sin(3 * np.pi * inside))
        return Pose(self.body, rows, parts.astype(np.float32), np.minimum(inside / _DOORWAY, 1).astype(np.float32))

    def _staying(self, time: Floats, seed: object) -> Floats:
        """Each change blends into what went before, so that nothing jumps."""
        parts, before = np.zeros((len(time), len(self.body.radii), 3)), self.place
        stages = []
        for at, activity, place in ((-inf, self.activity, self.place), *self.changes):
            seconds = _CHANGE_SECONDS + float(np.hypot(*np.subtract(place, before)))
            stages.append((at, activity, place, seconds))
            before = place
        first = max(number for number, (at, *_, seconds) in enumerate(stages) if at + seconds <= time[0])
        take = float(self.arrives) if self.take is None else self.take
        for number, (at, activity, place, seconds) in enumerate(stages[first:], first):
            if len(since := time[time > at]):
                chance = seeded(seed, self.body.name, activity, take, number)
                share = np.minimum((since - at) / seconds, 1)[:, None, None]
                there = np.add(self.body.pose(activity, since, chance), (*place, 0))
                parts[-len(since) :] += share * (there - parts[-len(since) :])
        return parts


def side_by_side(bodies: Sequence[Body]) -> list[Place]:
    """Where each stands when they share the spot."""
    standing = [body for body in bodies if not body.roams]
    return [
        SPOT if body.roams else (0.0, _BESIDE * (standing.index(body) - (len(standing) - 1) / 2)) for body in bodies
    ]
