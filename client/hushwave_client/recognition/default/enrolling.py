"""From templates to matchers: metric, thresholds, and whether the shared model earns its place."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.shared import Shared, unit
from hushwave_client.recognition.default.spread import looseness, whitening
from hushwave_client.recognition.default.templates import Examples, Template, pool_sizes
from hushwave_client.recognition.default.thresholds import Amount, calibrated, named_later, no_worse
from hushwave_client.recognition.default.trial import Trial
from hushwave_client.recognition.recipe import Windows

LESSON = 1.27
"""A confirmed example reaches this much further: a few of them must stand for a room that has changed."""


def fit(residents: Sequence[Template], empty: Windows | None, offered: Shared | None) -> tuple[list[Matcher], bool]:
    """A matcher for each pool size that the takes can fill, and whether they use the shared model."""
    alone: list[Matcher] = []
    shared: list[Matcher] = []
    adopted, amount = False, Amount.of(residents)
    templates = [*residents, *([] if empty is None else [Template([empty])])]
    for pool in pool_sizes(residents):
        examples = [template.examples(pool) for template in templates]
        rows = np.concatenate([part for template in examples for part in template])
        matcher = _arranged(pool, rows, examples, len(residents))
        trial = Trial.of(matcher, len(residents))
        own = trial.own_distances(matcher, rows - matcher.centre)
        alone.append(calibrated(matcher, trial, own, amount, alone))
        if offered:
            directions = [offered.encode(template.trusted).mean(axis=0) for template in examples]
            matcher = replace(matcher, directions=unit(np.array(directions)), crowd=matcher.whitened(offered.crowd))
            tried = matcher.examples[trial.row]
            matcher = replace(matcher, from_crowd_usually=float(np.median(matcher.from_crowd(tried))))
            both = own + matcher.doubt(tried, offered.encode(rows[trial.row]))
            shared.append(calibrated(matcher, trial, both, amount, shared))
            # The largest pool comes last and decides: its examples come nearest to separate tries.
            before = named_later(alone[-1], trial, own, amount.margin)
            adopted = no_worse(before, named_later(shared[-1], trial, both, amount.margin))
    return shared if adopted else alone, adopted


def _arranged(pool: int, rows: Windows, examples: Sequence[Examples], residents: int) -> Matcher:
    """All but the thresholds and the shared model's part."""
    trusted = [template.trusted for template in examples[:residents]]
    centre = np.concatenate(trusted).mean(axis=0)
    metric = whitening([own - centre for own in trusted])
    sizes = np.array([[len(part) for part in template] for template in examples])
    edges = np.cumsum([0, *sizes.sum(axis=1)])
    loose = np.repeat(np.array([1, LESSON**2, 1] * len(examples), np.float32), sizes.ravel())
    for first, values in zip(edges, looseness([(own - centre) @ metric for own in trusted]), strict=False):
        loose[first : first + len(values)] *= values
    refreshed = np.repeat([False, False, True] * len(examples), sizes.ravel())
    return Matcher(pool, centre, metric, (rows - centre) @ metric, loose, refreshed, edges)
