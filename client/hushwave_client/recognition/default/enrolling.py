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


@dataclass(frozen=True)
class Fit:
    encoder: Encoder
    trials: Trials
    calibration: Calibration
    adopted: bool

    def named_rightly(self) -> NDArray[np.bool_]:
        known = np.isfinite(self.trials.genuine)
        return self.calibration.named(self.trials.apart[known])[self.trials.own[known]]

    def false_names(self, share: float) -> NDArray[np.bool_]:
        """Of the housemates' visits, at the threshold that would accept this share of the residents' own."""
        return np.asarray(self.trials.impostor <= np.quantile(self.trials.genuine, share, method="lower"))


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
    share = max(0.5, float(after.named_rightly().mean()))
    misses = ~before.named_rightly(), ~after.named_rightly()
    return _no_more(*misses) and _no_more(before.false_names(share), after.false_names(share))


def _no_more(before: NDArray[np.bool_], after: NDArray[np.bool_]) -> bool:
    """Whether errors are made no more often than mended, to within the standard error of that difference."""
    made, mended = int((after & ~before).sum()), int((before & ~after).sum())
    return bool(made - mended <= (made + mended) ** 0.5)
