"""From templates to an encoder and its calibration, with the shared model if that earns its place."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.calibration import (
    DRIFT,
    STEADY_WINDOWS,
    Calibration,
    surround_centre,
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

    def calibrated(encoder: Encoder, trials: Trials, shift: float, ceiling: float) -> Calibration:
        limits = thresholds(trials, step * lengths, floor + shift, ceiling + shift, float(encoder.radius))
        return Calibration.fit(trials, limits)

    encoder, trials = Encoder.fit(windows, None), Trials.of(templates, None)
    alone = Fit(encoder, trials, calibrated(encoder, trials, 0, ceiling), adopted=False)
    if shared is None or not np.isfinite(trials.usual()):
        return alone

    encoder, trials = Encoder.fit(windows, shared), Trials.of(templates, shared)
    shift = trials.usual() - alone.trials.usual()  # floor and ceiling are in the units of a home alone
    knows_others = shared.precise and surround_centre(trials, float(encoder.radius))
    calibration = calibrated(encoder, trials, shift, np.inf if knows_others else ceiling)
    together = Fit(encoder, trials, calibration, adopted=True)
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
