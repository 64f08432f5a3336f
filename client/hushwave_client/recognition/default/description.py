"""From clean signal to one description for each window.

A description needs no statistics of any home, and its units are such that 0.01 is a slight change for every radio.
"""

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Recording, TagReads
from hushwave_client.recognition.recipe import Windows

WIFI_SECONDS, RFID_SECONDS = 0.6, 2.0
FEWEST_RECORDS = 4
"""Fewer packets or reads than this are no usable signal."""
BANDS = 128
"""Neighbouring tones are averaged until all antennas together have no more bands than this."""
FAINTEST_DBM = -80
"""About where a passive tag stops answering, so a tag that fades and one that is hidden look alike."""


def describe(recording: Recording) -> Windows:
    if not (spans := _spans(recording.time, WIFI_SECONDS if isinstance(recording, Packets) else RFID_SECONDS)):
        return np.empty((0, 0), np.float32)
    if isinstance(recording, Packets):
        packets = _packet_shapes(recording.csi)
        return np.array([_middle_mean(packets[span]) for span in spans], np.float32)
    return np.array([_tag_shadows(recording, span) for span in spans], np.float32)


def _spans(time: NDArray[np.float64], seconds: float) -> list[slice]:
    """Windows that overlap by about half and reach both ends of the recording, less those that fall in a gap."""
    if len(time) < FEWEST_RECORDS:
        return []
    spare = max(0.0, time[-1] - time[0] - seconds)
    starts = np.linspace(time[0], time[0] + spare, 1 + round(2 * spare / seconds))
    first, end = np.searchsorted(time, starts), np.searchsorted(time, starts + seconds + 1e-6)
    counts = end - first
    filled = counts >= min(FEWEST_RECORDS, counts[counts > 0].mean() / 2)
    return [slice(*edges) for edges in zip(first[filled], end[filled], strict=True)]


def _packet_shapes(csi: NDArray[np.complex64] | NDArray[np.float32]) -> NDArray[np.float32]:
    """For each packet, what is left of the channel without the receiver's gain, phase offset and timing.

    That is each antenna's amplitude across the band, and how its phase bends across the band.
    """
    _, antennas, tones = csi.shape
    amplitude = np.abs(csi)
    gain = np.reciprocal(amplitude.mean(axis=2, keepdims=True).clip(1e-30))
    level = csi * gain
    apart = max(1, round(tones / 16))
    turn = level[..., apart:] * level[..., :-apart].conj()
    slope = turn.sum(axis=2, keepdims=True)
    bend = (turn * (slope.conj() / np.abs(slope).clip(1e-30))).imag
    bands = max(2, BANDS // antennas)
    parts = (_banded(amplitude * gain - 1, bands), 0.7 * _banded(bend, min(tones, bands) // 2))
    return np.concatenate(parts, axis=2).reshape(len(csi), -1)


def _banded(values: NDArray[np.float32], bands: int) -> NDArray[np.float32]:
    tones = values.shape[2]
    if tones <= bands:
        return values
    member = np.arange(tones)[:, None] * bands // tones == np.arange(bands)
    return np.asarray(values @ (member / member.sum(axis=0)).astype(np.float32))


def _middle_mean(packets: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of the middle half, which a few damaged packets do not move."""
    quarter = len(packets) // 4
    return np.asarray(np.sort(packets, axis=0)[quarter : len(packets) - quarter].mean(axis=0))


def _tag_shadows(reads: TagReads, span: slice) -> NDArray[np.float64]:
    """For each tag: how strongly and how often it answers, and how much its strength and phase stir.

    The phase itself is left out: it turns fully when a body shifts by a hand's width.
    """
    tags = len(reads.radio.tags)
    order = np.argsort(reads.tag[span], kind="stable")
    tag = reads.tag[span][order]
    count = np.bincount(tag, minlength=tags)

    def mean(values: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(np.bincount(tag, np.nan_to_num(values), tags) / count.clip(1))

    strength = np.fmax(reads.rssi[span][order] - FAINTEST_DBM, 0)
    typical, peak = mean(strength), np.zeros(tags)
    np.maximum.at(peak, tag, strength)
    spread = np.sqrt(mean((strength - typical[tag]) ** 2))
    turn = np.exp(2j * reads.phase[span][order])
    stir = np.sqrt(mean(np.abs(turn - np.roll(turn, 1)) * (np.diff(tag, prepend=-1) == 0)))
    shape = typical / max(float(np.linalg.norm(typical)), 1.0)
    return np.concatenate([peak / 24, 1.8 * shape, count / count.max() / 4, spread / 12, stir / 4])
