"""The quick search gives the plain distances, and the lean tells a steady offset from scattered misses."""

from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.default.lean import USUAL_COSINE, WEIGHT, lean
from hushwave_client.recognition.default.search import Search
from hushwave_client.recognition.default.spread import nearest


@given(st.lists(st.tuples(st.integers(1, 20), st.integers(0, 5)), min_size=1, max_size=5), st.integers(1, 9))
def test_the_search_agrees_with_measuring_every_example(sizes, count):
    random, (trusted, refreshed) = np.random.default_rng(0), np.array(sizes).T
    edges = np.cumsum([0, *(trusted + refreshed)])
    examples, points = (random.normal(size=(rows, 12)).astype("f4") for rows in (edges[-1], count))
    looseness = random.uniform(0.5, 2, len(examples)).astype("f4")
    squares = ((points[:, None] - examples) ** 2).sum(axis=2) / looseness
    templates = [(squares[:, first:end], kept) for (first, end), kept in zip(pairwise(edges), trusted, strict=True)]

    search = Search.of(examples, looseness, edges, trusted)

    with_all = [nearest(own, kept) for own, kept in templates]
    with_trusted = [nearest(own[:, :kept], kept) for own, kept in templates]
    assert search.distances(points, refreshed=True) == pytest.approx(np.transpose(with_all), abs=1e-4)
    assert search.distances(points, refreshed=False) == pytest.approx(np.transpose(with_trusted), abs=1e-4)


@pytest.fixture
def postures():
    return np.random.default_rng(0).normal(0, 1, (20, 50)).astype("f4")


def lean_of(points, postures):
    return lean(points.astype("f4"), np.repeat(postures, 3, axis=0), np.ones(3 * len(postures), "f4"))


def test_the_same_offset_in_every_posture_counts_against_a_visit_and_scattered_ones_for_it(postures):
    offsets = np.random.default_rng(1).normal(0, 0.2, postures.shape)

    assert lean_of(postures + offsets[0], postures) > 0.8
    assert -WEIGHT * USUAL_COSINE <= lean_of(postures + offsets, postures) < -0.15


def test_standing_still_counts_neither_way(postures):
    still = postures[0] + 0.2 + np.random.default_rng(1).normal(0, 0.02, postures.shape)

    assert lean_of(still, postures) == pytest.approx(0, abs=0.01)
