"""From clean signal to one row of features for each window.

Features need no statistics of any home, and their units are such that 0.01 is a slight change for every radio. Homes
store them, so a new version may only append columns.
"""

from functools import lru_cache
from math import ceil
from statistics import median_low

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Recording, TagReads
from hushwave_client.recognition.recipe import Windows

VERSION = 2
"""Version 1 has no Doppler shift of tags."""
WIFI_SECONDS, RFID_SECONDS = 0.6, 2.0
FEWEST_RECORDS = 4
"""Fewer packets or reads than this are no usable signal."""
ENOUGH_PACKETS = 60
"""For one window. Of a radio that sends twice as many or more, only every few are used."""
ANTENNA_BANDS, BANDS = 64, 128
"""Neighbouring tones are averaged until one antenna, and all antennas together, have no more bands than this."""
BEND_WEIGHT = 0.7
FAINTEST_DBM = -80
"""About where a passive tag stops answering, so a tag that fades and one that is hidden look alike."""


def describe(recording: Recording) -> Windows:
    if not (spans := _spans(recording.time, WIFI_SECONDS if isinstance(recording, Packets) else RFID_SECONDS)):
        return np.empty((0, 0), np.float32)
    if isinstance(recording, TagReads):
        return np.array([_tag_features(recording, slice(*span)) for span in spans], np.float32)
    every = max(1, median_low(end - first for first, end in spans) // ENOUGH_PACKETS)
    packets = _packet_shapes(recording.csi[::every])
    return np.array([_middle_mean(packets[first // every : ceil(end / every)]) for first, end in spans], np.float32)


def _spans(time: NDArray[np.float64], seconds: float) -> list[tuple[int, int]]:
    """Windows that overlap by about half and reach both ends of the recording, less those that fall in a gap."""
    if len(time) < FEWEST_RECORDS:
        return []
    spare = max(0.0, float(time[-1] - time[0]) - seconds)
    steps = round(2 * spare / seconds)
    starts = time[0] + np.arange(steps + 1) * (spare / max(1, steps))
    first, end = time.searchsorted(starts), time.searchsorted(starts + (seconds + 1e-6))
    counts = end - first
    filled = counts >= min(FEWEST_RECORDS, counts.sum() / np.count_nonzero(counts) / 2)
    return list(zip(first[filled].tolist(), end[filled].tolist(), strict=True))


def _packet_shapes(csi: NDArray[np.complex64] | NDArray[np.float32]) -> NDArray[np.float32]:
    """For each packet, what is left of the channel without the receiver's gain, phase offset and timing.

    That is each antenna's amplitude across the band, and how its phase bends across the band.
    """
    packets, antennas, tones = csi.shape
    channels = csi.reshape(-1, tones)
    amplitude = np.abs(channels)
    gain = 1 / np.maximum(_banded(amplitude, 1), 1e-15)
    apart = max(1, round(tones / 16))
    lower, upper = channels[:, :-apart], channels[:, apart:]
    turn, slope = upper * lower.conj(), np.vecdot(lower, upper)  # the slope is the sum of the turns
    turn *= BEND_WEIGHT * gain**2 * np.sign(slope).conj()[:, None]
    bands = min(tones, ANTENNA_BANDS, max(2, BANDS // antennas))
    parts = (_banded(amplitude, bands) * gain - 1, _banded(turn.imag.copy(), bands // 2))
    return np.concatenate(parts, axis=1, dtype=np.float32).reshape(packets, -1)


def _banded(values: NDArray[np.float32], bands: int) -> NDArray[np.float32]:
    """The means of neighbouring columns."""
    tones = values.shape[1]
    return values if tones <= bands else values @ _band_shares(tones, bands)


@lru_cache(maxsize=256)
def _band_shares(tones: int, bands: int) -> NDArray[np.float32]:
    member = np.arange(tones)[:, None] * bands // tones == np.arange(bands)
    return np.asarray(member / member.sum(axis=0), np.float32)


def _middle_mean(packets: NDArray[np.float32]) -> NDArray[np.float32]:
    """The mean of the middle half, which a few damaged packets do not move."""
    quarter = len(packets) // 4
    columns = packets.T.copy()  # contiguous rows sort quicker
    columns.sort()
    return _banded(columns[:, quarter : len(packets) - quarter], 1)[:, 0]


def _tag_features(reads: TagReads, span: slice) -> NDArray[np.float64]:
    """For each tag: how strongly and how often it answers, and how much its strength and phase stir, and its Doppler.

    The phase itself is left out: it turns fully when a body shifts by a hand's width.
    """
    tags = len(reads.radio.tags)
    order = np.argsort(reads.tag[span], kind="stable")
    tag = reads.tag[span][order]
    count = np.bincount(tag, minlength=tags)
    shares = 1 / np.maximum(count, 1)

    def mean(values: NDArray[np.floating]) -> NDArray[np.float64]:
        return np.asarray(np.bincount(tag, values, tags) * shares)

    strength = np.fmax(reads.rssi[span][order] - FAINTEST_DBM, 0)
    typical, peak = mean(strength), np.zeros(tags, strength.dtype)
    np.maximum.at(peak, tag, strength)
    spread = np.sqrt(mean((strength - typical[tag]) ** 2))
    phase, steps = reads.phase[span][order], np.zeros(len(tag))
    chords = 2 * np.abs(np.sin(phase[1:] - phase[:-1]))  # blind to a half turn, as the reader is
    steps[1:] = np.fmax(chords, 0) * (tag[1:] == tag[:-1])
    stir = np.sqrt(mean(steps))
    shape = typical / max(float(np.linalg.norm(typical)), 1.0)
    doppler = np.sqrt(mean(np.fmax(np.abs(reads.doppler[span][order]), 0)))
    return np.concatenate([peak / 24, 1.8 * shape, count / count.max() / 4, spread / 12, stir / 4, doppler / 8])
