"""A room with a radio on either side of a marked spot, and what that radio prints."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from hushwave_lab.simulator.body import Body, Floats, seeded
from hushwave_lab.simulator.waves import Echoes, response

RATE = 100
"""Packets, or tag reads, a second."""

_CHANNEL = 6
_TONES = np.r_[1:27, -26:0]
_TONE_HERTZ = 2.437e9 + 312_500.0 * _TONES
_RFID_HERTZ = np.array([920.625e6])
_TAGS = [(sideways, height) for sideways in (-0.25, 0.0, 0.25) for height in (0.5, 0.9, 1.3, 1.7)]
_ECHOES = 28
_BESIDE = 0.5
"""Metres between bodies that share the spot."""
_NUMERALS = np.array([str(number) for number in np.arange(256).astype(np.int8)], dtype=object)


@dataclass(frozen=True)
class Room:
    """The same arguments always give the same bytes. Another `take` is another visit to the spot."""

    seed: int | str = 0
    noise: float = 0.02
    """Relative to the amplitude that arrives in the empty room."""
    loss: float = 0.02
    """The share of packets that never arrive."""
    shift: float = 0.0
    """Metres by which the receiver has been moved."""

    def moved(self, metres: float = 0.4) -> Self:
        """The same room after someone has moved the radio."""
        return replace(self, shift=metres)

    def capture(
        self,
        bodies: Sequence[Body] = (),
        activity: str = "stand",
        seconds: float = 3.0,
        take: int = 0,
        start: float = 0.0,
    ) -> bytes:
        """What an ESP32 with esp-csi prints on its serial port, from `start` seconds after it was switched on."""
        ticks, time, chance = self._arrivals(bodies, activity, seconds, take, start)
        sender, receiver = self._antennas
        channel = response(sender, receiver, self._echoes, self._poses(bodies, activity, time, take), _TONE_HERTZ)
        channel = channel / self._empty_level + self.noise * _hiss(chance, len(time), len(_TONES))
        level = np.sqrt(np.mean(np.abs(channel) ** 2, axis=1))
        decibels = 20 * np.log10(level)
        gain = 10 ** (-np.round(decibels / 2 + chance.normal(0, 0.25, len(time))) / 10)  # in steps of 2 dB
        phase = chance.uniform(0, 2 * np.pi, (len(time), 1)) + chance.normal(0, 0.02, (len(time), 1)) * _TONES
        channel *= 30 * gain[:, None] * np.exp(1j * phase)

        values = np.zeros((len(time), 64, 2), np.int8)
        values[:, _TONES] = np.clip(np.rint(np.stack([channel.imag, channel.real], axis=-1)), -128, 127)
        arrays = _NUMERALS[values.view(np.uint8).reshape(len(time), 128)].tolist()
        clock = (time * 1e6).astype(np.int64).astype(np.int32)  # esp-csi prints its 32 bits signed
        return "".join(
            f"CSI_DATA,{tick},1a:00:00:00:00:00,{rssi},11,0,0,0,0,0,0,0,0,0,-96,0,{_CHANNEL},0,{microseconds},0,47,0,"
            f'128,0,"[{",".join(array)}]"\r\n'
            for tick, rssi, microseconds, array in zip(
                ticks.tolist(), np.rint(decibels - 48).astype(int).tolist(), clock.tolist(), arrays, strict=True
            )
        ).encode()

    def tag_reads(
        self, bodies: Sequence[Body] = (), activity: str = "stand", seconds: float = 5.0, take: int = 0
    ) -> bytes:
        """A CSV file from an RFID reader that faces twelve tags across the spot."""
        _, time, chance = self._arrivals(bodies, activity, seconds, take, 0.0)
        reader, panel = self._antennas
        tags = chance.integers(len(_TAGS), size=len(time))
        poses = self._poses(bodies, activity, time, take)
        one_way = np.zeros(len(time), complex)
        for tag in np.unique(tags):
            place = np.array([panel[0], panel[1] + _TAGS[tag][0], _TAGS[tag][1]])
            then = [(body, parts[tags == tag]) for body, parts in poses]
            one_way[tags == tag] = response(reader, place, self._echoes, then, _RFID_HERTZ)[:, 0]
        both_ways = one_way**2 * (1 + 2 * self.noise * _hiss(chance, len(time)))
        rssi = np.round(2 * (20 * np.log10(np.abs(both_ways)) - 38)) / 2
        phase = (np.angle(both_ways) + np.pi * chance.integers(2, size=len(time))) % (2 * np.pi)
        reads = np.column_stack([time, tags, rssi, phase, chance.normal(0, 2, len(time))])[rssi > -84]
        rows = (f"{t:.4f},E280{int(tag):020X},{dbm:.1f},{angle:.3f},{hz:.2f}\n" for t, tag, dbm, angle, hz in reads)
        return ("time,epc,rssi,phase,doppler\n" + "".join(rows)).encode()

    def _arrivals(
        self, bodies: Sequence[Body], activity: str, seconds: float, take: int, start: float
    ) -> tuple[np.ndarray, Floats, np.random.Generator]:
        chance = seeded("packets", self.seed, [body.name for body in bodies], activity, take, round(start * RATE))
        ticks = np.arange(round(start * RATE), round((start + seconds) * RATE))
        ticks = ticks[chance.random(len(ticks)) >= self.loss]
        return ticks, (ticks + chance.uniform(0, 0.2, len(ticks))) / RATE, chance

    def _poses(self, bodies: Sequence[Body], activity: str, time: Floats, take: int) -> list[tuple[Body, Floats]]:
        poses = [(body, body.pose(activity, time, seeded(self.seed, body.name, activity, take))) for body in bodies]
        standing = [parts for body, parts in poses if not body.roams]
        for place, parts in enumerate(standing):
            parts[..., 1] += _BESIDE * (place - (len(standing) - 1) / 2)
        return poses

    @cached_property
    def _antennas(self) -> tuple[Floats, Floats]:
        chance = seeded("antennas", self.seed)
        sender = np.array([-chance.uniform(0.8, 1.2), 0.0, chance.uniform(1.0, 1.3)])
        return sender, np.array([chance.uniform(0.8, 1.2), self.shift, chance.uniform(1.0, 1.3)])

    @cached_property
    def _echoes(self) -> Echoes:
        chance = seeded("echoes", self.seed)
        reach = np.array([chance.uniform(2.0, 3.5), chance.uniform(1.2, 2.5), 1.3])
        directions = chance.normal(size=(_ECHOES, 3)) * (2.0, 1.0, 0.6)
        on_walls = directions / np.abs(directions / reach).max(axis=1, keepdims=True) + (0, 0, reach[2])
        strength = chance.uniform(0.6, 1.0, _ECHOES) * np.exp(2j * np.pi * chance.random(_ECHOES))
        return Echoes(on_walls, strength, chance.uniform(0, 45, _ECHOES))

    @cached_property
    def _empty_level(self) -> float:
        return float(np.sqrt(np.mean(np.abs(response(*self._antennas, self._echoes, [], _TONE_HERTZ)) ** 2)))


def _hiss(chance: np.random.Generator, *shape: int) -> np.ndarray:
    return (chance.normal(size=shape) + 1j * chance.normal(size=shape)) / 2**0.5
