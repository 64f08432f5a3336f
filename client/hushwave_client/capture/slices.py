"""Cutting recordings up, and putting them together."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

import numpy as np

from hushwave_client.capture.recording import Packets, Recording, TagReads


def between(recording: Recording, start: float, stop: float) -> Recording:
    """The records from `start` until before `stop`, with their times counted from `start`."""
    part = slice(*np.searchsorted(recording.time, [start, stop]))
    arrays = ((name, column) for name, column in vars(recording).items() if isinstance(column, np.ndarray))
    columns: dict[str, Any] = {name: column[part] for name, column in arrays}
    columns["time"] = columns["time"] - start
    return replace(recording, **columns)


def joined(parts: Sequence[Recording], starts: Sequence[float]) -> Recording:
    """Recordings of one radio, each from its own start. Their tags may differ."""
    time = np.concatenate([part.time + start for part, start in zip(parts, starts, strict=True)])
    reads = [part for part in parts if isinstance(part, TagReads)]
    if not reads:
        csi: Any = np.concatenate([each.csi for each in parts if isinstance(each, Packets)])
        return Packets(parts[0].radio, time, csi)
    tags = sorted({tag for part in reads for tag in part.radio.tags})
    tag = np.concatenate([np.searchsorted(tags, part.radio.tags)[part.tag] for part in reads])
    rssi, phase, doppler = (
        np.concatenate([vars(part)[name] for part in reads]) for name in ("rssi", "phase", "doppler")
    )
    channels = [np.full_like(part.rssi, np.nan) if part.channel is None else part.channel for part in reads]
    return TagReads(
        replace(parts[0].radio, tags=tuple(tags)), time, tag, rssi, phase, doppler, np.concatenate(channels)
    )


def in_a_row(slices: Iterable[Recording], seconds: float) -> Iterator[Recording]:
    """Slices of this length that followed each other, as one recording for each run that comes from one radio."""
    heard = ((place, each) for place, each in enumerate(slices) if len(each.time))
    for _, run in groupby(heard, lambda pair: replace(pair[1].radio, tags=())):
        places, parts = zip(*run, strict=True)
        yield joined(parts, [seconds * (place - places[0]) - float(parts[0].time[0]) for place in places])
