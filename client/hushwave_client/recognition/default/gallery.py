"""A room's residents under the default recipe: from distances to a verdict."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, fields
from math import inf, log
from typing import Any, Self

import numpy as np

from hushwave_client.recognition.default.matcher import Matcher
from hushwave_client.recognition.default.pooling import POOLS, excerpts, fills
from hushwave_client.recognition.default.release import release
from hushwave_client.recognition.default.shared import Shared
from hushwave_client.recognition.default.thresholds import SURE
from hushwave_client.recognition.recipe import Arrays, Verdict, Windows
from hushwave_common.chance import Chance
from hushwave_common.plan import Vector

SHORTLIST, CONTENTION = 5, log(2.5)
"""At most so many residents get a second look, and only those within this much of the closest."""
NEAR = 0.07
"""A visit that falls no further short of a name is more often the resident's than a stranger's."""


@dataclass(frozen=True)
class DefaultGallery:
    names: Sequence[str]
    codes: Windows
    matchers: Sequence[Matcher]
    """By rising pool size."""
    shared: Shared | None
    margin: float
    """How much closer than the next the closest template must be."""
    tests_lean: bool
    """Only for Wi-Fi. Before a panel of tags, residents too miss their examples on one side for a whole visit."""

    @property
    def adopted(self) -> bool:
        return self.shared is not None

    def judge(self, windows: Windows) -> Verdict:
        """The score is the logarithm of the factor by which a visit passes its closest test. Above 0 it is named."""
        windows = excerpts(windows)
        distances = self._distances(windows)
        best, room = self._closest(windows, distances), len(self.names)
        lean = self.matchers[0].lean(windows, best) if self.tests_lean else 0
        if (score := self._score(distances, best, self._reach(windows, lean))) > 0:
            teaches = score > SURE and self._teaches(windows, distances, best)
            return Verdict("resident", self.names[best], score, teaches)
        empty = len(distances) > room and self._score(distances, room, self._reach(windows, 0)) > 0
        return Verdict("nobody" if empty else "unknown", self.names[best], score, near=score > -NEAR)

    def features(self, windows: Windows, chance: Chance) -> Vector:
        windows = excerpts(windows)
        best, matcher = self._closest(windows, self._distances(windows)), self.matchers[0]
        residual = matcher.whitened(windows).mean(axis=0) - matcher.examples[matcher.span(best)].mean(axis=0)
        return release(self.codes[best], residual, chance)

    def arrays(self) -> Arrays:
        parts: dict[str, Any] = {f"pool{matcher.pool}": matcher for matcher in self.matchers}
        parts |= {"shared": self.shared} if self.shared else {}
        flat = {f"{name}.{key}": np.asarray(kept) for name, part in parts.items() for key, kept in asdict(part).items()}
        rules = {"margin": np.array(self.margin), "tests_lean": np.array(self.tests_lean)}
        return {"names": np.array(self.names), "codes": self.codes, **rules, **flat}

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        def values(name: str, kind: Any) -> list[Any]:
            found = (arrays[f"{name}.{field.name}"] for field in fields(kind))
            return [value if value.ndim else value.item() for value in found]

        matchers = [Matcher(*values(f"pool{pool}", Matcher)) for pool in POOLS if f"pool{pool}.pool" in arrays]
        shared = Shared(*values("shared", Shared)) if "shared.centre" in arrays else None
        margin, tests_lean = float(arrays["margin"]), bool(arrays["tests_lean"])
        return cls(arrays["names"].tolist(), arrays["codes"], matchers, shared, margin, tests_lean)

    def _filled(self, windows: Windows) -> list[Matcher]:
        return [matcher for matcher in self.matchers if fills(len(windows), matcher.pool)]

    def _distances(self, windows: Windows, *, refreshed: bool = True) -> list[float]:
        """To each template, as a mean over the pool sizes that the windows fill."""
        matchers = self._filled(windows)
        return _mean([matcher.distances(windows, self.shared, refreshed=refreshed) for matcher in matchers])

    def _reach(self, windows: Windows, lean: float) -> list[float]:
        return _mean([matcher.reach(lean) for matcher in self._filled(windows)])

    def _score(self, distances: list[float], template: int, reach: list[float]) -> float:
        """By how much a template is within its reach and ahead of all others."""
        rival = min(distances[:template] + distances[template + 1 :], default=inf)
        return min(reach[template], rival - self.margin) - distances[template]

    def _teaches(self, windows: Windows, distances: list[float], resident: int) -> bool:
        """Measured from the enrolled and confirmed takes alone, so that no refreshed take paves the way for another."""
        if not fills(len(windows), POOLS[1]):
            return False
        if self.matchers[0].refreshed.any():
            distances = self._distances(windows, refreshed=False)
        core = _mean([matcher.core for matcher in self._filled(windows)])
        return self._score(distances, resident, core) > 0

    def _closest(self, windows: Windows, distances: list[float]) -> int:
        """A second opinion among the residents in contention. Where it differs from the first, nobody is named."""
        first, *others = sorted(range(len(self.names)), key=distances.__getitem__)[:SHORTLIST]
        rivals = [other for other in others if distances[other] < distances[first] + CONTENTION]
        return self._filled(windows)[-1].closest(windows, [first, *rivals]) if rivals else first


def _mean(by_pool: Sequence[Windows]) -> list[float]:
    return [sum(values) / len(values) for values in zip(*(each.tolist() for each in by_pool), strict=True)]
