"""What a provider with a grant for features would receive for each recording of a set."""

from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from hushwave_client.privacy.release import release
from hushwave_common.chance import Chance
from hushwave_common.manifest import Manifest
from hushwave_lab.sets.recordings import Recordings, seeded


def released_features(recordings: Recordings, *, seed: int = 0) -> NDArray[np.float32]:
    """One row for each row of the manifest, from one home of everyone. Zeros where there is no usable signal.

    A recording's noise comes from the seed and its own signal, so that no name, order, other row or rounding in the
    recipe changes it.
    """
    home = recordings.enrollment(recordings.manifest.people, seeded(seed, "home", "", ""))
    rows = list(zip(recordings.manifest.entries, recordings.describe_all(), strict=True))
    gallery, provider = recordings.recipe.enroll(home, None), seeded(seed, "provider")
    released = {
        place: release(gallery, windows, provider, Chance(seeded(seed, "release", recordings.fingerprints[entry.path])))
        for place, (entry, windows) in enumerate(recordings.track(rows, "Releasing features"))
        if len(windows)
    }
    nothing = np.zeros_like(next(iter(released.values())))
    return np.array([released.get(place, nothing) for place in range(len(rows))])


def write_features(path: Path | str, manifest: Manifest, features: NDArray[np.float32]) -> None:
    with Path(path).open("wb") as file:
        np.savez(file, path=[entry.path for entry in manifest.entries], features=features)
