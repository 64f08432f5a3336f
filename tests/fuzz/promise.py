"""What reading must do with any bytes at all, and a valid file of each kind to start from."""

import contextlib
import warnings

import numpy as np

from hushwave_client.capture.files import read_pieces
from hushwave_client.capture.formats import saved
from hushwave_client.capture.radio import conform, settle_radio
from hushwave_client.capture.recording import Packets, Radio
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.captures import channel_state
from tests.capture.samples import cells, hdf5, logs, mat, npz, ticks

CSI, TIME = channel_state(4, 3, 30), np.arange(4) / 100
SEEDS = {
    **{name: b"".join(parts) for name, (_, parts) in logs(ticks(4)).items()},
    "itemtest": b"// Timestamp, EPC, TID, Antenna, RSSI, Frequency, Hostname, PhaseAngle, DopplerFrequency\n"
    b"2024-07-30T15:54:41.7823470+03:00;A700;;1;-63;865,7;reader;4,14;\n"
    b"2024-07-30T15:54:41.7923470+03:00;A600;;2;-61,5;866,3;reader;0,5;\n",
    "esp32-table": b"rssi,local_timestamp,mac,data\n" + b'-50,10,02:ab:00:00:00:01,"[%s]"\n' % (b"3,-14," * 12) * 2,
    "wide-table": b"time_ms,rssi,%s\n" % b",".join(b"amp%d" % tone for tone in range(12))
    + b"".join(b"%d,-50,%s\n" % (20 * row, b"1.5,2," * 6) for row in range(4)),
    "bare-table": b"".join(b"CSI;%d;-5%d;%s\n" % (20 * row, row, b"3;-14;4;-12;" * 15) for row in range(4)),
    "json-table": b"".join(b'{"t": 0.%d, "node": 1, "csi": [%s1, 2]}\n' % (row, b"3, -14, " * 6) for row in range(3)),
    "hdf5": hdf5(csi=CSI[:, :1], time=TIME),
    "mat-7.3": hdf5(
        matlab=True, trace=[{"csi": packet[:1], "t": time} for packet, time in zip(CSI[:2], TIME, strict=False)]
    ),
    "mat-cells": mat(
        False, trace=cells(*({"csi": packet[:1], "t": time} for packet, time in zip(CSI, TIME, strict=True)))
    ),
    "npz": npz(csi=CSI, time=TIME),
    "mat": mat(compressed=False, csi=CSI, time=TIME),
    "saved": saved.to_bytes(Packets(Radio("intel", 3, 30), TIME, CSI.astype(np.complex64))),
}


def keeps_its_promise(content, path):
    """A sound recording or a HushwaveError, without so much as a warning."""
    path.write_bytes(content)
    with warnings.catch_warnings(action="error"), contextlib.suppress(HushwaveError):
        for recording in read_pieces(path):
            steps = np.diff(recording.time)
            assert not recording.time[:1].any()
            assert ((steps >= 0) & (steps < 10.001)).all()
            if isinstance(recording, Packets):
                assert recording.csi.shape == (len(recording.time), recording.radio.antennas, recording.radio.tones)
                assert np.isfinite(recording.csi).all()
            else:
                assert np.isfinite(recording.rssi).all()
                assert not np.isinf([recording.phase, recording.doppler]).any()
            conform(recording, settle_radio([recording]))
