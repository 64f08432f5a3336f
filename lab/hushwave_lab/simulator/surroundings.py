"""What a room is like apart from its people: where it reflects, where its radios are, and how that changes."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np

from hushwave_lab.simulator.body import Floats, seeded
from hushwave_lab.simulator.waves import Complex, Echoes, turned

Seed = int | str

_ECHOES = 20
_REFLECTION = 0.7
_PERIODS = np.geomspace(2, 60 * 86_400, 32)
"""Seconds. Drift is a sum of waves with these periods, so the state at any time is known without those before it."""
_DRIFT, _DRIFT_GROWTH = 0.014, 0.25
"""The share of an echo that a wave of one second changes, and the power of the period by which that grows."""
_DRIFT_STEP = 0.2
_MOVED_ECHOES, _MOVING_SECONDS = 3, 2.0
_FAN_ECHOES = 2


@lru_cache(64)
def echoes(seed: Seed) -> Echoes:
    chance = seeded("echoes", seed)
    reach = np.array([chance.uniform(2.0, 3.5), chance.uniform(1.7, 2.5), 1.3])
    directions = chance.normal(size=(_ECHOES, 3)) * (2.0, 1.0, 0.6)
    on_walls = directions / np.abs(directions / reach).max(axis=1, keepdims=True) + (0, 0, reach[2])
    strength = _REFLECTION * chance.uniform(0.6, 1.0, _ECHOES) * np.exp(2j * np.pi * chance.random(_ECHOES))
    return Echoes(on_walls, strength, chance.uniform(0, 45, _ECHOES))


def antenna(seed: Seed, side: int, number: int) -> Floats:
    """Transmitters are on side -1 of the spot and receivers on side 1. The first of each are in line with it."""
    chance = seeded("antenna", seed, side, number)
    aside = chance.uniform(0.6, 1.2) * (-1) ** (number + 1) if number else 0.0
    return np.array([side * chance.uniform(0.8, 1.2), aside, chance.uniform(1.0, 1.3)])


def drift(seed: Seed, time: Floats) -> Complex:
    """Times by paths: the factor on each. The straight path stays as it is."""
    hertz, phases, weights = _drift_waves(seed)
    steps, step_of = np.unique(time // _DRIFT_STEP, return_inverse=True)
    cycles = np.outer(steps * _DRIFT_STEP, hertz) + phases
    waves = np.sin((2 * np.pi * (cycles - np.floor(cycles))).astype(np.float32))
    return np.asarray((1 + (waves @ weights).view(np.complex64))[step_of])


@lru_cache(64)
def _drift_waves(seed: Seed) -> tuple[Floats, Floats, np.ndarray]:
    chance = seeded("drift", seed)
    periods = _PERIODS * chance.uniform(0.8, 1.25, len(_PERIODS))
    sizes = _DRIFT * chance.lognormal(0, 0.4) * periods**_DRIFT_GROWTH / 2
    weights = sizes[:, None] * chance.normal(size=(len(periods), 2 * (1 + _ECHOES)))
    weights[:, :2] = 0
    return 1 / periods, chance.random(len(periods)), weights.astype(np.float32)


def move_furniture(gains: Complex, seed: Seed, time: Floats, moments: Sequence[float]) -> None:
    """At each moment a few echoes slide to another length, and stay there."""
    for number, moment in enumerate(moments):
        chance = seeded("furniture", seed, number)
        moved = 1 + chance.choice(_ECHOES, _MOVED_ECHOES, replace=False)
        done = np.clip((time - moment) / _MOVING_SECONDS, 0, 1)
        gains[:, moved] *= turned(np.outer(done, chance.uniform(0.5, 1.5, _MOVED_ECHOES) * np.pi))


def run_fan(gains: Complex, seed: Seed, time: Floats, on: float, off: float) -> None:
    """Its blades chop the shortest echoes many times a second, and its head swings to and fro."""
    rows, chance = slice(*time.searchsorted([on, off])), seeded("fan", seed)
    blades, head = (np.sin(2 * np.pi * chance.uniform(*hertz) * time[rows]) for hertz in ((11, 19), (0.08, 0.14)))
    gains[rows, 1 + np.argsort(echoes(seed).detour)[:_FAN_ECHOES]] *= turned(0.5 * blades + 0.5 * head)[:, None]
