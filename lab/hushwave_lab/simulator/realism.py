"""The same figures from real and from simulated rooms. `python -m hushwave_lab.simulator.realism FOLDER` prints both.

A packet's shape is its amplitudes over their mean. A distance is the root mean square difference of two shapes.
"""

import csv
import sys
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushwave_common.terminal import print_table
from hushwave_lab.simulator.body import WALK, Body, Floats, seeded
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.visits import Visit

Stream = tuple[Floats, NDArray[np.complex64], NDArray[np.str_]]
"""Packets' times, packets by tones, and for each second `empty`, `still` or `moving`."""

_EMPTY_SECONDS = 30
"""At either end of a stream."""


def figures(time: Floats, csi: NDArray[np.complex64], labels: NDArray[np.str_]) -> dict[str, float]:
    amplitude = np.abs(csi)
    level = amplitude.mean(axis=1)
    shape, gaps = amplitude / level[:, None], np.diff(time)
    label_of = labels[np.minimum(time.astype(int), len(labels) - 1)]
    empty = label_of[1:] == "empty"
    noise = _size(np.diff(shape, axis=0)[empty]) / 2**0.5
    steps = np.abs(np.diff(20 * np.log10(level)))[empty]
    seconds, _ = _means(shape, time.astype(int))
    tenths, firsts = _means(shape, (10 * time).astype(int))
    seconds = seconds[: len(labels)]
    before, after = seconds[:_EMPTY_SECONDS].mean(axis=0), seconds[-_EMPTY_SECONDS:].mean(axis=0)

    def change(label: str, lag: int) -> float:
        throughout = np.convolve(labels == label, np.ones(lag + 1), "valid") > lag
        return float(np.median(_size(seconds[lag:] - seconds[:-lag])[throughout]))

    def effect(label: str, percent: int) -> float:
        return float(np.percentile(_size(seconds[labels == label] - before), percent))

    return {
        "packets lost": float(1 - np.median(gaps) / gaps.mean()),
        "gaps over 50 ms, a minute": float(60 * np.sum(gaps > 0.05) / time[-1]),
        "gain step in dB, median": float(np.median(steps)),
        "gain step in dB, 99th percentile": float(np.percentile(steps, 99)),
        "noise, median": float(np.median(noise)),
        "noise, 99th percentile": float(np.percentile(noise, 99)),
        "empty: unevenness across tones": float(before.std()),
        "empty: change in 1 s": change("empty", 1),
        "empty: change in 10 s": change("empty", 10),
        "empty: change in 5 minutes": float(_size(after - before)),
        "still: distance from empty": effect("still", 50),
        "still: change in 1 s": change("still", 1),
        "still: change in 3 s": change("still", 3),
        "moving: distance from empty": effect("moving", 50),
        "moving: distance from empty, 90th percentile": effect("moving", 90),
        "moving: change in 0.1 s": float(np.median(_size(np.diff(tenths, axis=0))[label_of[firsts[1:]] == "moving"])),
        "moving: change in 1 s": change("moving", 1),
    }


def summary(streams: Iterable[Stream]) -> dict[str, Floats]:
    """For each figure, the least, the median and the most among the streams."""
    measured = [figures(*stream) for stream in streams]
    return {name: np.percentile([each[name] for each in measured], (0, 50, 100)) for name in measured[0]}


def real_streams(folder: Path) -> Iterator[Stream]:
    """Those in labels.csv (path, second, label) that begin and end with the room empty."""
    labels = defaultdict(list)
    with (folder / "labels.csv").open() as file:
        for row in csv.DictReader(file):
            labels[row["path"]].append(row["label"])
    for path, its in labels.items():
        if its[0] == its[-1] == "empty":
            with np.load(folder / path) as arrays:
                yield arrays["time"], arrays["csi"], np.array(its)


def simulated_streams(rooms: int = 7) -> Iterator[Stream]:
    """The story of the real ones: empty, someone walks about, is still in four places, and leaves."""
    labels = np.repeat(["empty", "moving", "still", "empty"], [_EMPTY_SECONDS, 120, 120, _EMPTY_SECONDS])
    for seed in range(rooms):
        visit = Visit(Body.of(seed), 30, 270, WALK)
        for at, (x, y) in zip(range(150, 270, 30), seeded("places", seed).uniform(-1.2, 1.2, (4, 2)), strict=True):
            visit = visit.then(at, "stand", (x, y))
        pieces = list(Room(seed).timeline([visit], len(labels)))
        time, csi = np.concatenate([each.time for each in pieces]), np.concatenate([each.csi[:, 0] for each in pieces])
        yield time, csi.astype(np.complex64), labels


def _size(differences: NDArray[np.floating]) -> NDArray[np.floating]:
    return np.asarray(np.sqrt((differences**2).mean(axis=-1)))


def _means(shape: NDArray[np.floating], groups: NDArray[np.int_]) -> tuple[NDArray[np.floating], NDArray[np.intp]]:
    """Each group's mean shape, and its first packet."""
    _, firsts, counts = np.unique(groups, return_index=True, return_counts=True)
    return np.add.reduceat(shape, firsts) / counts[:, None], firsts


if __name__ == "__main__":
    real, simulated = summary(real_streams(Path(sys.argv[1]))), summary(simulated_streams())
    table = [
        [name, *("{1:.2g} ({0:.2g} to {2:.2g})".format(*side[name]) for side in (real, simulated))] for name in real
    ]
    print_table("Median of the streams, and their range", ["figure", "real", "simulated"], table)
