"""A manifest's recordings as homes see them: through a recipe, on each home's own radio."""

import copy
from collections.abc import Collection, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from hushwave_client.capture.files import ArrayOptions, radio_of, read_pieces
from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_client.recognition.recipe import Enrollment, Recipe, Take, Windows
from hushwave_client.services.describing import describe_one
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Manifest, read_manifest
from hushwave_lab.recipes.loading import load_recipe

Step = TypeVar("Step")


class Track(Protocol):
    """Shows how far a loop has come."""

    def __call__(self, steps: Sequence[Step], label: str, /) -> Iterable[Step]: ...


def quietly(steps: Sequence[Step], label: str, /) -> Iterable[Step]:
    return steps


class Recordings:
    """A file's features are extracted once for each radio, however many homes and draws ask for it."""

    def __init__(
        self, manifest: Manifest, recipe: Recipe, *, arrays: ArrayOptions | None = None, track: Track = quietly
    ) -> None:
        self.manifest, self.recipe, self.arrays, self.track = manifest, recipe, arrays, track
        self.unusable: dict[str, str] = {}
        """For each path that gave some home no window, the reason."""
        self.fingerprints: dict[str, str] = {}
        """For each path that has been described, the digest of its signal by which a home would know it."""
        self._described: dict[tuple[str, Radio], Windows] = {}
        self._radios: dict[tuple[str, ...], Radio] = {}
        self._options = {entry.path: _options_of(entry, arrays or ArrayOptions()) for entry in manifest.entries}

    def through(self, recipe: Recipe) -> "Recordings":
        """The same files, described by another recipe."""
        other = Recordings(self.manifest, recipe, arrays=self.arrays, track=self.track)
        other.unusable, other._radios = self.unusable, self._radios
        return other

    def split_as(self, manifest: Manifest) -> "Recordings":
        """Some of the same rows, split in another way. What is known of the files is shared."""
        other = copy.copy(self)
        other.manifest = manifest
        return other

    def describe(self, entries: Sequence[Entry], radio: Radio) -> list[Windows]:
        """A recording that cannot be used has no windows."""
        if new := [entry for entry in entries if (entry.path, radio) not in self._described]:
            for entry in self.track(new, "Describing recordings"):
                self._described[entry.path, radio] = self._describe(entry, radio)
        return [self._described[entry.path, radio] for entry in entries]

    def describe_all(self) -> list[Windows]:
        """Every row of the manifest, as one home of everyone sees it."""
        return self.describe(self.manifest.entries, self.radio(self.manifest.people))

    def radio(self, residents: Collection[str]) -> Radio:
        """Settled from these people's enroll rows alone."""
        if not residents:
            raise HushwaveError("The manifest has no enroll rows. Mark some recordings of each person as enroll.")
        home = set(residents)
        entries = [entry for entry in self.manifest.enroll if entry.person in home]
        if (paths := tuple(entry.path for entry in entries)) not in self._radios:
            self._radios[paths] = self._settle(entries)
        return self._radios[paths]

    def enrollment(self, residents: Collection[str], secret: bytes) -> Enrollment:
        """From these people's enroll rows alone. As in a home, a repeated recording counts once."""
        entries = [entry for entry in self.manifest.enroll if entry.person in residents]
        radio = self.radio(residents)
        takes: dict[tuple[str, str], Take] = {}
        for entry, windows in zip(entries, self.describe(entries, radio), strict=True):
            if len(windows):
                take = Take(entry.person, windows, entry.activity, session=entry.session)
                takes.setdefault((entry.person, self.fingerprints[entry.path]), take)
        enrolled = {take.person for take in takes.values()}
        if lost := next((entry for entry in entries if entry.person not in enrolled), None):
            raise HushwaveError(f"No enroll recording of {lost.person!r} can be used. {self.unusable[lost.path]}")
        return Enrollment(radio, list(takes.values()), secret)

    def _describe(self, entry: Entry, radio: Radio) -> Windows:
        file = self.manifest.file(entry)
        try:
            described = describe_one(self.recipe, self._pieces(entry), radio, str(file), entry.activity)
        except HushwaveError as error:
            self.unusable[entry.path] = str(error)
            return np.empty((0, 0), np.float32)
        self.fingerprints[entry.path] = described.fingerprint
        if not len(described.windows):
            self.unusable[entry.path] = f"{file}: It holds too little signal. Record it again."
        return described.windows

    def _settle(self, entries: list[Entry]) -> Radio:
        def radio(rows: list[Entry]) -> Radio:
            return radio_of(list(map(self.manifest.file, rows)), [self._options[row.path] for row in rows])

        try:
            return radio(entries)
        except HushwaveError:
            if not (readable := list(filter(self._readable, entries))):
                raise
            return radio(readable)

    def _readable(self, entry: Entry) -> bool:
        try:
            next(self._pieces(entry))
        except HushwaveError:
            return False
        return True

    def _pieces(self, entry: Entry) -> Iterator[Recording]:
        return read_pieces(self.manifest.file(entry), self._options[entry.path])


def _options_of(entry: Entry, general: ArrayOptions) -> ArrayOptions:
    """A row's own options go before the general ones."""
    try:
        if unknown := [name for name, _ in entry.options if name not in general.NAMES]:
            raise HushwaveError(f"There is no option {unknown[0]!r}. Choose from: {', '.join(general.NAMES)}.")
        return general.overridden(dict(entry.options))
    except HushwaveError as error:
        raise HushwaveError(f"The manifest's row for {entry.path}: {error}") from error


def open_set(
    manifest: Path | str,
    recipe: object = DEFAULT,
    *,
    arrays: ArrayOptions | None = None,
    track: Track = quietly,
    seed: int = 0,
) -> Recordings:
    """From a manifest or its folder. No recording is read until it is needed.

    The recipe is a name, a recipe or a torch module. The seed settles the first weights of a module that has none yet.
    """
    return Recordings(read_manifest(manifest), load_recipe(recipe, seed), arrays=arrays, track=track)
