"""What an ESP32 makes of the channel: noise, gain steps, a phase for each packet, whole numbers, and text."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.formats.esp32_tones import LEGACY_IN_FFT_ORDER
from hushwave_client.capture.recording import Packets, Radio
from hushwave_lab.simulator.body import Floats, seeded
from hushwave_lab.simulator.waves import Complex, turned

_CHANNEL = 6
_TONES = np.r_[-26:0, 1:27]
_READ = np.array([list(_TONES % 64).index(place) for place in LEGACY_IN_FFT_ORDER])
TONE_HERTZ = 2.437e9 + 312_500.0 * _TONES

_MOST_AMPLITUDE = 36
"""In the board's own numbers. A quieter board gives larger ones, so that its noise stays about one unit."""
_BURST, _BURST_LOSS = 5, 0.016
"""So many packets are lost in a row, and at most this share of all packets is lost in that way."""
_GAIN_JITTER, _GAIN_STEP, _GAIN_HOLD = 0.48, 2.0, 3.0
"""Decibels from packet to packet, decibels of a lasting step, and about how many seconds one lasts."""
_DIPS, _DIP = 0.035, 3.0
"""The share of packets that come with too low a gain, and by how many decibels on average."""
_TILT = 0.3
"""How far a packet's amplitudes tilt across the band, as a share of the noise."""
_NUMERALS = np.array([f"{number}," for number in np.arange(256).astype(np.int8)], "S5")


@dataclass(frozen=True)
class Received:
    """One transmitter's packets, in the board's own numbers."""

    transmitter: int
    ticks: NDArray[np.int64]
    time: Floats
    rssi: NDArray[np.int64]
    csi: Complex

    @property
    def address(self) -> str:
        return f"1a:00:00:00:00:{self.transmitter:02x}"

    def packets(self) -> Packets:
        """On the tones that the reader of `rows` would give."""
        radio = Radio("esp32", 1, len(_TONES), _CHANNEL, transmitter=self.address)
        return Packets(radio, self.time, self.csi.take(_READ, axis=1)[:, None])

    def rows(self) -> list[bytes]:
        values = np.zeros((len(self.time), 64, 2), np.int8)
        values[:, _TONES, 0], values[:, _TONES, 1] = self.csi.imag, self.csi.real
        numerals = np.empty((len(values), 129), "S5")
        numerals[:, :-1], numerals[:, -1] = _NUMERALS.take(values.view(np.uint8).reshape(-1, 128)), b"\n"
        arrays = numerals.tobytes().translate(None, b"\0").split(b",\n")[:-1]
        clock = (self.time * 1e6).astype(np.int64).astype(np.int32)  # esp-csi prints its 32 bits signed
        row = (
            f'CSI_DATA,%d,{self.address},%d,11,0,0,0,0,0,0,0,0,0,-96,0,{_CHANNEL},0,%d,0,47,0,128,0,"[%b]"\r\n'.encode()
        )
        return [
            row % each for each in zip(self.ticks.tolist(), self.rssi.tolist(), clock.tolist(), arrays, strict=True)
        ]


def arrivals(
    start: float, seconds: float, rate: float, loss: float, chance: np.random.Generator
) -> tuple[NDArray[np.int64], Floats]:
    """The numbers and times of the packets that are not lost."""
    ticks = np.arange(round(start * rate), round((start + seconds) * rate))
    in_bursts = min(loss, _BURST_LOSS)
    lost = np.repeat(chance.random(len(ticks) // _BURST + 1) < in_bursts, _BURST)[: len(ticks)]
    ticks = ticks[~lost & (chance.random(len(ticks)) >= (loss - in_bursts) / (1 - in_bursts))]
    return ticks, (ticks + chance.uniform(0, 0.2, len(ticks))) / rate


def receive(
    channel: Complex, time: Floats, noise: float, chance: np.random.Generator
) -> tuple[NDArray[np.int64], Complex]:
    """Each packet's RSSI and values, from a channel whose amplitude is 1 in the empty room."""
    count, parts, amplitude = len(time), channel.view(np.float32), 1 / max(noise, 1 / _MOST_AMPLITUDE)
    decibels = 10 * np.log10(np.einsum("ij,ij->i", parts, parts) / len(_TONES))
    held = np.round(np.sin(time / _GAIN_HOLD) * np.sin(0.37 * time / _GAIN_HOLD) - decibels / _GAIN_STEP)
    dips = (chance.random(count) < _DIPS) * chance.exponential(_DIP, count).clip(0, 16)
    gain = amplitude * 10 ** ((_GAIN_STEP * held + chance.normal(0, _GAIN_JITTER, count) - dips) / 20)
    hiss, ramps = _hiss(), _ramps(noise)
    csi = ramps[chance.integers(len(ramps), size=count)]
    csi *= channel
    csi *= (gain.astype(np.float32) * turned(chance.uniform(0, 2 * np.pi, count)))[:, None]
    parts = csi.view(np.float32)
    # Noise is added after the gain, and grows as a body weakens the signal.
    loudness = noise * amplitude * 10 ** (-decibels / 40) * chance.lognormal(0, 0.12, count)
    parts += loudness.astype(np.float32)[:, None] * hiss[chance.integers(len(hiss), size=count)]
    np.clip(np.rint(parts, out=parts), -128, 127, out=parts)
    return np.rint(decibels - 48 + chance.normal(0, 0.4, count)).astype(np.int64), csi


def printed(heard: Sequence[Received]) -> bytes:
    """As esp-csi prints them, in order of arrival."""
    rows = [row for each in heard for row in each.rows()]
    return b"".join([rows[place] for place in np.argsort(np.concatenate([each.time for each in heard])).tolist()])


@cache
def _hiss() -> NDArray[np.float32]:
    """Stretches of one long run of noise. Picking one for each packet is ten times as fast as drawing it."""
    run = seeded("hiss").standard_normal(2**18, np.float32) * 0.5**0.5
    return np.lib.stride_tricks.sliding_window_view(run, 2 * len(_TONES))


@cache
def _ramps(noise: float) -> Complex:
    """What a packet's timing does to the phase across the band, and the receiver's filter to the amplitude."""
    timing, tilt = seeded("ramps").normal(size=(2, 1024, 1))
    return np.asarray((1 + _TILT * noise * tilt * _TONES / _TONES.std()) * turned(0.02 * timing * _TONES), np.complex64)
