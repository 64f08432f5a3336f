"""From templates to an encoder and its calibration, with the shared model if that earns its place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.calibration import (
    DRIFT,
    STEADY_WINDOWS,
    Calibration,
    cosine_ceiling,
    thresholds,
)
from hushwave_client.recognition.default.encoder import Encoder, SharedLayers
from hushwave_client.recognition.default.templates import Template
from hushwave_client.recognition.default.trials import Trials

NEGLIGIBLE = 0.01
"""A share of the trials that decides no adoption."""


@dataclass(frozen=True)
class Fit:
    encoder: Encoder
    trials: Trials
    calibration: Calibration
    adopted: bool

    def named_rightly(self) -> NDArray[np.bool_]:
        """For each trial."""
        known = np.isfinite(self.trials.genuine)
        named = np.zeros(len(known), np.bool_)
        named[known] = self.calibration.named(self.trials.apart[known])[self.trials.own[known]]
        return named

    def false_names(self, share: float) -> NDArray[np.bool_]:
        """For each trial, whether it passes for a housemate at the threshold that accepts this share of residents."""
        threshold = np.quantile(self.trials.genuine, share, method="lower")
        return np.asarray(((self.trials.beside <= threshold) & ~self.trials.own).any(axis=1))


def fit(templates: Sequence[Template], step: float, ceiling: float, shared: SharedLayers | None) -> Fit:
    """`step` is the seconds from one window to the next."""
    lengths = np.array([template.length for template in templates], np.float64)
    floor = np.log(DRIFT / np.sqrt(lengths.clip(max=STEADY_WINDOWS)))
    windows = [template.windows for template in templates]

    trials = Trials.of(templates, None)
    calibration = Calibration.fit(trials, thresholds(trials, step * lengths, floor, ceiling))
    alone = Fit(Encoder.fit(windows, None), trials, calibration, adopted=False)
    if shared is None or not np.isfinite(trials.usual()):
        return alone

    encoder, trials = Encoder.fit(windows, shared), Trials.of(templates, shared)
    scale = trials.usual() - alone.trials.usual()  # floor and ceiling were measured without shared layers
    by_angle = cosine_ceiling(trials, float(encoder.radius)) if shared.precise else None
    limits = thresholds(trials, step * lengths, floor + scale, ceiling + scale if by_angle is None else by_angle)
    together = Fit(encoder, trials, Calibration.fit(trials, limits), adopted=True)
    return together if _no_worse(alone, together) else alone


def _no_worse(before: Fit, after: Fit) -> bool:
    """On residents and on others. Others are counted where both accept as many residents, for a fair comparison."""
    named, group = before.named_rightly(), before.trials.group
    share = max(0.5, float(named.mean()))
    misses, false_names = (~named, ~after.named_rightly()), (before.false_names(share), after.false_names(share))
    return _no_more(*misses, group) and _no_more(*false_names, group)


def _no_more(before: NDArray[np.bool_], after: NDArray[np.bool_], group: NDArray[np.intp]) -> bool:
    """Whether errors are made no more often than mended, to within chance over the groups."""
    gained = np.bincount(np.unique(group, return_inverse=True)[1], after.astype(int) - before)
    return bool(gained.sum() <= max(2 * float(np.linalg.norm(gained)), NEGLIGIBLE * len(before)))
