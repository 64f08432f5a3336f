"""WiPIN as its paper gives it. docs/papers.md lists the readings taken where the paper leaves a choice."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import signal

from hushwave_client.capture.recording import Packets, Radio, Recording
from hushwave_client.recognition.recipe import Arrays, Enrollment, Learner, Take, Verdict, Windows
from hushwave_common.chance import Chance
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

Numbers = NDArray[np.floating[Any]]

SECONDS = 5.0
TONES = 30
FEATURES = TONES + 9
CUTOFF_HZ = 10.0
SUPPRESSION = 1000
ENTROPY_BINS = 10
PERCENTILE = 5


def cut(time: NDArray[np.float64]) -> list[slice]:
    """Equal stretches of at least SECONDS, or the whole of a shorter recording. Each spans some time."""
    if len(time) < 2:
        return []
    count = int(np.clip((time[-1] - time[0]) // SECONDS, 1, len(time)))
    starts = np.searchsorted(time, np.linspace(time[0], time[-1], count, endpoint=False))
    stops = [*starts[1:], len(time)]
    return [slice(a, b) for a, b in zip(starts, stops, strict=True) if b > a and time[b - 1] > time[a]]


def low_pass(series: Numbers, cutoff: float) -> Numbers:
    """A fifth-order Butterworth filter along the first axis. The cutoff is a share of half the packet rate."""
    if cutoff >= 1:
        return series
    sections = signal.butter(5, cutoff, output="sos")
    return np.asarray(signal.sosfiltfilt(sections, series, axis=0, padlen=min(len(series) - 1, round(3 / cutoff))))


def mitigate(amplitudes: Numbers) -> Numbers:
    """Keep the path of least delay in each packet, and suppress all later ones."""
    taps = np.fft.ifft(amplitudes)
    taps[..., 1:] /= SUPPRESSION
    return np.abs(np.fft.fft(taps))


def profile_features(profile: Numbers) -> Numbers:
    """The mean amplitude of each tone, then the paper's nine statistics of that profile in the paper's order."""
    centred, spread = profile - profile.mean(), profile.std()
    low, median, high = np.percentile(profile, [25, 50, 75])
    standard = centred / spread if spread > 1e-12 * abs(profile.mean()) else np.zeros_like(centred)
    shares = np.histogram(standard, ENTROPY_BINS)[0] / len(profile)
    shares = shares[shares > 0]
    statistics = [
        profile.mean(),
        spread,
        np.median(np.abs(profile - median)),
        np.abs(centred).mean(),
        high - low,
        np.sqrt(np.mean(profile**2)),
        np.mean(standard**3),
        np.mean(standard**4),
        -np.sum(shares * np.log(shares)),
    ]
    return np.concatenate([profile, statistics])


def owners(takes: Sequence[Take]) -> NDArray[np.str_]:
    """The person of each window."""
    return np.repeat([take.person for take in takes], [len(take.windows) for take in takes])


@dataclass(frozen=True)
class Matcher:
    """One linear machine for each person, a softmax over them, and a threshold on its largest value."""

    people: NDArray[np.str_]
    centre: Numbers
    reach: Numbers
    weights: Numbers
    bias: Numbers
    threshold: Numbers

    @classmethod
    def fit(cls, features: Numbers, person: NDArray[np.str_]) -> Self:
        from sklearn.svm import LinearSVC

        people = np.unique(person)
        low, high = features.min(axis=0).astype(np.float64), features.max(axis=0).astype(np.float64)
        centre, reach = (high + low) / 2, np.where(high > low, (high - low) / 2, 1)
        weights, bias = np.zeros((len(people), len(centre))), np.zeros(len(people))
        for row, name in enumerate(people if len(people) > 1 else []):
            machine = LinearSVC(dual=False).fit((features - centre) / reach, person == name)
            weights[row], bias[row] = machine.coef_[0], machine.intercept_[0]
        best, confidence = cls(people, centre, reach, weights, bias, np.zeros(())).match(features)
        right = confidence[best == person]
        return cls(
            people, centre, reach, weights, bias, np.asarray(np.percentile(right, PERCENTILE) if len(right) else 1)
        )

    @classmethod
    def restore(cls, arrays: Arrays) -> Self:
        return cls(*(arrays[field.name] for field in fields(cls)))

    def normalise(self, features: Numbers) -> Numbers:
        return (features - self.centre) / self.reach

    def shares(self, features: Numbers) -> Numbers:
        """Rows by people: the softmax."""
        scores = self.normalise(features) @ self.weights.T + self.bias
        odds = np.exp(scores - scores.max(axis=1, keepdims=True))
        return np.asarray(odds / odds.sum(axis=1, keepdims=True))

    def match(self, features: Numbers) -> tuple[NDArray[np.str_], Numbers]:
        """For each row, the closest person and their share of the softmax."""
        shares = self.shares(features)
        return self.people[shares.argmax(axis=1)], shares.max(axis=1)

    def verdict(self, features: Numbers) -> Verdict:
        """On the mean of the rows."""
        (shares,) = self.shares(features.mean(axis=0, keepdims=True)).tolist()
        scores = dict(zip(self.people.tolist(), shares, strict=True))
        best = max(scores, key=scores.__getitem__)
        return Verdict("resident" if scores[best] >= self.threshold else "unknown", best, scores[best], scores=scores)


@dataclass(frozen=True)
class WiPinGallery:
    matcher: Matcher
    adopted: bool = False

    def judge(self, windows: Windows) -> Verdict:
        return self.matcher.verdict(windows)

    def features(self, windows: Windows, chance: Chance) -> Vector:
        """The normalised features as they are: the paper does not try to hide anything."""
        return self.matcher.normalise(windows.mean(axis=0)).astype(np.float32)

    def arrays(self) -> Arrays:
        return vars(self.matcher)


class WiPin:
    def window_seconds(self, radio: Radio) -> float:
        return SECONDS

    def describe(self, recording: Recording) -> Windows:
        if not isinstance(recording, Packets):
            raise HushwaveError("The recipe wipin works on Wi-Fi only, and this is RFID. Choose hushwave or rfbp.")
        tones = np.linspace(0, recording.csi.shape[2] - 1, TONES).round().astype(np.intp)
        described = []
        for span in cut(recording.time):
            time, amplitudes = recording.time[span], np.abs(recording.csi[span, 0][:, tones]).astype(np.float64)
            rate = (len(time) - 1) / (time[-1] - time[0])
            described.append(profile_features(mitigate(low_pass(amplitudes, 2 * CUTOFF_HZ / rate)).mean(axis=0)))
        return np.array(described, np.float32).reshape(-1, FEATURES)

    def enroll(self, enrollment: Enrollment, model: Vector | None) -> WiPinGallery:
        features = np.concatenate([take.windows for take in enrollment.takes])
        return WiPinGallery(Matcher.fit(features, owners(enrollment.takes)))

    def restore(self, arrays: Arrays) -> WiPinGallery:
        return WiPinGallery(Matcher.restore(arrays))

    def plan(self, shape: tuple[int, ...]) -> None:
        return None

    def learner(self, enrollment: Enrollment) -> Learner:
        raise HushwaveError("The recipe wipin has no model to share. Choose hushwave or rfbp to federate.")
