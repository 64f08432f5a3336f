"""A body as a few balls that absorb and scatter, and how they move.

Metres throughout. The spot is the origin; x runs from transmitter to receiver, and z is up.
"""

import hashlib
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]

ACTIVITIES = ("stand", "wave", "turn", "squat", "step")
"""What people do on the spot."""
WALK = "walk"
"""Wandering about the room."""

# Sideways in shoulder widths, upwards in heights, and radius in girths.
_SIDEWAYS, _UPWARDS, _RADIUS = np.array(
    [
        (0.0, 0.93, 0.55),  # head
        (0.0, 0.73, 1.00),  # chest
        (0.0, 0.55, 0.95),  # hips
        (-0.6, 0.62, 0.28),  # left arm
        (0.6, 0.62, 0.28),  # right arm
        (-0.25, 0.27, 0.45),  # left leg
        (0.25, 0.27, 0.45),  # right leg
    ]
).T
_SPAN = np.array([0.55, 1.0, 0.95, 0.9, 0.9, 1.0, 1.0])
"""In girths, the radius of a ball with as much surface as each part. Limbs are thin, but long."""
_CHEST, _RIGHT_ARM, _LEFT_LEG, _RIGHT_LEG = 1, 4, 5, 6
_PLACING, _FACING = 0.02, 0.1
"""By how many metres and radians someone misses a marked spot, as standard deviations."""
_WANDER = 1.2


def seeded(*parts: object) -> np.random.Generator:
    """The same parts give the same numbers, in every process."""
    return np.random.default_rng(int.from_bytes(hashlib.sha256(repr(parts).encode()).digest()))


def require_activity(activity: str) -> None:
    if activity not in (*ACTIVITIES, WALK):
        raise ValueError(f"{activity!r} is not one of {', '.join(ACTIVITIES)} or {WALK}")


@dataclass(frozen=True)
class Body:
    name: str
    height: float
    shoulders: float
    girth: float
    """The radius of the chest."""
    absorption: float
    """The share of a wave's amplitude that is lost on a path through the middle of the chest."""
    lag: float
    """Radians by which that path is delayed, which depends on fat and muscle."""
    roams: float = 0.0
    """How far it strays, whatever it does."""

    @classmethod
    def of(cls, name: str | int) -> Self:
        """An adult, always the same one for the same name or seed."""
        chance = seeded("body", name)
        return cls(
            name=str(name),
            height=chance.uniform(1.52, 1.95),
            shoulders=chance.uniform(0.36, 0.52),
            girth=chance.uniform(0.12, 0.21),
            absorption=chance.uniform(0.45, 0.85),
            lag=chance.uniform(0.2, 1.6),
        )

    @property
    def radii(self) -> Floats:
        radii: Floats = self.girth * _RADIUS
        return radii

    @property
    def spans(self) -> Floats:
        spans: Floats = self.girth * _SPAN
        return spans

    def pose(self, activity: str, time: Floats, chance: np.random.Generator) -> Floats:
        """Times by parts by x, y and z, about the origin. The chance decides all that differs from take to take."""
        require_activity(activity)

        def swing(hertz: float) -> Floats:
            return np.sin(2 * np.pi * (hertz * chance.uniform(0.85, 1.15) * time + chance.random()))

        place = complex(*chance.normal(0, _PLACING, 2))
        facing = np.full(len(time), chance.normal(0, _FACING))
        parts = np.zeros((len(time), len(_RADIUS), 3))
        parts[..., 1], parts[..., 2] = self.shoulders * _SIDEWAYS, self.height * _UPWARDS
        parts[:, _CHEST, 0] += 0.004 * swing(0.25)  # breathing
        for axis in (0, 1):  # sway about the ankles, and a slow shift of weight
            parts[..., axis] += np.outer(0.002 * swing(0.17) + 0.001 * swing(0.41) + 0.008 * swing(0.03), _UPWARDS)
        match activity:
            case "wave":
                wave = swing(1.5)
                parts[:, _RIGHT_ARM, 1] += 0.2 * wave
                parts[..., 1] -= 0.015 * np.outer(wave, _UPWARDS)  # the trunk keeps the balance
                parts[:, _RIGHT_ARM, 2] += 0.25 * self.height
            case "turn":
                facing += 0.9 * swing(0.5)
            case "squat":
                parts[..., 2] *= 1 - 0.06 * (1 + swing(0.5)[:, None])
            case "step" | "walk":
                parts += stride(swing(0.9))
        floor = (parts[..., 0] + 1j * parts[..., 1]) * np.exp(1j * facing)[:, None] + place
        if roams := self.roams or _WANDER * (activity == WALK):
            floor += roams * (swing(0.09) + 1j * swing(0.06))[:, None]
        parts[..., 0], parts[..., 1] = floor.real, floor.imag
        return parts


def stride(swing: Floats) -> Floats:
    """How far stepping moves each part. The swing goes from 1, left leg up, to -1, right leg up."""
    moves = np.zeros((len(swing), len(_RADIUS), 3))
    moves[:, _LEFT_LEG, ::2] = 0.15 * np.maximum(swing, 0)[:, None]
    moves[:, _RIGHT_LEG, ::2] = 0.15 * np.maximum(-swing, 0)[:, None]
    moves[..., 1] = 0.012 * swing[:, None]
    return moves


PET = Body("pet", height=0.45, shoulders=0.3, girth=0.11, absorption=0.6, lag=0.7, roams=0.5)
"""A dog that wanders about the spot."""
