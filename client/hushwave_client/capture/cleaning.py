"""The one step between any radio's raw records and a recording. docs/formats.md gives the reasons."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.clock import elapsed, is_coarse
from hushwave_client.capture.raw import Batch, Indices, Layout, Raw, RawPackets, RawReads
from hushwave_client.capture.recording import Packets, Radio, Recording, TagReads

Parts = NDArray[np.float32]
"""Packets by antennas by tones by parts."""


@dataclass(frozen=True)
class Cleaned:
    recording: Recording
    dropped: Counter[str]
    """Whole records left out, by reason."""
    layout: Layout | None = None
    """The one that was kept, for Wi-Fi."""


def clean(raw: Raw, layout: Layout | None = None, rate: float | None = None) -> Cleaned:
    """Keeps the commonest layout unless one is given. `rate` stands in for a clock that does not run."""
    if isinstance(raw, RawReads):
        return clean_reads(raw, rate)
    return clean_packets(raw, layout or commonest_layout(raw), rate)


def commonest_layout(raw: RawPackets) -> Layout | None:
    """Packets count once for each antenna, since a card that falls back to one antenna tells the least."""
    weights: Counter[Layout] = Counter()
    for batch in raw.batches:
        weights[batch.layout] += len(batch.places) * batch.layout.antennas
    return min(weights, key=lambda layout: (layout.stream, -weights[layout], layout), default=None)


def clean_packets(raw: RawPackets, layout: Layout | None, rate: float | None) -> Cleaned:
    mine, dropped = in_layout(raw.batches, layout)
    if layout is None or not mine:
        return Cleaned(Packets(Radio(raw.family), np.empty(0), np.empty((0, 0, 0), np.complex64)), dropped, layout)

    with np.errstate(over="ignore", invalid="ignore"):  # what does not fit a float is dropped as no signal
        places, csi = signal_tones(mine, layout.bins)
        records_each = 1
        if np.count_nonzero(raw.core):
            frames = whole_frames(raw.core[places])
            records_each = frames.shape[1]
            dropped["incomplete frame"] = len(places) - frames.size
            places, csi = places[frames[:, 0]], csi[frames, 0]
        clock, power = raw.clock[places], mean_power(csi)

    heard = np.isfinite(power) & (power > 0)
    kept = heard & ~repeats(clock, csi)
    if np.count_nonzero(kept) < len(kept):
        dropped["no signal"] = records_each * int(np.sum(~heard))
        dropped["repeated"] = records_each * int(np.sum(heard & ~kept))
        places, clock, csi, power = places[kept], clock[kept], csi[kept], power[kept]
    gain = 10 ** (raw.level[places] / 20) / np.sqrt(power)
    csi *= np.where(np.isfinite(gain), gain, 1)[:, None, None, None]
    signal: NDArray[Any] = csi.view(np.complex64) if csi.shape[3] == 2 else csi
    radio = Radio(raw.family, csi.shape[1], csi.shape[2], layout.channel or None, transmitter=layout.sender)
    return Cleaned(Packets(radio, elapsed(clock, raw.wrap, rate), signal[..., 0]), +dropped, layout)


def in_layout(batches: Sequence[Batch], layout: Layout | None) -> tuple[list[Batch], Counter[str]]:
    """Those that have this layout, and how many packets the others hold."""
    mine = []
    dropped: Counter[str] = Counter()
    for batch in batches:
        if batch.layout == layout:
            mine.append(batch)
        else:
            same_sender = layout and batch.layout.sender == layout.sender
            dropped["other layout" if same_sender else "other transmitter"] += len(batch.places)
    return mine, dropped


def signal_tones(batches: Sequence[Batch], bins: tuple[int, ...]) -> tuple[Indices, Parts]:
    """The batches' packets in order of arrival: their places, and their values on these bins."""
    places = np.concatenate([batch.places for batch in batches])
    _, antennas, _, parts = batches[0].values.shape
    csi = np.empty((len(places), antennas, len(bins), parts), np.float32)
    for source, target in runs_of(bins):
        np.concatenate([batch.values[:, :, source] for batch in batches], out=csi[:, :, target])
    if np.count_nonzero(places[1:] < places[:-1]):
        order = np.argsort(places)
        return places[order], csi[order]
    return places, csi


