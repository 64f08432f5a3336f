"""Turning recordings into what a room keeps of them, before anything is changed on disk."""

import hashlib
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from hushwave_client.capture.files import ArrayOptions, radio_of, read_pieces
from hushwave_client.capture.radio import settle_radio
from hushwave_client.capture.recording import Packets, Radio, Recording
from hushwave_client.recognition.catalog import find_recipe
from hushwave_client.recognition.fusion import FIRST, Heard
from hushwave_client.recognition.recipe import Recipe, Windows
from hushwave_client.recognition.verdicts import describe_pieces
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import Setup, rooms
from hushwave_common.errors import HushwaveError


@dataclass(frozen=True)
class Described:
    label: str
    """For messages: the file's path, or what was recorded live."""
    fingerprint: str
    """Of the signal alone, so that a renamed or re-saved file is the same recording."""
    windows: Windows
    activity: str
    time: float | None = None
    """When it was recorded, if that was live. A file's clock says nothing."""
    receiver: str = FIRST
    visit: str = ""
    """The id of the pass that it is of, if it is one."""
    seconds: float = 0.0


@dataclass(frozen=True)
class Batch:
    setup: Setup
    recordings: list[Described]
    live: bool
    """Recorded just now, and so certainly never used in training."""
    empty: Heard = field(default_factory=dict)
    """The room between passes."""


def describe_files(
    home: Home, room: str, paths: Sequence[Path], activity: str = "", arrays: ArrayOptions | None = None
) -> Batch:
    kept = rooms(home).get(room)
    radio = kept.setup.radio if kept else radio_of(paths, arrays)
    sources = ((str(path), activity, read_pieces(path, arrays)) for path in paths)
    return _describe(home, room, radio, sources, live=False)


def describe_live(home: Home, room: str, takes: Sequence[tuple[str, Sequence[Recording]]]) -> Batch:
    """Each take is its prompted activity and the pieces of signal that the radio gave meanwhile."""
    kept = rooms(home).get(room)
    radio = kept.setup.radio if kept else settle_radio([piece for _, pieces in takes for piece in pieces])
    return _describe(home, room, radio, (("The recording", *take) for take in takes), live=True)


def _describe(
    home: Home, room: str, radio: Radio, sources: Iterable[tuple[str, str, Iterable[Recording]]], *, live: bool
) -> Batch:
    kept = rooms(home).get(room)
    recipe_name = kept.setup.recipe_name if kept else home.settings().recipe
    recipe, described = find_recipe(recipe_name), []
    for label, activity, pieces in sources:
        described.append(describe_one(recipe, pieces, radio, label, activity))
        if not len(described[-1].windows):
            raise HushwaveError(f"{label} has too little signal to learn from, so nothing was kept. Record for longer.")
    if live:
        described = [replace(each, time=time.time()) for each in described]
    return Batch(Setup(room, radio, recipe_name, described[0].windows.shape[1:]), described, live)


def describe_one(recipe: Recipe, pieces: Iterable[Recording], radio: Radio, label: str, activity: str) -> Described:
    digest = hashlib.sha256()
    windows = describe_pieces(recipe, _digested(pieces, digest), radio, label)
    return Described(label, digest.hexdigest()[:24], windows, activity)


def _digested(pieces: Iterable[Recording], digest: "hashlib._Hash") -> Iterator[Recording]:
    for piece in pieces:
        digest.update((piece.csi if isinstance(piece, Packets) else piece.rssi).tobytes())
        yield piece
