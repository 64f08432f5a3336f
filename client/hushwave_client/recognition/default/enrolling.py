"""From a home's takes to its matchers: examples, metric, thresholds, and whether the shared model earns its place."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.encoder import CODE, Encoder
from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.pooling import POOLS, fills, pooled, thinned
from hushwave_client.recognition.default.spread import looseness, whitening
from hushwave_client.recognition.default.thresholds import named_later, no_worse, reach
from hushwave_client.recognition.default.trial import Trial
from hushwave_client.recognition.recipe import Enrollment, Windows

Examples = tuple[Windows, Windows]
"""A template's trusted examples, and its refreshed ones."""

MOST_ENROLLED, MOST_LEARNED = 512, 128
"""Examples kept of a resident's enrolled takes, and of their confirmed and their refreshed ones."""
FEWEST_EXAMPLES = 6
"""A pool size that leaves the usual resident fewer examples is not used."""


@dataclass(frozen=True)
class Template:
    """The takes of a resident or of the empty room. Refreshed ones are matched, but shape no metric or threshold."""

    enrolled: Sequence[Windows]
    confirmed: Sequence[Windows] = ()
    refreshed: Sequence[Windows] = ()

    @property
    def lengths(self) -> NDArray[np.intp]:
        return np.array([len(take) for take in (*self.enrolled, *self.confirmed)])

    def examples(self, pool: int) -> Examples:
        def kept(takes: Sequence[Windows], most: int) -> Windows:
            return thinned(np.concatenate([self.enrolled[0][:0], *(pooled(take, pool) for take in takes)]), most)

        trusted = np.concatenate([kept(self.enrolled, MOST_ENROLLED), kept(self.confirmed, MOST_LEARNED)])
        return trusted, kept(self.refreshed, MOST_LEARNED)


def resident_templates(enrollment: Enrollment) -> dict[str, Template]:
    """Someone whose enrolled takes are gone stands on the best takes that are left."""
    takes: dict[str, dict[str, list[Windows]]] = defaultdict(lambda: defaultdict(list))
    for take in enrollment.takes:
        takes[take.person][take.origin].append(_occupied(take.windows, enrollment.empty))
    templates = {}
    for name, origins in sorted(takes.items()):
        best = next(origin for origin in ("enrolled", "confirmed", "refreshed") if origin in origins)
        templates[name] = Template(origins.pop(best), origins["confirmed"], origins["refreshed"])
    return templates


def fit(residents: Sequence[Template], empty: Windows | None, encoder: Encoder | None) -> tuple[list[Matcher], bool]:
    """A matcher for each pool size that the takes can fill, and whether they use the encoder."""
    alone, shared, adopted = [], [], False
    windows = float(np.mean([resident.lengths.sum() for resident in residents]))
    templates = [*residents, *([] if empty is None else [Template([empty])])]
    for pool in _pool_sizes(residents):
        examples = [template.examples(pool) for template in templates]
        rows = np.concatenate([part for template in examples for part in template])
        matcher = _arranged(
            pool, rows, [(len(trusted), len(refreshed)) for trusted, refreshed in examples], len(residents)
        )
        trial = Trial.of(matcher, len(residents))
        own = trial.own_distances(matcher, rows - matcher.centre)
        alone.append(replace(matcher, reach=reach(trial, own, windows, rows.shape[1])))
        if encoder and (compared := np.isfinite(own)).any():
            matcher = replace(matcher, encoded=encoder.encode(rows))
            distances = matcher.shared(matcher.encoded[trial.row], trial.hidden)
            matcher = replace(matcher, offset=float(np.median(own[compared] - distances[compared])))
            both = matcher.blend(own, distances)
            shared.append(replace(matcher, reach=reach(trial, both, windows, rows.shape[1])))
            adopted = no_worse(named_later(trial, own, alone[-1].reach), named_later(trial, both, shared[-1].reach))
    return shared if adopted else alone, adopted


def _occupied(take: Windows, empty: Windows | None) -> Windows:
    """Without the moments before someone reached the spot or after they left it."""
    if empty is None:
        return take
    room = empty.mean(axis=0)
    there = np.linalg.norm(take - room, axis=1) > 1.5 * np.median(np.linalg.norm(empty - room, axis=1))
    return take[there] if there.any() else take


def _pool_sizes(residents: Sequence[Template]) -> list[int]:
    lengths = [resident.lengths for resident in residents]
    usual = float(np.median(np.concatenate(lengths)))

    def examples(pool: int) -> float:
        return float(np.median([np.round(takes / pool).clip(1).sum() for takes in lengths]))

    return [POOLS[0], *(pool for pool in POOLS[1:] if fills(usual, pool) and examples(pool) >= FEWEST_EXAMPLES)]


def _arranged(pool: int, rows: Windows, sizes: Sequence[tuple[int, int]], residents: int) -> Matcher:
    """All but the thresholds and the encoder's part. `sizes` counts each template's trusted and refreshed rows."""
    edges = np.cumsum([0, *map(sum, sizes)])
    spans = [slice(first, first + trusted) for first, (trusted, _) in zip(edges, sizes[:residents], strict=False)]
    centre = np.concatenate([rows[span] for span in spans]).mean(axis=0)
    metric = whitening([rows[span] - centre for span in spans])
    points, loose = (rows - centre) @ metric, np.ones(len(rows), np.float32)
    for span, values in zip(spans, looseness([points[span] for span in spans]), strict=True):
        loose[span] = values
    refreshed = np.repeat([False, True] * len(sizes), np.ravel(sizes))
    nothing = np.empty((0, CODE), np.float32)
    return Matcher(pool, centre, metric, points, loose, refreshed, edges, nothing, 0.0, np.empty(0, np.float32))
