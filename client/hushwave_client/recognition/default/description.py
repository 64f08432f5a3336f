"""From clean signal to one description for each window."""

import numpy as np

from hushwave_client.capture.recording import Packets, Recording
from hushwave_client.recognition.recipe import Windows

WIFI_SECONDS = 0.75
RFID_SECONDS = 2.0


def describe(recording: Recording) -> Windows:
    time = recording.time
    if len(time) < 4:
        return np.empty((0, 0), np.float32)
    seconds = WIFI_SECONDS if isinstance(recording, Packets) else RFID_SECONDS
    count = max(1, round(2 * (time[-1] - time[0]) / seconds) - 1)
    starts = np.linspace(time[0], max(time[0], time[-1] - seconds), count)
    spans = zip(np.searchsorted(time, starts), np.searchsorted(time, starts + seconds, "right"), strict=True)
    rows = []
    for start, stop in spans:
        if stop - start < 4:
            continue
        if isinstance(recording, Packets):
            level = np.abs(recording.csi[start:stop])
            level = np.log(level / (level.mean(-1, keepdims=True) + 1e-12) + 0.05)
            rows.append(np.concatenate([level.mean(0).ravel(), level.std(0).ravel()]))
        else:
            tag, tags = recording.tag[start:stop], len(recording.radio.tags)
            reads = np.bincount(tag, minlength=tags)
            turn = 2 * recording.phase[start:stop]
            values = [(recording.rssi[start:stop] + 60) / 10, np.cos(turn), np.sin(turn)]
            rows.append(np.concatenate([np.bincount(tag, np.nan_to_num(v), tags) / reads.clip(1) for v in values]))
    return np.array(rows, np.float32)