@lru_cache(64)
def runs_of(bins: tuple[int, ...]) -> list[tuple[slice, slice]]:
    """Each run of neighbours, among all bins and among these. Copying runs is several times quicker than picking."""
    firsts = [place for place in range(len(bins)) if not place or bins[place] != bins[place - 1] + 1]
    return [
        (slice(bins[start], bins[stop - 1] + 1), slice(start, stop)) for start, stop in pairwise([*firsts, len(bins)])
    ]


def mean_power(values: NDArray[Any]) -> NDArray[np.float32]:
    """Of each packet's complex values, whose parts are along the last axis."""
    flat = values.astype(np.float32, copy=False).reshape(len(values), math.prod(values.shape[1:]))
    return np.asarray(np.einsum("ij,ij->i", flat, flat) / math.prod(values.shape[1:-1]))


def whole_frames(core: Indices) -> Indices:
    """Frames by antennas: the places at which every antenna in use reports in turn."""
    counts = np.bincount(core)
    used = np.flatnonzero(2 * counts > counts.max())
    places = np.flatnonzero(np.isin(core, used))
    runs = np.lib.stride_tricks.sliding_window_view(places, len(used))
    return np.asarray(runs[(core[runs] == used).all(axis=1)])


def repeats(clock: NDArray[np.int64], csi: Parts) -> NDArray[np.bool_]:
    """Packets that were logged a second time."""
    repeated = np.zeros(len(clock), np.bool_)
    (at_once,) = (clock[1:] == clock[:-1]).nonzero()
    if len(at_once):
        repeated[at_once + 1] = (csi[at_once] == csi[at_once + 1]).all(axis=(1, 2, 3))
    return repeated


def clean_reads(raw: RawReads, rate: float | None) -> Cleaned:
    names = raw.tag.tolist()
    tags = sorted(set(names))
    tag = np.fromiter(map({name: place for place, name in enumerate(tags)}.get, names), np.intp, len(names))
    order = np.arange(len(raw))
    if len(raw) and np.ptp(raw.clock):
        order = np.lexsort((raw.phase, raw.rssi, tag, raw.clock))
        fresh = np.diff(raw.clock[order]) != 0
        for column in (tag, raw.rssi.view(np.int32), raw.phase.view(np.int32)):  # as bits, so that NaN equals NaN
            fresh |= np.diff(column[order]) != 0
        order = order[np.concatenate([[True], fresh])]
        if is_coarse(np.diff(raw.clock[order])):  # within a tick, only the order of the rows tells the time
            order = order[np.lexsort((order, raw.clock[order]))]
    tag = tag[order]
    channel = raw.channel[order]
    phase = steady_phase(raw.phase[order], tag, channel)
    time = elapsed(raw.clock[order], rate=rate)
    reads = TagReads(Radio("rfid", tags=tuple(tags)), time, tag, raw.rssi[order], phase, raw.doppler[order], channel)
    return Cleaned(reads, +Counter(repeated=len(raw) - len(order)))


def steady_phase(phase: NDArray[np.float32], tag: Indices, channel: NDArray[np.float32]) -> NDArray[np.float32]:
    """Folded into half a turn. Where the reader hops, each tag's mean on each channel is put in the middle."""
    known = channel[~np.isnan(channel)]
    if len(known) and np.ptp(known):
        _, hop = np.unique(channel, return_inverse=True)
        _, pair = np.unique(tag * len(hop) + hop, return_inverse=True)
        turn = np.nan_to_num(np.exp(2j * phase))
        mean = np.arctan2(np.bincount(pair, turn.imag), np.bincount(pair, turn.real)) / 2
        phase = (phase - mean[pair] + np.pi / 2).astype(np.float32)
    return np.mod(phase, np.float32(np.pi))
