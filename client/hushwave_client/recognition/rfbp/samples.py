"""The paper's signal samples: each window as a picture of planes by time stamps by channels."""

import numpy as np
from numpy.typing import NDArray

from hushwave_client.capture.recording import Packets, Recording, TagReads
from hushwave_client.recognition.recipe import Windows
from hushwave_client.recognition.wipin import Numbers, cut, low_pass

WIFI_STAMPS = 10
RFID_STAMPS = 30
CUTOFF = 0.1
UNHEARD_DBM = -90.0


def signal_samples(recording: Recording) -> Windows:
    spans = cut(recording.time)
    if isinstance(recording, Packets):
        return np.array([_amplitudes(recording, span) for span in spans], np.float32)
    return np.array([_strength_and_phase(recording, span) for span in spans], np.float32)


def _amplitudes(packets: Packets, span: slice) -> Numbers:
    """1 by 10 by every tone of every antenna."""
    time = packets.time[span]
    smooth = low_pass(np.abs(packets.csi[span]).reshape(len(time), -1), CUTOFF)
    return smooth[None, _latest(time, _stamps(time, WIFI_STAMPS))]


def _strength_and_phase(reads: TagReads, span: slice) -> Numbers:
    """2 by 30 by tags. A tag keeps its last values until it is read again."""
    time, tag = reads.time[span], reads.tag[span]
    values = np.stack([np.nan_to_num(reads.rssi[span], nan=UNHEARD_DBM), np.nan_to_num(reads.phase[span]) % np.pi])
    sample = np.zeros((2, RFID_STAMPS, len(reads.radio.tags)))
    sample[0] = UNHEARD_DBM
    stamps = _stamps(time, RFID_STAMPS)
    for number in np.unique(tag):
        mine = np.flatnonzero(tag == number)
        sample[:, :, number] = values[:, mine[_latest(time[mine], stamps)]]
    return sample


def _stamps(time: NDArray[np.float64], count: int) -> NDArray[np.float64]:
    """The middles of equal stretches, each a microsecond late so that rounding in a clock cannot break a tie."""
    return np.asarray(time[0] + (np.arange(count) + 0.5) / count * (time[-1] - time[0]) + 1e-6)


def _latest(time: NDArray[np.float64], stamps: NDArray[np.float64]) -> NDArray[np.intp]:
    """The last entry before each stamp, or else the first."""
    return np.maximum(np.searchsorted(time, stamps) - 1, 0)
