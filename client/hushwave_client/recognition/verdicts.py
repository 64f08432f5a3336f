"""From a file to a verdict. The home and the lab both go this way."""

from collections.abc import Iterable
from pathlib import Path

import numpy as np

from hushwave_client.capture.files import ArrayOptions, read_pieces
from hushwave_client.capture.radio import WrongRadio, conform
from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.recipe import Gallery, Recipe, Verdict, Windows


def describe_file(recipe: Recipe, path: Path, radio: Radio, options: ArrayOptions | None = None) -> Windows:
    """Only a piece of the file is in memory at a time."""
    return describe_pieces(recipe, read_pieces(path, options), radio, str(path))


def describe_pieces(recipe: Recipe, pieces: Iterable[Recording], radio: Radio, label: str) -> Windows:
    try:
        parts = [recipe.describe(conform(piece, radio)) for piece in pieces]
    except WrongRadio as error:
        raise WrongRadio(f"{label}: {error}") from error
    usable = [part for part in parts if len(part)]
    return np.concatenate(usable) if usable else np.empty((0, 0), np.float32)


def judge(gallery: Gallery, windows: Windows) -> Verdict:
    return gallery.judge(windows) if len(windows) else Verdict("no_signal")
