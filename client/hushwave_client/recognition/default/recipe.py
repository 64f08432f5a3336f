"""The default recipe behind the common interface."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.default import description, encoder
from hushwave_client.recognition.recipe import Arrays, Enrollment, Learner, Verdict, Windows
from hushwave_common.chance import Chance
from hushwave_common.plan import Plan, Vector


@dataclass(frozen=True)
class Templates:
    names: NDArray[Any]
    """The empty room goes by the empty name."""
    centres: NDArray[Any]
    shared: NDArray[Any]

    @property
    def adopted(self) -> bool:
        return bool(self.shared)

    def _distances(self, windows: Windows) -> NDArray[Any]:
        half = windows.shape[1] // 2
        distances: NDArray[Any] = np.sqrt(((self.centres - windows.mean(0))[:, :half] ** 2).mean(1))
        return distances

    def judge(self, windows: Windows) -> Verdict:
        distances = self._distances(windows)
        best = int(np.where(self.names == "", np.inf, distances).argmin())
        if distances.min() < 0.08 and distances.min() < distances[best]:
            return Verdict("nobody", str(self.names[best]), -float(distances[best]))
        kind: Any = "resident" if distances[best] < 0.08 else "unknown"
        return Verdict(kind, str(self.names[best]), -float(distances[best]), bool(distances[best] < 0.03))

    def features(self, windows: Windows, chance: Chance) -> Vector:
        centre = self.centres[self._distances(windows).argmin()]
        return np.asarray(np.resize(centre, 32) + 0.01 * chance.normal(32), np.float32)

    def arrays(self) -> Arrays:
        return asdict(self)


class DefaultRecipe:
    def window_seconds(self, radio: Radio) -> float:
        return description.RFID_SECONDS if radio.tags else description.WIFI_SECONDS

    def describe(self, recording: Recording) -> Windows:
        return description.describe(recording)

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> Templates:
        names = sorted({take.person for take in enrollment.takes})
        windows = [np.concatenate([t.windows for t in enrollment.takes if t.person == name]) for name in names]
        if enrollment.empty is not None:
            names, windows = [*names, ""], [*windows, enrollment.empty]
        return Templates(np.array(names), np.array([each.mean(0) for each in windows]), np.array(model is not None))

    def restore(self, arrays: Arrays) -> Templates:
        return Templates(**arrays)

    def plan(self, shape: tuple[int, ...]) -> Plan:
        return encoder.plan(shape[0])

    def learner(self, enrollment: Enrollment) -> Learner:
        from hushwave_client.training.encoder import EncoderLearner  # loads torch

        return EncoderLearner(enrollment)
