"""Whether a visit differs from a resident in the same way in every posture, as another body would.

A resident misses their own examples now on one side and now on another. A look-alike may lie just as near, but
always on the same side.
"""

import numpy as np

from hushwave_client.recognition.default.pooling import thinned
from hushwave_client.recognition.default.spread import TINY, neighbours, squared_distances
from hushwave_client.recognition.recipe import Windows

USUAL_COSINE = 0.18
"""Between a resident's own misses at two moments of one visit."""
WEIGHT = 1.2
FEWEST_WINDOWS, MOST_WINDOWS = 4, 32
NEUTRAL_PAIRS = 10
"""Pairs of windows that are assumed to say nothing, so that a short look counts for little."""


def lean(points: Windows, examples: Windows, looseness: Windows) -> float:
    """What is taken off the logarithm of the reach of these examples.

    Two windows say nothing if they overlap, or if the person has not moved between them.
    """
    points, count = thinned(points, MOST_WINDOWS), neighbours(len(examples))
    near = np.argpartition(squared_distances(points, examples) / looseness, count - 1, axis=1)[:, :count]
    misses = points - examples[near].sum(axis=1) / count
    squares = np.vecdot(misses, misses)[:, None] + TINY
    cosines = misses @ misses.T / np.sqrt(squares * squares.T)
    moved = np.minimum(1, squared_distances(points, points) / (squares + squares.T)) ** 2
    pairs = (moved * (cosines - USUAL_COSINE))[np.tri(len(points), k=-2, dtype=np.bool_)]
    return WEIGHT * max(-USUAL_COSINE, float(pairs.sum()) / (len(pairs) + NEUTRAL_PAIRS))
