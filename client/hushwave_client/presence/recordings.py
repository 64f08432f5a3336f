"""Presence in a recording, which is cut into slices as live signal is."""

from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

import numpy as np

from hushwave_client.capture.recording import Recording
from hushwave_client.capture.slices import between, joined
from hushwave_client.presence.detector import SLICE_SECONDS, Detector, Reading


def slices(pieces: Iterable[Recording]) -> Iterator[Recording]:
    """A long file comes in pieces, each from time 0. The last slice may be cut short."""
    rest = None
    for piece in pieces:
        if not len(piece.time):
            continue
        if rest:
            piece = joined([rest, piece], [0.0, float(rest.time[-1] + piece.time[-1] / len(piece.time))])
        edges = SLICE_SECONDS * np.arange(piece.time[-1] // SLICE_SECONDS + 1)
        for start, stop in pairwise(edges.tolist()):
            yield between(piece, start, stop)
        rest = between(piece, edges[-1], np.inf)
    if rest:
        yield rest


def readings(pieces: Iterable[Recording]) -> Iterator[Reading]:
    """One for each slice."""
    return map(Detector().hear, slices(pieces))


def by_second(pieces: Iterable[Recording]) -> Iterator[Reading]:
    """As things stand at the end of each whole second."""
    each = round(1 / SLICE_SECONDS)
    return islice(readings(pieces), each - 1, None, each)
