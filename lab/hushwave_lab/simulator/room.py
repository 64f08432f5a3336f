"""A room with a radio on either side of a marked spot, and what that radio hears as time passes."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from math import inf
from typing import Self

import numpy as np

from hushwave_client.capture.raw import tag_name
from hushwave_client.capture.recording import Packets, Radio, TagReads
from hushwave_lab.simulator import board, surroundings
from hushwave_lab.simulator.body import Body, Floats, require_activity, seeded
from hushwave_lab.simulator.visits import Visit, side_by_side
from hushwave_lab.simulator.waves import Complex, Link, Pose

DAY = 86_400.0
QUIET = 0.024
"""The noise of the best real boards. The default is that of ordinary ones."""
SITTING = 600.0
"""Seconds. Each take falls at a moment of its own within this time."""

_RFID_HERTZ = np.array([920.625e6])
_TAGS = [(sideways, height) for sideways in (-0.25, 0.0, 0.25) for height in (0.5, 0.9, 1.3, 1.7)]
_EPCS = [f"E280{number:020X}" for number in range(len(_TAGS))]
_FAINTEST_DBM = -84


@dataclass(frozen=True)
class Room:
    """The same arguments always give the same signal. Times are seconds since the radio was switched on."""

    seed: int | str = 0
    noise: float = 0.05
    """Relative to the amplitude that arrives in the empty room."""
    loss: float = 0.029
    """The share of packets that never arrive."""
    shift: float = 0.0
    """Metres by which the receiver has been moved."""
    rate: float = 100.0
    """Packets, or tag reads, a second."""
    receiver: int = 0
    """Which of the room's receivers listens. Each stands elsewhere."""
    transmitters: int = 1
    """How many the receiver prints packets from."""
    age: float = 0.0
    """Seconds for which the room had drifted when the radio was switched on."""
    furniture: tuple[float, ...] = ()
    """The times at which a piece is moved."""
    fan: tuple[float, float] | None = None
    """When a fan is switched on, and off."""

    def moved(self, metres: float = 0.4) -> Self:
        """The same room after someone has moved the radio."""
        return replace(self, shift=metres)

    def later(self, seconds: float = 0.0, *, days: float = 0.0) -> Self:
        return replace(self, age=self.age + seconds + days * DAY)

    def rearranged(self, at: float = -inf) -> Self:
        """The same room, with one more piece of furniture moved."""
        return replace(self, furniture=(*self.furniture, at))

    def with_fan(self, on: float = -inf, off: float = inf) -> Self:
        return replace(self, fan=(on, off))

    def capture(
        self,
        bodies: Sequence[Body] = (),
        activity: str = "stand",
        seconds: float = 3.0,
        take: int = 0,
        start: float = 0.0,
    ) -> bytes:
        """What an ESP32 with esp-csi prints while these bodies are at the spot. Another `take` is another visit."""
        room, visits = self.take(bodies, activity, take)
        return room.printed(visits, seconds, start)

    def tag_reads(
        self, bodies: Sequence[Body] = (), activity: str = "stand", seconds: float = 5.0, take: int = 0
    ) -> bytes:
        """Likewise a CSV file from an RFID reader that faces twelve tags across the spot."""
        room, visits = self.take(bodies, activity, take)
        return room.logged(visits, seconds)

    def take(self, bodies: Sequence[Body], activity: str = "stand", take: int = 0) -> tuple[Self, list[Visit]]:
        """The room at the moment of one take, and its visits, which began before it and outlast it."""
        require_activity(activity)
        moment = SITTING * seeded("take", self.seed, [body.name for body in bodies], activity, take).random()
        places = zip(bodies, side_by_side(bodies), strict=True)
        return self.later(moment), [Visit(body, activity=activity, place=place, take=take) for body, place in places]

    def packets(self, visits: Sequence[Visit], seconds: float, start: float = 0.0, transmitter: int = 0) -> Packets:
        """What `printed` would be read as, but with the board's gain left in, and times that begin at `start`."""
        return self._received(visits, seconds, start, transmitter).packets()

    def timeline(self, visits: Sequence[Visit], seconds: float, piece: float = 10.0) -> Iterator[Packets]:
        """`packets` a piece at a time, for hours and days."""
        for start in np.arange(0, seconds, piece).tolist():
            yield self.packets(visits, min(piece, seconds - start), start)

    def printed(self, visits: Sequence[Visit], seconds: float, start: float = 0.0) -> bytes:
        """What the receiver prints on its serial port."""
        return board.printed([self._received(visits, seconds, start, each) for each in range(self.transmitters)])

    def reads(self, visits: Sequence[Visit], seconds: float, start: float = 0.0) -> TagReads:
        """What `logged` would be read as, with times that begin at `start`."""
        reads = self._reads(visits, seconds, start)
        return replace(reads, phase=reads.phase % np.float32(np.pi))

    def logged(self, visits: Sequence[Visit], seconds: float, start: float = 0.0) -> bytes:
        """What the RFID reader writes."""
        reads = self._reads(visits, seconds, start)
        columns = (each.tolist() for each in (reads.time, reads.tag, reads.rssi, reads.phase, reads.doppler))
        rows = (
            f"{time:.4f},{_EPCS[tag]},{dbm:.1f},{angle:.3f},{hertz:.2f}\n"
            for time, tag, dbm, angle, hertz in zip(*columns, strict=True)
        )
        return ("time,epc,rssi,phase,doppler\n" + "".join(rows)).encode()

    def _received(self, visits: Sequence[Visit], seconds: float, start: float, transmitter: int) -> board.Received:
        chance = self._chance(start, transmitter)
        ticks, time = board.arrivals(start, seconds, self.rate, self.loss, chance)
        link = _wifi_link(self.seed, transmitter, self.receiver, self.shift)
        channel = link.response(self._gains(time), self._poses(visits, time))
        channel *= 1 / link.level
        return board.Received(transmitter, ticks, time, *board.receive(channel, time, self.noise, chance))

    def _reads(self, visits: Sequence[Visit], seconds: float, start: float) -> TagReads:
        chance = self._chance(start, "rfid")
        _, time = board.arrivals(start, seconds, self.rate, self.loss, chance)
        tags, gains, poses = chance.integers(len(_TAGS), size=len(time)), self._gains(time), self._poses(visits, time)
        one_way = np.zeros(len(time), complex)
        for tag, link in enumerate(_tag_links(self.seed, self.receiver, self.shift)):
            its = tags == tag
            then = [some for pose in poses if (some := pose.among(its))]
            one_way[its] = link.response(gains[its], then)[:, 0]
        both_ways = one_way**2 * (1 + self.noise * (chance.normal(size=(len(time), 2)) @ (1, 1j)))
        rssi = np.round(2 * (20 * np.log10(np.abs(both_ways)) - 38)) / 2
        phase = (np.angle(both_ways) + np.pi * chance.integers(2, size=len(time))) % (2 * np.pi)
        heard = rssi > _FAINTEST_DBM
        measures = (each[heard].astype(np.float32) for each in (rssi, phase, chance.normal(0, 2, len(time))))
        return TagReads(Radio("rfid", tags=tuple(map(tag_name, _EPCS))), time[heard], tags[heard], *measures)

    def _chance(self, start: float, sender: int | str) -> np.random.Generator:
        return seeded("packets", self.seed, sender, self.receiver, float(self.age), round(start * self.rate))

    def _gains(self, time: Floats) -> Complex:
        gains = surroundings.drift(self.seed, self.age + time)
        surroundings.move_furniture(gains, self.seed, time, self.furniture)
        if self.fan:
            surroundings.run_fan(gains, self.seed, time, *self.fan)
        return gains

    def _poses(self, visits: Sequence[Visit], time: Floats) -> list[Pose]:
        return [pose for visit in visits if (pose := visit.pose(time, (self.seed, float(self.age))))]


def _receiver(seed: int | str, number: int, shift: float) -> Floats:
    return np.add(surroundings.antenna(seed, 1, number), (0, shift, 0))


@lru_cache(64)
def _wifi_link(seed: int | str, transmitter: int, receiver: int, shift: float) -> Link:
    sender = surroundings.antenna(seed, -1, transmitter)
    return Link(sender, _receiver(seed, receiver, shift), surroundings.echoes(seed), board.TONE_HERTZ)


@lru_cache(64)
def _tag_links(seed: int | str, receiver: int, shift: float) -> list[Link]:
    reader, (x, y, _) = surroundings.antenna(seed, -1, 0), _receiver(seed, receiver, shift)
    tags = (np.array([x, y + sideways, height]) for sideways, height in _TAGS)
    return [Link(reader, tag, surroundings.echoes(seed), _RFID_HERTZ) for tag in tags]
