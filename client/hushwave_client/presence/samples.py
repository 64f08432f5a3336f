"""A slice of signal as a few numbers that a body changes, and that the radio's gain does not."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Recording, TagReads

TONES_PER_RIPPLE = 16
FEWEST_RIPPLES = 4
NEPERS = np.log(10) / 20
"""In a decibel. A change of one neper in strength is as large as one of a radian in phase."""
WIFI_RESOLUTION, RFID_RESOLUTION = 0.001, 0.03


@dataclass(frozen=True)
class Samples:
    """Only samples of one track can be compared. Wi-Fi has one track, and RFID one for each tag on each frequency."""

    track: NDArray[np.intp]
    time: NDArray[np.float64]
    values: NDArray[np.float32]
    resolution: float
    """A change that is too small to mean anything, however quiet the radio."""

    def averaged(self, step: float, start: float) -> "Samples":
        """One sample for each track and step, in order of track and then of time, on a clock that begins at `start`."""
        steps = (self.time / step).astype(np.intp)
        order = np.lexsort((steps, self.track))
        track, steps = self.track[order], steps[order]
        firsts = np.flatnonzero(np.concatenate([[True], (track[1:] != track[:-1]) | (steps[1:] != steps[:-1])]))
        counts = np.diff(firsts, append=len(order))
        means = np.asarray(np.add.reduceat(self.values[order], firsts) / counts[:, None], np.float32)
        return Samples(track[firsts], start + step * steps[firsts], means, self.resolution)


class Sampler:
    """Numbers the tracks of one receiver."""

    def __init__(self) -> None:
        self.tracks: dict[tuple[str, float], int] = {}
        self._channels: set[float] = set()

    def samples(self, signal: Recording, seconds: float) -> Samples:
        return _of_packets(signal, seconds) if isinstance(signal, Packets) else self._of_reads(signal)

    def _of_reads(self, reads: TagReads) -> Samples:
        """A reader that hops gives each frequency a phase of its own, so there only the strength is used."""
        channels = np.nan_to_num(np.zeros(len(reads.tag)) if reads.channel is None else reads.channel).tolist()
        self._channels.update(channels)
        names = zip(map(reads.radio.tags.__getitem__, reads.tag.tolist()), channels, strict=True)
        track = np.array([self.tracks.setdefault(name, len(self.tracks)) for name in names], np.intp)
        turn = np.exp(2j * reads.phase) / 2 * (len(self._channels) == 1)
        values = np.nan_to_num(np.column_stack([reads.rssi * NEPERS, turn.real, turn.imag])).astype(np.float32)
        return Samples(track, reads.time, values, RFID_RESOLUTION)


def _of_packets(packets: Packets, seconds: float) -> Samples:
    """An echo off a body ripples the amplitude slowly across the band, whereas noise differs from tone to tone.

    The packets count as evenly spread over the slice, since a host that times them on arrival gets them in bursts.
    """
    amplitude = np.abs(packets.csi)
    shape = amplitude / amplitude.mean(axis=2, keepdims=True).clip(min=1e-30)
    values = (shape @ _ripples(shape.shape[2])).reshape(len(shape), -1)
    time = (np.arange(len(values)) + 0.5) * (seconds / len(values))
    return Samples(np.zeros(len(values), np.intp), time, values, WIFI_RESOLUTION)


@lru_cache(16)
def _ripples(tones: int) -> NDArray[np.float32]:
    """Tones by the slowest cosines across the band."""
    orders = np.arange(1, 1 + max(FEWEST_RIPPLES, tones // TONES_PER_RIPPLE))
    return np.asarray(np.cos(np.pi * np.outer(np.arange(tones) + 0.5, orders) / tones) * 2**0.5 / tones, np.float32)
