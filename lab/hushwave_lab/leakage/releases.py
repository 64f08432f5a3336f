"""What one home of everyone makes of each recording of a set: its encoder's output, and what a provider receives."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushwave_client.privacy.release import release
from hushwave_client.recognition.recipe import Gallery, Windows
from hushwave_common.chance import Chance
from hushwave_common.manifest import Manifest
from hushwave_common.plan import Vector
from hushwave_lab.recipes.seeding import repeatable, seeded
from hushwave_lab.sets.recordings import Recordings

Table = NDArray[np.float32]
"""One row for each row of the manifest. Zeros where there is no usable signal."""


def gallery_of_everyone(recordings: Recordings, seed: int) -> Gallery:
    with repeatable(recordings.recipe, secret := seeded(seed, "home", "", "")):
        return recordings.recipe.enroll(recordings.enrollment(recordings.manifest.people, secret), None)


def released_features(recordings: Recordings, gallery: Gallery | None = None, *, seed: int = 0) -> Table:
    """A recording's noise comes from the seed and its own signal.

    So no name, order, other row or rounding in the recipe changes it.
    """
    gallery, provider = gallery or gallery_of_everyone(recordings, seed), seeded(seed, "provider")

    def released(windows: Windows, fingerprint: str) -> Vector:
        return release(gallery, windows, provider, Chance(seeded(seed, "release", fingerprint)))

    return _for_each_row(recordings, released, seed, "Releasing features")


def embeddings(recordings: Recordings, gallery: Gallery | None = None, *, seed: int = 0) -> Table | None:
    """The encoder's own output, before anything hides the activity. None if the gallery has no `embed`."""
    if not (embed := getattr(gallery or gallery_of_everyone(recordings, seed), "embed", None)):
        return None
    return _for_each_row(recordings, lambda windows, _: embed(windows), seed, "Encoding")


def write_features(path: Path | str, manifest: Manifest, features: Table) -> None:
    with Path(path).open("wb") as file:
        np.savez(file, path=[entry.path for entry in manifest.entries], features=features)


def _for_each_row(recordings: Recordings, vector_of: Callable[[Windows, str], Vector], seed: int, label: str) -> Table:
    with repeatable(recordings.recipe, seeded(seed, "rows")):
        rows = list(zip(recordings.manifest.entries, recordings.describe_all(), strict=True))
        vectors = {
            place: vector_of(windows, recordings.fingerprints[entry.path])
            for place, (entry, windows) in enumerate(recordings.track(rows, label))
            if len(windows)
        }
    nothing = np.zeros_like(next(iter(vectors.values())))
    return np.array([vectors.get(place, nothing) for place in range(len(rows))])
