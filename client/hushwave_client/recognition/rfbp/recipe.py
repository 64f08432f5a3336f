"""RFBP-Net's features, matched by WiPIN's matcher."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from torch import nn

from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.recipe import Arrays, Enrollment, Take, Verdict, Windows
from hushwave_client.recognition.rfbp.network import extract, extractor, flatten, load, train
from hushwave_client.recognition.rfbp.pairs import draw_pairs
from hushwave_client.recognition.rfbp.samples import signal_samples
from hushwave_client.recognition.wipin import SECONDS, Matcher, owners
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Plan, Stage, Vector

ROUNDS = 10
LOCAL_EPOCHS = 5


@dataclass(frozen=True)
class RfbpGallery:
    network: nn.Sequential
    shape: tuple[int, ...]
    matcher: Matcher
    adopted: bool

    def judge(self, windows: Windows) -> Verdict:
        return self.matcher.verdict(extract(self.network, windows))

    def features(self, windows: Windows, chance: Chance) -> Vector:
        """The network's output as it is: the paper adds no noise."""
        return np.asarray(extract(self.network, windows).mean(axis=0))

    def arrays(self) -> Arrays:
        own = {"network": flatten(self.network), "shape": np.array(self.shape), "adopted": np.array(self.adopted)}
        return vars(self.matcher) | own


@dataclass(frozen=True)
class RfbpNet:
    """The defaults are the paper's."""

    pairs: int = 1000
    epochs: int = 200
    alpha: float = 0.5
    feature_size: int = 64
    activation: str | None = None

    def window_seconds(self, radio: Radio) -> float:
        return SECONDS

    def describe(self, recording: Recording) -> Windows:
        return signal_samples(recording)

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> RfbpGallery:
        takes = enrollment.takes
        if model is not None:
            shared = self.network(takes[0].windows.shape[1:], model)
            if self._no_worse(shared, enrollment):
                return _gallery(shared, takes, adopted=True)
        return _gallery(self.trained(takes, enrollment.secret), takes)

    def restore(self, arrays: Arrays) -> RfbpGallery:
        shape = tuple(arrays["shape"].tolist())
        network = load(self.network(shape), arrays["network"])
        return RfbpGallery(network, shape, Matcher.restore(arrays), bool(arrays["adopted"]))

    def plan(self, shape: tuple[int, ...]) -> Plan:
        """Federated averaging. Pairs and batch statistics mix recordings, so no budget can be kept for each."""
        return Plan((Stage(ROUNDS, 0, len(flatten(self.network(shape))), "mean"),), private=False)

    def learner(self, enrollment: Enrollment) -> "RfbpLearner":
        return RfbpLearner(replace(self, epochs=LOCAL_EPOCHS), enrollment)

    def network(self, shape: tuple[int, ...], model: Vector | None = None) -> nn.Sequential:
        """A shared model is an offset from the first weights."""
        network = extractor(shape, self.feature_size, self.activation)
        return network if model is None else load(network, flatten(network) + model)

    def trained(self, takes: Sequence[Take], secret: bytes, model: Vector | None = None) -> nn.Sequential:
        samples = np.concatenate([take.windows for take in takes])
        activity = np.repeat([take.activity for take in takes], [len(take.windows) for take in takes])
        random = np.random.default_rng(list(derive(secret, "rfbp pairs")))
        network = self.network(samples.shape[1:], model)
        pairs = draw_pairs(owners(takes), activity, self.pairs, random)
        train(network, samples, pairs, alpha=self.alpha, epochs=self.epochs)
        return network

    def _no_worse(self, shared: nn.Sequential, enrollment: Enrollment) -> bool:
        """Whether the shared network ranks as many later takes right as one trained on the earlier takes does."""
        if not np.isfinite(extract(shared, np.concatenate([take.windows for take in enrollment.takes]))).all():
            return False
        earlier, later = _split(enrollment.takes)

        def right(network: nn.Sequential) -> int:
            gallery = _gallery(network, earlier)
            return sum(gallery.judge(take.windows).best == take.person for take in later)

        by_shared = right(shared)
        return by_shared == len(later) or by_shared >= right(self.trained(earlier, enrollment.secret))


@dataclass(frozen=True)
class RfbpLearner:
    """The identity branch names this home's residents, so it is no part of the model and never leaves."""

    recipe: RfbpNet
    enrollment: Enrollment

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        takes = [self.enrollment.takes[index] for index in chosen]
        before = flatten(self.recipe.network(takes[0].windows.shape[1:], model))
        return flatten(self.recipe.trained(takes, self.enrollment.secret, model)) - before


def _gallery(network: nn.Sequential, takes: Sequence[Take], *, adopted: bool = False) -> RfbpGallery:
    samples = np.concatenate([take.windows for take in takes])
    return RfbpGallery(network, samples.shape[1:], Matcher.fit(extract(network, samples), owners(takes)), adopted)


def _split(takes: Sequence[Take]) -> tuple[list[Take], list[Take]]:
    """The later takes are the last third of each person's takes of each activity."""
    series: dict[tuple[str, str], list[Take]] = defaultdict(list)
    for take in takes:
        series[take.person, take.activity].append(take)
    earlier, later = [], []
    for alike in series.values():
        kept = len(alike) - len(alike) // 3
        earlier += alike[:kept]
        later += alike[kept:]
    return earlier, later
