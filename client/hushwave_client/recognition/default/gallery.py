"""A room's residents under the default recipe: from distances to a verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from math import log
from typing import Any, Self

import numpy as np

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.pooling import POOLS, fills
from hushwave_client.recognition.default.release import release
from hushwave_client.recognition.default.shared import Shared
from hushwave_client.recognition.default.thresholds import MARGIN, SURE
from hushwave_client.recognition.recipe import Arrays, Verdict, Windows
from hushwave_common.chance import Chance
from hushwave_common.plan import Vector

SHORTLIST, CONTENTION = 5, log(2.5)
"""At most so many residents get a second look, and only those within this much of the closest."""


@dataclass(frozen=True)
class DefaultGallery:
    names: Sequence[str]
    codes: Windows
    matchers: Sequence[Matcher]
    """By rising pool size."""
    shared: Shared | None

    @property
    def adopted(self) -> bool:
        return self.shared is not None

    def judge(self, windows: Windows) -> Verdict:
        """The score is the logarithm of the factor by which a visit passes its closest test. Above 0 it is named."""
        distances = self._distances(windows)
        reach = np.mean([matcher.reach for matcher in self._filled(windows)], axis=0)
        best, room = self._closest(windows, distances), len(self.names)
        if (score := _score(distances, reach, best)) > 0:
            teaches = score > SURE and self._teaches(windows, distances, best)
            return Verdict("resident", self.names[best], score, teaches)
        empty = len(distances) > room and _score(distances, reach, room) > 0
        return Verdict("nobody" if empty else "unknown", self.names[best], score)

    def features(self, windows: Windows, chance: Chance) -> Vector:
        best, matcher = self._closest(windows, self._distances(windows)), self.matchers[0]
        residual = matcher.whitened(windows).mean(axis=0) - matcher.examples[matcher.span(best)].mean(axis=0)
        return release(self.codes[best], residual, chance)

    def arrays(self) -> Arrays:
        parts: dict[str, Any] = {f"pool{matcher.pool}": matcher for matcher in self.matchers}
        parts |= {"shared": self.shared} if self.shared else {}
        flat = {f"{name}.{key}": np.asarray(kept) for name, part in parts.items() for key, kept in asdict(part).items()}
        return {"names": np.array(self.names), "codes": self.codes, **flat}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        def values(name: str, kind: Any) -> list[Any]:
            found = (arrays[f"{name}.{field.name}"] for field in fields(kind))
            return [value if value.ndim else value.item() for value in found]

        matchers = [Matcher(*values(f"pool{pool}", Matcher)) for pool in POOLS if f"pool{pool}.pool" in arrays]
        shared = Shared(*values("shared", Shared)) if "shared.centre" in arrays else None
        return cls(arrays["names"].tolist(), arrays["codes"], matchers, shared)

    def _filled(self, windows: Windows) -> list[Matcher]:
        return [matcher for matcher in self.matchers if fills(len(windows), matcher.pool)]

    def _distances(self, windows: Windows, *, refreshed: bool = True) -> Windows:
        """To each template, as a mean over the pool sizes that the windows fill."""
        distances = [
            matcher.distances(windows, self.shared, None if refreshed else matcher.refreshed)
            for matcher in self._filled(windows)
        ]
        return np.asarray(np.mean(distances, axis=0))

    def _teaches(self, windows: Windows, distances: Windows, resident: int) -> bool:
        """Measured from the enrolled and confirmed takes alone, so that no refreshed take paves the way for another."""
        if not fills(len(windows), POOLS[1]):
            return False
        if self.matchers[0].refreshed.any():
            distances = self._distances(windows, refreshed=False)
        return _score(distances, np.mean([matcher.core for matcher in self._filled(windows)], axis=0), resident) > 0

    def _closest(self, windows: Windows, distances: Windows) -> int:
        """A second opinion among the residents in contention. Where it differs from the first, nobody is named."""
        order = np.argsort(distances[: len(self.names)], kind="stable")[:SHORTLIST]
        rivals = order[distances[order] < distances[order[0]] + CONTENTION].tolist()
        return int(self._filled(windows)[-1].closest(windows, rivals) if len(rivals) > 1 else order[0])


def _score(distances: Windows, reach: Windows, template: int) -> float:
    """By how much a template is within its reach and ahead of all others."""
    rival = np.delete(distances, template).min(initial=np.inf)
    return float(min(reach[template], rival - MARGIN) - distances[template])
