"""A room's residents under the default recipe: from distances to a verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from math import log
from typing import Self

import numpy as np
from numpy.typing import NDArray

from hushwave_client.recognition.default.calibration import Calibration
from hushwave_client.recognition.default.encoder import Encoder, Matrix, unit
from hushwave_client.recognition.default.release import release
from hushwave_client.recognition.default.scoring import Scorer
from hushwave_client.recognition.default.templates import segments
from hushwave_client.recognition.recipe import Arrays, Verdict, Windows
from hushwave_common.chance import Chance
from hushwave_common.plan import Vector

CLOSE = 0.15
"""Distances that differ by less are a near miss."""
TEACHING_SCORE, GLIMPSE = 0.4, 2
"""To refresh a template, a visit must score more than this, from more than so many windows."""


@dataclass(frozen=True)
class DefaultGallery:
    names: Sequence[str]
    codes: Windows
    scorer: Scorer
    """Of the residents in order, then of the empty room if it is known."""
    refreshed: NDArray[np.bool_]
    """For each exemplar, whether the gallery labelled it by itself."""
    calibration: Calibration
    empty_threshold: float
    exemplar_windows: float
    """How many windows make a usual exemplar."""
    adopted: bool

    def judge(self, windows: Windows) -> Verdict:
        """A score is the logarithm of the threshold over the distance. A name takes a score above 0."""
        residents, empty = np.split(self.distances(windows), [len(self.names)], axis=1)
        best = int(residents.argmin())
        scores = self.calibration.thresholds[best] - residents[0]
        score = float(scores[best])
        emptier = bool((empty < residents.min() + CLOSE).any())
        nobody = bool((empty < min(residents.min(), self.empty_threshold)).any())
        named = not emptier and bool(self.calibration.named(residents).any())
        glimpse = log(max(1, (self.exemplar_windows + 1) / (len(windows) + 1))) / 2  # the most that noise can add
        return Verdict(
            "resident" if named else "nobody" if nobody else "unknown",
            self.names[best],
            score,
            teaches=named and len(windows) > GLIMPSE and self._trusted_score(windows, best) > TEACHING_SCORE,
            near=not named and not emptier and score > -CLOSE - glimpse,
            probability=float(self.calibration.probabilities(residents)[0, best]),
            scores=dict(zip(self.names, scores.tolist(), strict=True)),
        )

    def distances(self, windows: Windows, without: NDArray[np.bool_] | None = None) -> Matrix:
        return self.scorer.distances(self._pooled(windows), without)

    def embed(self, windows: Windows) -> Vector:
        return np.asarray(unit(self._pooled(windows))[0], np.float32)

    def features(self, windows: Windows, chance: Chance) -> Vector:
        best = self.distances(windows)[0, : len(self.names)].argmin()
        usual = self.scorer.exemplars[slice(*self.scorer.edges[best : best + 2])].mean(axis=0)
        return release(self.codes[best], self.embed(windows) - usual, chance)

    def arrays(self) -> Arrays:
        parts = asdict(self)
        parts |= parts.pop("scorer") | parts.pop("calibration")
        parts |= parts.pop("encoder")
        return {name: np.asarray(part) for name, part in parts.items()}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        encoder = Encoder(*(arrays[field.name] for field in fields(Encoder)))
        return cls(
            arrays["names"].tolist(),
            arrays["codes"],
            Scorer(encoder, arrays["exemplars"], arrays["edges"]),
            arrays["refreshed"],
            Calibration(arrays["thresholds"], float(arrays["steepness"]), float(arrays["fading"])),
            float(arrays["empty_threshold"]),
            float(arrays["exemplar_windows"]),
            bool(arrays["adopted"]),
        )

    def _trusted_score(self, windows: Windows, resident: int) -> float:
        """From the enrolled and confirmed takes alone, so that no refreshed take paves the way for another."""
        distances = self.distances(windows, without=self.refreshed)
        return float(self.calibration.thresholds[resident] - distances[0, resident])

    def _pooled(self, windows: Windows) -> Matrix:
        """The mean of its segments' embeddings, as one row, so that no odd segment outweighs the rest of a visit."""
        return np.asarray(self.scorer.encoder.embed(segments(windows, self.exemplar_windows)).mean(axis=0)[None])
