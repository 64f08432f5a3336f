"""The wipin recipe as a user of SciPy and scikit-learn would write it.

The recipe itself takes NumPy shortcuts for the statistics and keeps its machines as bare weights, so it is quicker.
"""

from collections.abc import Sequence

import numpy as np
from scipy import signal, special, stats
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import LinearSVC

from hushwave_client.capture.recording import Packets
from hushwave_client.recognition.recipe import Take
from hushwave_client.recognition.wipin import CUTOFF_HZ, ENTROPY_BINS, TONES, Numbers, mitigate, owners


class PlainWiPin:
    """For three residents or more. The filter is designed once, for a known packet rate."""

    def __init__(self, takes: Sequence[Take], rate: float) -> None:
        self._sections = signal.butter(5, CUTOFF_HZ, fs=rate, output="sos")
        self._machines = make_pipeline(MinMaxScaler((-1, 1)), LinearSVC(dual=False))
        self._machines.fit(np.concatenate([take.windows for take in takes]), owners(takes))

    def closest(self, packets: Packets) -> tuple[str, float]:
        """The resident, and their share of the softmax."""
        shares = special.softmax(self._machines.decision_function([self.describe(packets)])[0])
        return str(self._machines.classes_[shares.argmax()]), float(shares.max())

    def describe(self, packets: Packets) -> Numbers:
        tones = np.linspace(0, packets.radio.tones - 1, TONES).round().astype(np.intp)
        profile = mitigate(signal.sosfiltfilt(self._sections, np.abs(packets.csi[:, 0, tones]), axis=0)).mean(axis=0)
        statistics = [
            profile.mean(),
            profile.std(),
            stats.median_abs_deviation(profile),
            np.abs(profile - profile.mean()).mean(),
            stats.iqr(profile),
            np.sqrt(np.mean(profile**2)),
            stats.skew(profile),
            stats.kurtosis(profile, fisher=False),
            stats.entropy(np.histogram(profile, ENTROPY_BINS)[0]),
        ]
        return np.concatenate([profile, statistics])
