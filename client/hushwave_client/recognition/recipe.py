"""The interface behind which every way of recognising people sits, in the agent and in the lab."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Radio, Recording
from hushwave_common.chance import Chance
from hushwave_common.plan import Plan, Vector

Windows = NDArray[np.float32]
"""The features of each window of a recording, along the first axis. Empty where there is no usable signal."""

Arrays = Mapping[str, NDArray[Any]]


@dataclass(frozen=True)
class Take:
    """One recording of a resident, as a home keeps it: described, with the raw signal gone."""

    person: str
    windows: Windows
    activity: str = ""
    origin: Literal["enrolled", "confirmed", "refreshed"] = "enrolled"
    """From enrollment, from a visit that a resident said was theirs, or from a confident visit."""
    batch: int = 0
    """Which of the resident's enrollments it came with, counted from 1. It plays no part in recognition."""
    time: float | None = None
    """When it was recorded, in seconds since 1970, where the home knows."""
    receiver: str = ""
    """Which of the room's receivers heard it. Empty for the first."""
    version: int = 1
    """Of the recipe's features, when they were made."""
    session: str = ""
    """The sitting that it belongs to, where a manifest names one. Only whether two are equal means anything."""


@dataclass(frozen=True)
class Enrollment:
    """All that a room's gallery is built from."""

    radio: Radio
    takes: Sequence[Take]
    """In the order in which they were added."""
    secret: bytes
    """Known to this home alone. Every random choice derives from it, so that one enrollment gives one gallery."""
    empty: Windows | None = None
    """The room with nobody in it, if that was recorded."""
    ids: Mapping[str, str] = field(default_factory=dict)
    """What stays the same of each person when they are renamed, and differs for a new person of the same name."""

    def id_of(self, person: str) -> str:
        return self.ids.get(person, person)


@dataclass(frozen=True)
class Verdict:
    kind: Literal["resident", "unknown", "nobody", "no_signal"]
    best: str | None = None
    """The closest resident, named or not."""
    score: float | None = None
    """Higher means more surely `best`."""
    teaches: bool = False
    """Whether these windows are sure enough, and close enough to the enrollment, to be kept as a refreshed take."""
    near: bool = False
    """Whether these windows only just missed being named `best`, allowing for how few they are."""
    probability: float | None = None
    """That `best` is right, supposing that the person is a resident. None where a recipe is not calibrated."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """Every resident's score, where a recipe gives them."""

    @property
    def name(self) -> str | None:
        return self.best if self.kind == "resident" else None


class Gallery(Protocol):
    """A room's residents, ready to be matched."""

    @property
    def adopted(self) -> bool:
        """Whether it uses the shared model that it was offered."""

    def judge(self, windows: Windows) -> Verdict:
        """One verdict from all the windows of a recording or a visit. There is at least one."""

    def features(self, windows: Windows, chance: Chance) -> Vector:
        """What a provider may be given for these windows, before it is turned by that provider's secret."""

    def arrays(self) -> Arrays:
        """All that `Recipe.restore` needs: numbers and strings, no objects."""


class Learner(Protocol):
    """A home's shard of the training."""

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        """How the chosen takes would move the stage's part of the model.

        Under a private plan this is a sum with one term for each take, of length at most 1, that depends on no
        other take.
        """


class Recipe(Protocol):
    """A way to describe a window, encode it and match it."""

    def window_seconds(self, radio: Radio) -> float:
        """How much live signal makes one window."""

    def describe(self, recording: Recording) -> Windows:
        """Cut the recording into windows and describe each. One that is shorter than a window may still give one."""

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> Gallery:
        """Build a gallery alone or, where that is no worse on the home's own later takes, on the shared model."""

    def restore(self, arrays: Arrays) -> Gallery: ...

    def plan(self, shape: tuple[int, ...]) -> Plan | None:
        """How homes whose features have this shape train together. None if the recipe has nothing to share."""

    def learner(self, enrollment: Enrollment) -> Learner:
        """Called only where there is a plan."""
