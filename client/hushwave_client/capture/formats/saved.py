"""Hushwave's own recordings: an .npz that any NumPy user can open, with a label that says which radio made it."""

import io
import json
from collections.abc import Mapping
from dataclasses import asdict

import numpy as np

from hushwave_client.capture.clock import microseconds
from hushwave_client.capture.formats.array_files import Variable, as_parts, damage_explained
from hushwave_client.capture.raw import Batch, Layout, Raw, RawPackets, RawReads
from hushwave_client.capture.recording import Recording
from hushwave_common.errors import HushwaveError

LABEL = "hushwave"
"""The variable that holds JSON, as bytes: the version and the radio."""
VERSION = 1


def to_bytes(recording: Recording) -> bytes:
    label = json.dumps({"version": VERSION, **asdict(recording.radio)}).encode()
    arrays = {name: value for name, value in vars(recording).items() if isinstance(value, np.ndarray)}
    arrays[LABEL] = np.frombuffer(label, np.uint8)
    np.savez_compressed(file := io.BytesIO(), allow_pickle=False, **arrays)
    return file.getvalue()


def from_variables(variables: Mapping[str, Variable]) -> Raw:
    """Cleaning these records again changes nothing, and checks a file that has been edited."""
    with damage_explained(), np.errstate(all="raise"):
        label = json.loads(variables[LABEL].load().tobytes())
        if label["version"] != VERSION:
            raise HushwaveError(f"It was saved in format {label['version']}, which is newer. Upgrade Hushwave.")
        (count,) = (time := variables["time"].load()).shape
        clock = microseconds(time.astype(np.float64))
        if label["family"] == "rfid":
            tag, rssi, phase, doppler = (
                variables[name].load().reshape(count) for name in ("tag", "rssi", "phase", "doppler")
            )
            channel = variables["channel"].load().reshape(count) if "channel" in variables else np.full(count, np.nan)
            return RawReads.of(clock, np.array(label["tags"], np.str_)[tag], rssi, phase, doppler, channel)
        csi = variables["csi"].load()
        packets, antennas, tones = csi.shape
        if packets != count or (count and not csi.size):
            raise ValueError("its values do not fit its times")
        layout = Layout(str(label["transmitter"]), antennas, tuple(range(tones)), int(label["channel"] or 0))
        batches = [Batch(layout, np.arange(count), as_parts(csi[..., None]))] if count else []
        return RawPackets.of(str(label["family"]), clock, np.nan, batches)
