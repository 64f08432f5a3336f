"""A recording as a picture: where somebody moves, and where the radio falters."""

import io

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Recording, TagReads

COLUMNS = 1000
MAX_ANTENNAS, MAX_TAGS = 4, 32
MAX_READS = 50_000


def picture(recording: Recording, title: str, kind: str = "png") -> bytes:
    """`kind` is png, svg or pdf."""
    panels = min(recording.radio.antennas, MAX_ANTENNAS) if isinstance(recording, Packets) else 2
    figure = Figure(figsize=(11, 2 + 2.4 * panels), layout="constrained")
    *signal, pace = figure.subplots(panels + 1, sharex=True, height_ratios=[2.4] * panels + [1])
    if isinstance(recording, Packets):
        draw_packets(figure, signal, recording)
    else:
        draw_reads(figure, signal, recording)
    span = max(float(recording.time[-1]), 1e-3)
    counts, edges = np.histogram(recording.time, min(60, max(1, len(recording.time) // 20)), (0, span))
    pace.stairs(counts / np.diff(edges), edges, fill=True, color="0.55")
    pace.set(xlabel="seconds", ylabel="records\na second", xlim=(0, span))
    figure.suptitle(title, parse_math=False)
    figure.savefig(file := io.BytesIO(), format=kind, dpi=110)
    return file.getvalue()


def draw_packets(figure: Figure, panels: list[Axes], packets: Packets) -> None:
    shown, missing = nearest_packets(packets.time)
    with np.errstate(divide="ignore"):
        decibels = np.maximum(20 * np.log10(np.abs(packets.csi[shown, : len(panels)])), -200)
    low, high = np.percentile(decibels, [1, 99.5])
    decibels[missing] = np.nan
    extent = (0, max(float(packets.time[-1]), 1e-3), 0, packets.radio.tones)
    for antenna, panel in enumerate(panels):
        values = decibels[:, antenna].T
        image = panel.imshow(values, aspect="auto", origin="lower", extent=extent, vmin=low, vmax=high)
        panel.set_ylabel(f"antenna {antenna + 1}: tone")
    figure.colorbar(image, ax=panels, label="amplitude (dB); white is a gap")


def nearest_packets(time: NDArray[np.float64]) -> tuple[NDArray[np.intp], NDArray[np.bool_]]:
    """For each column of the picture, the packet to show, and whether it is too far away to stand for it."""
    moments = np.linspace(0, time[-1], COLUMNS)
    shown = np.searchsorted((time[1:] + time[:-1]) / 2, moments)
    usual = np.quantile(np.diff(time), 0.9) if len(time) > 1 else 1.0
    return shown, np.abs(time[shown] - moments) > max(2 * usual, time[-1] / COLUMNS)


def draw_reads(figure: Figure, panels: list[Axes], reads: TagReads) -> None:
    busiest = np.sort(np.argsort(-np.bincount(reads.tag), kind="stable")[:MAX_TAGS])
    shown = np.flatnonzero(np.isin(reads.tag, busiest))
    shown = shown[:: -(-len(shown) // MAX_READS)]
    rows = np.searchsorted(busiest, reads.tag[shown])
    names = [reads.radio.tags[tag] for tag in busiest]
    measures = (
        (reads.rssi, "RSSI (dBm)", "viridis", (None, None)),
        (reads.phase, "phase (rad)", "hsv", (0, np.pi)),
    )
    for panel, (values, label, colours, (low, high)) in zip(panels, measures, strict=True):
        dots = panel.scatter(reads.time[shown], rows, c=values[shown], marker="|", cmap=colours, vmin=low, vmax=high)
        panel.set_yticks(range(len(names)), names, fontsize=7, parse_math=False)
        figure.colorbar(dots, ax=panel, label=label if np.isfinite(values).any() else f"no {label} reported")
