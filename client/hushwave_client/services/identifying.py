"""Who is in a recording, if anyone is."""

from pathlib import Path

import numpy as np

from hushwave_client.capture.files import ArrayOptions, read_pieces
from hushwave_client.presence.recordings import readings
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_client.recognition.recipe import Verdict, Windows
from hushwave_client.recognition.verdicts import describe_file
from hushwave_client.storage.rooms import Room

ORDINARY_DRIFT = 0.05
"""Of the default recipe's features from their empty-room record, as a root mean square."""


def identify_file(room: Room, empty: Windows | None, path: Path, options: ArrayOptions) -> Verdict:
    """People enroll standing still, so it takes both a lack of motion and the empty room's channel to be `nobody`."""
    windows = describe_file(room.setup.recipe, path, room.setup.radio, options)
    verdict = room.judge(windows)
    if empty is None or not len(windows):
        return verdict
    drifted = room.setup.recipe_name == DEFAULT and _distance(windows, empty) <= ORDINARY_DRIFT
    if verdict.kind != "nobody" and not drifted:
        return verdict
    if not any(reading.occupied for reading in readings(read_pieces(path, options))):
        return Verdict("nobody")
    return Verdict("unknown") if verdict.kind == "nobody" else verdict


def _distance(windows: Windows, empty: Windows) -> float:
    width = min(windows.shape[1], empty.shape[1])
    return float(np.sqrt(np.mean((windows.mean(0)[:width] - empty.mean(0)[:width]) ** 2)))
