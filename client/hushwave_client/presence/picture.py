"""Presence in a recording, as a picture."""

import io
from collections.abc import Sequence

import numpy as np
from matplotlib.figure import Figure

from hushwave_client.presence.detector import MOVING, Reading


def picture(seconds: Sequence[Reading | None], title: str, kind: str) -> bytes:
    """None is a second without signal. `kind` is png, svg or pdf."""
    ratio, occupied, motion = np.array(
        [(each.ratio, each.occupied, each.motion) if each else (np.nan, False, False) for each in seconds]
    ).T
    figure, edges = Figure(figsize=(11, 3.6), layout="constrained"), np.arange(len(seconds) + 1)
    change, states = figure.subplots(2, sharex=True, height_ratios=[3, 1])
    change.stairs(ratio, edges, baseline=None, color="0.2")
    change.axhline(MOVING, color="tab:orange", linestyle=":", label="motion begins here")
    change.set(ylabel="change over noise", xlim=(0, len(seconds)))
    states.stairs(0.8 * occupied, edges, fill=True, color="tab:blue")
    states.stairs(1 + 0.8 * motion, edges, baseline=1, fill=True, color="tab:orange")
    if (silent := np.isnan(ratio)).any():
        states.stairs(1.9 * silent, edges, fill=True, facecolor="0.85", hatch="//", linewidth=0, label="no signal")
    figure.legend(loc="outside upper right")
    states.set(xlabel="seconds", ylim=(0, 1.9), yticks=[0.4, 1.4], yticklabels=["occupied", "motion"])
    figure.suptitle(title, parse_math=False)
    figure.savefig(file := io.BytesIO(), format=kind, dpi=110)
    return file.getvalue()
