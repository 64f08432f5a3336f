"""Means of consecutive windows, which are steadier than single ones."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.recipe import Windows

POOLS = (1, 4, 16)
"""Windows to a pool. A glimpse is compared with glimpses and a long look with long looks too."""
MOST_RUNS = 32
"""Of the largest pool, by which one verdict is judged."""


def fills(windows: float, pool: int) -> bool:
    return windows >= 0.7 * pool


def pooled(windows: Windows, pool: int) -> Windows:
    """In runs of about `pool`. Too few windows make one run."""
    if pool == 1:
        return windows
    count = max(1, round(len(windows) / pool))
    edges = np.arange(count + 1) * len(windows) // count
    return np.asarray(np.add.reduceat(windows, edges[:-1]) / (edges[1:] - edges[:-1])[:, None], np.float32)


def thinned(rows: NDArray[Any], most: int) -> NDArray[Any]:
    """An even choice, in order."""
    return rows if len(rows) <= most else rows[np.arange(most) * len(rows) // most]


def excerpts(windows: Windows) -> Windows:
    """Of a very long recording, runs of consecutive windows from evenly spread places."""
    run = POOLS[-1]
    if len(windows) <= MOST_RUNS * run:
        return windows
    firsts = np.linspace(0, len(windows) - run, MOST_RUNS, dtype=np.intp)
    return np.concatenate([windows[first : first + run] for first in firsts])
