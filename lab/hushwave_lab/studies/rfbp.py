"""RFBP-Net's studies. Source data validation and feature quality validation are two of its four modules."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import torch

from hushwave_client.recognition.recipe import Take
from hushwave_client.recognition.rfbp.network import BATCHES, LEARNING_RATE, extract, extractor
from hushwave_client.recognition.rfbp.recipe import RfbpNet
from hushwave_client.recognition.wipin import Numbers
from hushwave_lab.findings import Finding
from hushwave_lab.leakage.observers import (
    OBSERVERS,
    Examples,
    Labels,
    Observer,
    activity_accuracy,
    activity_chance,
    identity_accuracy,
    labelled,
)
from hushwave_lab.recipes.seeding import seeded
from hushwave_lab.sets.recordings import Recordings
from hushwave_lab.studies.rfbp_figures import RFID, WIFI, Both, Reported

SUFFICIENT = 0.8
COLUMNS = ("identity", "paper's identity", "activity", "paper's activity")
SWEEPS: dict[str, tuple[str, list[Any]]] = {
    "pairs": ("training size", list(range(100, 1001, 100))),
    "alpha": ("α", [step / 10 for step in range(11)]),
    "feature_size": ("feature size", [32, 64, 128, 256, 512]),
    "activation": ("activation", [None, "Sigmoid", "Tanh", "ReLU", "Softplus", "LeakyReLU", "ELU", "PReLU"]),
}


class RfbpStudies:
    """As in the paper, a recording is one sample: its first window. The network learns from the enroll rows alone."""

    def __init__(self, recordings: Recordings, *, epochs: int, seed: int) -> None:
        self.recipe, self.secret = RfbpNet(epochs=epochs), seeded(seed, "rfbp")
        self.recordings = recordings.through(self.recipe)
        self._extracted: dict[RfbpNet, tuple[Examples, Examples]] = {}

    @cached_property
    def _samples(self) -> tuple[Examples, Examples]:
        firsts = [windows[0] if len(windows) else None for windows in self.recordings.describe_all()]
        return labelled(self.recordings.manifest.entries, firsts)

    @property
    def _paper(self) -> Reported:
        return RFID if self.recordings.radio(self.recordings.manifest.people).family == "rfid" else WIFI

    def source(self) -> Finding:
        """Is there both an identity to keep and an activity to hide?"""
        observers = {name: OBSERVERS.get(name, self._convolutional) for name in self._paper.source}
        rows = self._table(observers, *self._samples, self._paper.source)
        valid = [name for name, identity, _, activity, _ in rows if min(identity, activity or 0) > SUFFICIENT]
        verdict = f"Valid, by {', '.join(valid)}" if valid else "Not valid"
        note = f"{verdict}: the paper asks that a classifier read both identity and activity above {SUFFICIENT:.0%}."
        return Finding("RFBP-Net: source data validation", ("classifier", *COLUMNS), rows, note)

    def features(self) -> Finding:
        observers = {name: OBSERVERS[name] for name in (*self._paper.features, "linear discriminant")}
        rows = self._table(observers, *self._features(self.recipe), self._paper.features)
        note = f"{self._method} The paper tries no linear discriminant. On WiAR its Table 7 has 0.9950 and 0.0413."
        return Finding("RFBP-Net: feature quality validation", ("classifier", *COLUMNS), rows, note)

    def chosen(self) -> Finding:
        paper, (known, later) = self._paper, self._samples
        recipe = replace(self.recipe, alpha=paper.chosen_alpha, feature_size=paper.chosen_feature_size)
        observers = {name: OBSERVERS[name] for name in ("neural network", "linear discriminant")}
        rows = self._table(observers, *self._features(recipe), {"neural network": paper.chosen})
        guess = ("random guess", 1 / len(set(known.person)), None, activity_chance(known, later), None)
        title = f"RFBP-Net: the paper's choice of α = {recipe.alpha} and {recipe.feature_size} features"
        return Finding(title, ("classifier", *COLUMNS), [*rows, guess], self._method)

    def sweep(self, setting: str) -> Finding:
        (name, values), rows = SWEEPS[setting], []
        network, discriminant = OBSERVERS["neural network"], OBSERVERS["linear discriminant"]
        for value in self.recordings.track(values, f"Sweeping {name}"):
            both = self._features(replace(self.recipe, **{setting: value}))
            ours = (
                identity_accuracy(network, *both),
                *(activity_accuracy(each, *both) for each in (network, discriminant)),
            )
            rows.append((str(value), *ours, self._paper.sweeps.get((setting, value))))
        columns = (name, "identity", "activity", "activity by linear discriminant", "paper's identity and activity")
        return Finding(f"RFBP-Net: {name}", columns, rows, f"{self._method} Read by the neural network.", columns[1:4])

    @property
    def _method(self) -> str:
        return f"Trained for {self.recipe.epochs} epochs (the paper: {RfbpNet.epochs})."

    def _features(self, recipe: RfbpNet) -> tuple[Examples, Examples]:
        if recipe not in self._extracted:
            known = self._samples[0]
            rows = zip(known.person, known.values, known.activity, strict=True)
            network = recipe.trained([Take(who, sample[None], what) for who, sample, what in rows], self.secret)
            known, later = (replace(part, values=extract(network, part.values)) for part in self._samples)
            self._extracted[recipe] = known, later
        return self._extracted[recipe]

    def _table(
        self, observers: Mapping[str, Observer], known: Examples, later: Examples, paper: Mapping[str, Both]
    ) -> list[tuple[str, float, float | None, float | None, float | None]]:
        rows = []
        for name, observer in self.recordings.track(list(observers.items()), "Classifying"):
            identity, activity = identity_accuracy(observer, known, later), activity_accuracy(observer, known, later)
            its_identity, its_activity = paper.get(name, (None, None))
            rows.append((name, identity, its_identity, activity, its_activity))
        return rows

    def _convolutional(self, known: Numbers, labels: Labels, unknown: Numbers) -> Labels:
        """The feature extractor with an output for each label, trained as a plain classifier."""
        kinds, truth = np.unique(labels, return_inverse=True)
        network, random = extractor(known.shape[1:], len(kinds)), np.random.default_rng(list(self.secret))
        optimiser = torch.optim.Adam(network.parameters(), LEARNING_RATE, fused=True)
        for _ in range(self.recipe.epochs if len(kinds) > 1 else 0):
            for batch in np.array_split(random.permutation(len(known)), min(BATCHES, len(known) // 2)):
                loss = torch.nn.functional.cross_entropy(
                    network(torch.tensor(known[batch])), torch.tensor(truth[batch])
                )
                optimiser.zero_grad()
                loss.backward()  # type: ignore[no-untyped-call]
                optimiser.step()
        return np.asarray(kinds[extract(network, unknown).argmax(axis=1)])
