"""Classifiers that try to read a person or an activity from vectors."""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.ensemble import ExtraTreesClassifier
from sklearn.metrics import f1_score
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from sklearn.preprocessing import MinMaxScaler
from sklearn.svm import SVC
from sklearn.tree import DecisionTreeClassifier

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry

Numbers = NDArray[np.floating[Any]]
Labels = NDArray[np.str_]
Observer = Callable[[Numbers, Labels, Numbers], Labels]
"""From labelled examples and unlabelled ones to a guess for each of the latter."""


BATCH = 200
"""Of scikit-learn's network. Shuffling no more examples than this changes nothing, and takes a third of the time."""


def _scaled(make: Callable[[int], Any]) -> Observer:
    """`make` is told how many examples there are. Inputs are scaled to their range, as in RFBP-Net's equation 9."""

    def observe(known: Numbers, labels: Labels, unknown: Numbers) -> Labels:
        known, unknown = (part.reshape(len(part), -1).astype(np.float64) for part in (known, unknown))
        if len(set(labels)) == 1:
            return np.repeat(labels[:1], len(unknown))
        scale = MinMaxScaler().fit(known)
        copies = 2 if len(set(labels)) == len(labels) else 1  # a discriminant needs more examples than labels
        inputs = scale.transform(known).repeat(copies, axis=0)
        inputs += np.random.default_rng(0).normal(0, 1e-6, inputs.shape)  # and some spread in them
        with warnings.catch_warnings(action="ignore"):  # of slow convergence, which inputs that hide the label cause
            return np.asarray(make(len(known)).fit(inputs, labels.repeat(copies)).predict(scale.transform(unknown)))

    return observe


OBSERVERS = {
    "nearest neighbours": _scaled(lambda count: KNeighborsClassifier(min(count, 5))),
    "naive Bayes": _scaled(lambda _: GaussianNB()),
    "support vector machine": _scaled(lambda _: SVC()),
    "decision tree": _scaled(lambda _: DecisionTreeClassifier(random_state=0)),
    "neural network": _scaled(lambda count: MLPClassifier(random_state=0, shuffle=count > BATCH)),
    "linear discriminant": _scaled(lambda _: LinearDiscriminantAnalysis("lsqr", shrinkage=1e-3)),
    "forest": _scaled(lambda _: ExtraTreesClassifier(50, random_state=0)),
}


@dataclass(frozen=True)
class Examples:
    """One vector or picture for each recording, with its labels."""

    values: Numbers
    person: Labels
    activity: Labels

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: slice | NDArray[np.bool_]) -> Self:
        return type(self)(self.values[chosen], self.person[chosen], self.activity[chosen])


@dataclass(frozen=True)
class Guesses:
    """What one person did in each recording, and what an observer made of it."""

    truth: Labels
    guessed: Labels

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([np.mean(self.guessed[self.truth == kind] == kind) for kind in np.unique(self.truth)]))


class Unlabelled(HushwaveError):
    """A set that cannot be scored."""


def examples(entries: Sequence[Entry], values: Sequence[Numbers | None]) -> tuple[Examples, list[Entry]]:
    """From the rows that have a value and a person, with those rows."""
    rows = [(entry, value) for entry, value in zip(entries, values, strict=True) if entry.person and value is not None]
    person, activity = np.array([(entry.person, entry.activity) for entry, _ in rows], str).reshape(-1, 2).T
    return Examples(np.array([value for _, value in rows]), person, activity), [entry for entry, _ in rows]


def labelled(entries: Sequence[Entry], values: Sequence[Numbers | None]) -> tuple[Examples, Examples]:
    """The enroll rows, and the test rows of the people enrolled."""
    everything, kept = examples(entries, values)
    enroll = np.array([entry.split == "enroll" for entry in kept], np.bool_)
    later = everything[~enroll & np.isin(everything.person, everything.person[enroll])]
    if not len(later):
        raise Unlabelled("No usable test row has an enrolled person. Fill in the person of the manifest's test rows.")
    return everything[enroll], later


def identity_accuracy(observer: Observer, known: Examples, later: Examples) -> float:
    return float(np.mean(observer(known.values, known.person, later.values) == later.person))


def activity_guesses(observer: Observer, known: Examples, later: Examples) -> list[Guesses]:
    """With an observer for each person."""
    return [
        Guesses(probes.activity, observer(own.values, own.activity, probes.values))
        for own, probes in by_person(known, later)
    ]


def mean_accuracy(people: Sequence[Guesses]) -> float | None:
    """A mean over people and their activities."""
    return float(np.mean([person.balanced_accuracy for person in people])) if people else None


def activity_accuracy(observer: Observer, known: Examples, later: Examples) -> float | None:
    return mean_accuracy(activity_guesses(observer, known, later))


def most_exposed(people: Sequence[Guesses]) -> tuple[float, str]:
    """The highest F1 score of a single activity, over everyone's recordings, and that activity."""
    truth, guessed = np.hstack([(person.truth, person.guessed) for person in people])
    activities = np.unique(truth)
    scores = f1_score(truth, guessed, labels=activities, average=None)
    return float(scores.max()), str(activities[scores.argmax()])


def activity_chance(known: Examples, later: Examples) -> float | None:
    shares = [1 / len(set(probes.activity)) for _, probes in by_person(known, later)]
    return float(np.mean(shares)) if shares else None


def by_person(known: Examples, later: Examples) -> list[tuple[Examples, Examples]]:
    """For each person with at least two labelled activities on both sides."""
    found = []
    for person in np.unique(later.person):
        own = known[(known.person == person) & (known.activity != "")]
        probes = later[(later.person == person) & np.isin(later.activity, own.activity)]
        if len(set(probes.activity)) > 1:
            found.append((own, probes))
    return found
