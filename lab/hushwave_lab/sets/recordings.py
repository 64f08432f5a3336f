"""A manifest's recordings as homes see them: through a recipe, on each home's own radio."""

from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Protocol, TypeVar

import numpy as np

from hushwave_client.capture.files import ArrayOptions, radio_of, read_pieces
from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.recipe import Enrollment, Recipe, Take, Windows
from hushwave_client.services.describing import describe_one
from hushwave_common.chance import derive
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Manifest, read_manifest

Step = TypeVar("Step")


class Track(Protocol):
    """Shows how far a loop has come."""

    def __call__(self, steps: Sequence[Step], label: str, /) -> Iterable[Step]: ...


def quietly(steps: Sequence[Step], label: str, /) -> Iterable[Step]:
    return steps


def seeded(seed: int, *purpose: str | bytes) -> bytes:
    """In the lab every key comes from the seed, so that a run can be repeated. In a home none does."""
    return derive(str(seed).encode(), *purpose)


class Recordings:
    """Each file is described once for each radio, however many homes and draws ask for it."""

    def __init__(
        self, manifest: Manifest, recipe: Recipe, *, arrays: ArrayOptions | None = None, track: Track = quietly
    ) -> None:
        self.manifest, self.recipe, self.arrays, self.track = manifest, recipe, arrays, track
        self.unusable: dict[str, str] = {}
        """For each path that gave some home no window, the reason."""
        self.fingerprints: dict[str, str] = {}
        """For each path that has been described, the digest of its signal by which a home would know it."""
        self._described: dict[tuple[str, Radio], Windows] = {}
        self._radios: dict[frozenset[str], Radio] = {}

    def through(self, recipe: Recipe) -> "Recordings":
        """The same files, described by another recipe."""
        other = Recordings(self.manifest, recipe, arrays=self.arrays, track=self.track)
        other.unusable, other._radios = self.unusable, self._radios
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
        if (home := frozenset(residents)) not in self._radios:
            self._radios[home] = self._settle([self.manifest.file(e) for e in self.manifest.enroll if e.person in home])
        return self._radios[home]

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
            described = describe_one(self.recipe, read_pieces(file, self.arrays), radio, str(file), entry.activity)
        except HushwaveError as error:
            self.unusable[entry.path] = str(error)
            return np.empty((0, 0), np.float32)
        self.fingerprints[entry.path] = described.fingerprint
        if not len(described.windows):
            self.unusable[entry.path] = f"{file}: It holds too little signal. Record it again."
        return described.windows

    def _settle(self, files: list[Path]) -> Radio:
        try:
            return radio_of(files, self.arrays)
        except HushwaveError:
            if not (readable := list(filter(self._readable, files))):
                raise
            return radio_of(readable, self.arrays)

    def _readable(self, file: Path) -> bool:
        try:
            next(read_pieces(file, self.arrays))
        except HushwaveError:
            return False
        return True


def open_set(
    manifest: Path | str, recipe: Recipe | str = DEFAULT, *, arrays: ArrayOptions | None = None, track: Track = quietly
) -> Recordings:
    """From a manifest or its folder. No recording is read until it is needed."""
    recipe = find_recipe(recipe) if isinstance(recipe, str) else recipe
    return Recordings(read_manifest(manifest), recipe, arrays=arrays, track=track)
