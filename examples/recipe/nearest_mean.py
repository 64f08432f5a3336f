"""A whole recipe of your own, for Wi-Fi. From this folder: hushwave evaluate SET --recipe nearest_mean:NearestMean"""

import numpy as np

from hushwave_client.recognition.recipe import Verdict
from hushwave_common.errors import HushwaveError


class NearestMean:
    def window_seconds(self, radio):
        return 2.0

    def describe(self, recording):
        """One window for the recording: the shape of its spectrum, whatever the receiver's gain."""
        if recording.radio.family == "rfid":
            raise HushwaveError("This recipe works on Wi-Fi only. Choose another for RFID.")
        if not len(recording.time):
            return np.empty((0, 0), np.float32)
        level = np.log1p(np.abs(recording.csi)).mean(axis=0)
        return (level - level.mean(axis=1, keepdims=True)).reshape(1, -1).astype(np.float32)

    def enroll(self, enrollment, model):
        """Each person's mean, and a threshold within which most of their own windows lie."""
        people = sorted({take.person for take in enrollment.takes})
        windows = [np.concatenate([t.windows for t in enrollment.takes if t.person == person]) for person in people]
        means = np.array([own.mean(axis=0) for own in windows])
        thresholds = np.array([np.quantile(np.linalg.norm(own - own.mean(axis=0), axis=1), 0.9) for own in windows])
        return Means(np.array(people), means, thresholds)

    def restore(self, arrays):
        return Means(**arrays)

    def plan(self, shape):
        """Nothing to federate, so no learner is needed."""


class Means:
    adopted = False

    def __init__(self, people, means, thresholds):
        self.people, self.means, self.thresholds = people, means, thresholds

    def judge(self, windows):
        best, distance = self.closest(windows)
        return Verdict(
            "resident" if distance <= self.thresholds[best] else "unknown", str(self.people[best]), -distance
        )

    def features(self, windows, chance):
        """The closest person's mean, which says nothing beyond who that is."""
        return self.means[self.closest(windows)[0]]

    def arrays(self):
        return vars(self)

    def closest(self, windows):
        distances = np.linalg.norm(self.means - windows.mean(axis=0), axis=1)
        return distances.argmin(), float(distances.min())
