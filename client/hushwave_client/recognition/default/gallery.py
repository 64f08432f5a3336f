"""A room's residents under the default recipe: from distances to a verdict."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from math import log
from typing import Any, Self

import numpy as np

from hushwave_client.recognition.default.encoder import Encoder
from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.pooling import POOLS, fills
from hushwave_client.recognition.default.release import release
from hushwave_client.recognition.default.thresholds import MARGIN
from hushwave_client.recognition.recipe import Arrays, Verdict, Windows
from hushwave_common.chance import Chance
from hushwave_common.plan import Vector

SURE = log(1.25)
"""The score that a visit needs, on the enrolled and confirmed takes alone, to refresh a template."""


@dataclass(frozen=True)
class DefaultGallery:
    names: Sequence[str]
    codes: Windows
    matchers: Sequence[Matcher]
    """By rising pool size."""
    encoder: Encoder | None

    @property
    def adopted(self) -> bool:
        return self.encoder is not None

    def judge(self, windows: Windows) -> Verdict:
        """A score is the logarithm of the factor by which a visit passes the closer of two tests. Above 0 it is named."""
        matcher = self._matcher(windows)
        distances = matcher.distances(windows, self.encoder)
        best = int(distances[: len(self.names)].argmin())
        score = _score(distances, matcher.reach, best)
        if score <= 0:
            empty = len(distances) > len(self.names) and _score(distances, matcher.reach, len(self.names)) > 0
            return Verdict("nobody" if empty else "unknown", self.names[best], score)
        teaches = score > SURE and fills(len(windows), POOLS[1])
        if teaches and matcher.refreshed.any():
            teaches = _score(matcher.distances(windows, self.encoder, matcher.refreshed), matcher.reach, best) > SURE
        return Verdict("resident", self.names[best], score, teaches)

    def features(self, windows: Windows, chance: Chance) -> Vector:
        matcher = self._matcher(windows)
        best = int(matcher.distances(windows, self.encoder)[: len(self.names)].argmin())
        usual = matcher.examples[matcher.edges[best] : matcher.edges[best + 1]].mean(axis=0)
        return release(self.codes[best], (windows.mean(axis=0) - matcher.centre) @ matcher.whitening - usual, chance)

    def arrays(self) -> Arrays:
        parts: dict[str, Any] = {f"pool{matcher.pool}": matcher for matcher in self.matchers}
        parts |= {"encoder": self.encoder} if self.encoder else {}
        flat = {f"{name}.{key}": np.asarray(value) for name, part in parts.items() for key, value in vars(part).items()}
        return {"names": np.array(self.names), "codes": self.codes, **flat}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        def values(name: str, kind: Any) -> list[Any]:
            found = (arrays[f"{name}.{field.name}"] for field in fields(kind))
            return [value if value.ndim else value.item() for value in found]

        matchers = [Matcher(*values(f"pool{pool}", Matcher)) for pool in POOLS if f"pool{pool}.pool" in arrays]
        encoder = Encoder(*values("encoder", Encoder)) if "encoder.centre" in arrays else None
        return cls(arrays["names"].tolist(), arrays["codes"], matchers, encoder)

    def _matcher(self, windows: Windows) -> Matcher:
        return [matcher for matcher in self.matchers if fills(len(windows), matcher.pool)][-1]


def _score(distances: Windows, reach: Windows, template: int) -> float:
    """By how much a template is within its reach and ahead of all others."""
    rival = np.delete(distances, template).min(initial=np.inf)
    return float(min(reach[template], rival - MARGIN) - distances[template])
