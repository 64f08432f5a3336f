"""How much of who, and how much of what, observers with labelled examples can read from released features."""

from collections.abc import Sequence
from dataclasses import astuple, dataclass

import numpy as np

from hushwave_client.recognition.recipe import Gallery
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Manifest
from hushwave_lab.findings import Finding
from hushwave_lab.leakage.observers import (
    OBSERVERS,
    Examples,
    Numbers,
    Unlabelled,
    activity_chance,
    activity_guesses,
    identity_accuracy,
    labelled,
    mean_accuracy,
    most_exposed,
)
from hushwave_lab.leakage.releases import embeddings, released_features
from hushwave_lab.sets.recordings import Recordings

INPUT, EMBEDDINGS, RELEASED = "input features", "encoder output", "released features"
RFBP = "RFBP-Net's output"
PANEL = ("nearest neighbours", "support vector machine", "linear discriminant", "forest", "neural network")
AVERAGED = 5
AVERAGES_EACH = 10
MAX_COLUMNS = 512
FEW_TESTS = 500
"""With fewer, the best of many observers can lie far above chance, so they are also given pure noise."""


@dataclass(frozen=True)
class Exposure:
    what: str
    identity: float
    """A linear discriminant's accuracy on the person."""
    activity: float | None = None
    """The best observer's accuracy on the activity. None, as are the rest, where nobody has two labelled activities."""
    chance: float | None = None
    observer: str | None = None
    worst_activity: float | None = None
    """The F1 score of the one activity that an observer of the enroll rows tells best."""
    most_exposed: str | None = None
    """That activity."""


def exposures(recordings: Recordings, released: Numbers) -> list[Exposure]:
    """Of the input features, which stay at home, and of the releases. Empty if no test row has an enrolled person."""
    entries, described = recordings.manifest.entries, recordings.describe_all()
    if len(released) != len(entries):
        raise HushwaveError(f"There are {len(released)} rows of features. Give the manifest's {len(entries)}.")
    means = [_narrowed(windows.mean(axis=0)) if len(windows) else None for windows in described]
    vectors = _usable(recordings, released)
    sources = [(INPUT, means), (RELEASED, vectors)]
    if len(recordings.manifest.test) < FEW_TESTS:
        random = np.random.default_rng(0)
        sources.insert(1, ("pure noise", [None if v is None else random.normal(size=v.shape) for v in vectors]))
    return _observed(recordings, sources)


def encoder_exposure(recordings: Recordings, gallery: Gallery, seed: int) -> list[Exposure]:
    """Of the encoder's own output. Empty if the gallery does not give it."""
    found = embeddings(recordings, gallery, seed=seed)
    return [] if found is None else _observed(recordings, [(EMBEDDINGS, _usable(recordings, found))])


def rfbp_exposure(recordings: Recordings, epochs: int, seed: int) -> list[Exposure]:
    """Of RFBP-Net's output, trained on the same enroll rows. That recipe releases its output as it is."""
    from hushwave_client.recognition.rfbp.recipe import RfbpNet  # loads torch

    papers = recordings.through(RfbpNet(epochs=epochs))
    try:
        released = released_features(papers, seed=seed)
    except HushwaveError:  # it can use no recording of someone, and `recordings.unusable` says why
        return []
    return _observed(papers, [(RFBP, _usable(papers, released))])


def leakage_finding(found: Sequence[Exposure], manifest: Manifest) -> Finding:
    title = "What a provider can read"
    if not found:
        return Finding(title, note="Cannot score the features: no usable test row has an enrolled person.")
    columns = ("from", "identity", "activity", "chance", "best observer of activity", "worst activity (F1)", "which")
    note = "Only released features leave the home: the rest are controls. The best of many guesses lies above chance."
    enrolled = {(entry.person, entry.session) for entry in manifest.enroll if entry.session}
    if same := sum((entry.person, entry.session) in enrolled for entry in manifest.test):
        note += (
            f" This table uses the manifest's own split, where {same} of the {len(manifest.test)} test rows share a "
            "sitting with their person's enroll rows, so its identity may be that of a sitting."
        )
    return Finding(title, columns, list(map(astuple, found)), note)


def _usable(recordings: Recordings, table: Numbers) -> list[Numbers | None]:
    return [row if len(windows) else None for row, windows in zip(table, recordings.describe_all(), strict=True)]


def _observed(recordings: Recordings, sources: Sequence[tuple[str, Sequence[Numbers | None]]]) -> list[Exposure]:
    try:
        return [
            _exposure(what, *labelled(recordings.manifest.entries, values), thorough=what != INPUT)
            for what, values in recordings.track(sources, "Observing")
        ]
    except Unlabelled:
        return []


def _exposure(what: str, known: Examples, later: Examples, *, thorough: bool) -> Exposure:
    """The control need only show that there is something to hide, so it gets the first trial alone."""
    identity = identity_accuracy(OBSERVERS["linear discriminant"], known, later)
    if (chance := activity_chance(known, later)) is None:
        return Exposure(what, identity)
    trials = {"": (known, later)}
    if thorough:
        trials[", taught on test rows"] = later[::2], later[1::2]
        trials[f", on means of {AVERAGED}"] = _averaged(known), _averaged(later)
    guesses = {
        name + manner: activity_guesses(OBSERVERS[name], *trial) for manner, trial in trials.items() for name in PANEL
    }
    activity, observer = max((mean_accuracy(people), name) for name, people in guesses.items() if people)
    return Exposure(what, identity, activity, chance, observer, *max(most_exposed(guesses[name]) for name in PANEL))


def _averaged(single: Examples) -> Examples:
    """A provider who sees one activity on several visits can average the noise away."""
    random, values, labels = np.random.default_rng(0), [], []
    for person, activity in sorted(set(zip(single.person, single.activity, strict=True))):
        alike = np.flatnonzero((single.person == person) & (single.activity == activity))
        values += [single.values[random.permutation(alike)[:AVERAGED]].mean(axis=0) for _ in range(AVERAGES_EACH)]
        labels += [(person, activity)] * AVERAGES_EACH
    return Examples(np.array(values), *np.array(labels).T)


def _narrowed(features: Numbers) -> Numbers:
    """Means of neighbouring values, where there are more than the observers can weigh quickly."""
    edges = np.linspace(0, features.size, min(features.size, MAX_COLUMNS) + 1).astype(np.intp)
    return np.asarray(np.add.reduceat(features.ravel(), edges[:-1]) / np.diff(edges))
