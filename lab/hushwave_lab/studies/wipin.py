"""WiPIN's studies: number of users, sampling time, later days, and body fat and muscle."""

import re
from collections.abc import Collection, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path

import numpy as np
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import LeaveOneGroupOut, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVR

from hushwave_client.capture.recording import Packets, Recording
from hushwave_client.recognition.recipe import Windows
from hushwave_client.recognition.wipin import Matcher, Numbers, WiPin
from hushwave_lab.findings import Cell, Finding
from hushwave_lab.leakage.observers import Examples, examples, labelled
from hushwave_lab.sets.bodies import BODY_RATES, read_bodies
from hushwave_lab.sets.recordings import Recordings

SAMPLING_SECONDS = (0.02, 0.05, 0.1, 0.2, 0.5, 1.0, 2.0, 5.0)
ORDERLY_SESSION = r"\d{4}\D\d.*|\D*\d+"
"""A date that starts with its year, or one number."""
PAPER_ACCURACY = {2: 1.0, 30: 0.92}
PAPER_BALANCED = {2: 0.87, 29: 0.94}


class Beginnings(WiPin):
    """Describes the first moments of a recording: one window that has a row for each of SAMPLING_SECONDS."""

    def describe(self, recording: Recording) -> Windows:
        whole = super().describe(recording)
        if not len(whole) or not isinstance(recording, Packets):
            return whole
        second_packet = np.searchsorted(recording.time, recording.time[0], "right")
        stops = np.searchsorted(recording.time, SAMPLING_SECONDS).clip(second_packet + 1)
        starts = [replace(recording, time=recording.time[:stop], csi=recording.csi[:stop]) for stop in stops]
        return np.array([[WiPin.describe(self, start)[0] for start in starts]])


class WiPinStudies:
    """As in the paper, a recording is one instance."""

    def __init__(self, recordings: Recordings, *, repeats: int, seed: int, bodies: Path | None) -> None:
        self.recordings, self.repeats, self.seed = recordings.through(WiPin()), repeats, seed
        self.bodies = bodies or recordings.manifest.folder / "bodies.csv"

    @cached_property
    def _means(self) -> list[Numbers | None]:
        return [windows.mean(axis=0) if len(windows) else None for windows in self.recordings.describe_all()]

    def users(self) -> Finding:
        known, later = labelled(self.recordings.manifest.entries, self._means)
        people, random, rows = np.unique(later.person), np.random.default_rng(self.seed), []
        for count in self.recordings.track(range(2, len(people) + 1), "Choosing users"):
            groups = sorted({tuple(sorted(random.choice(people, count, replace=False))) for _ in range(self.repeats)})
            accuracy, balanced = np.array([_with_users(group, known, later) for group in groups]).T
            low, high = np.percentile(accuracy, [25, 75])
            balance = float(balanced.mean()) if count < len(people) else None
            spread = f"{low:.3f} to {high:.3f}"
            rows.append((count, accuracy.mean(), spread, PAPER_ACCURACY.get(count), balance, PAPER_BALANCED.get(count)))
        columns = (
            "users",
            "accuracy",
            "quartiles",
            "paper's accuracy",
            "balanced accuracy",
            "paper's balanced accuracy",
        )
        note = f"Means over {self.repeats} random choices of users. Everyone else attacks, for the balanced accuracy."
        note = note if rows else "Not repeated: it takes at least two people."
        return Finding("WiPIN: number of users", columns, rows, note, (columns[1], *columns[3:]))

    def sampling_time(self) -> Finding:
        described = self.recordings.through(Beginnings()).describe_all()
        known, later = labelled(
            self.recordings.manifest.entries, [each[0] if len(each) else None for each in described]
        )
        rows = []
        for place, seconds in enumerate(SAMPLING_SECONDS):
            if not place or not np.array_equal(known.values[:, place], known.values[:, place - 1]):
                shortened = (replace(part, values=part.values[:, place]) for part in (known, later))
                rows.append((f"{seconds:g}", _accuracy(*shortened), 0.92 if seconds >= 0.2 else None))
        note = "From the start of each recording, and at least two packets. A time that adds no packet is left out."
        columns = ("seconds", "accuracy", "paper's accuracy")
        return Finding("WiPIN: sampling time", columns, rows, note, columns[1:])

    def later_days(self) -> Finding:
        title, entries = "WiPIN: later days", self.recordings.manifest.entries
        if (sessions := _in_order({entry.session for entry in entries if entry.session})) is None:
            return Finding(title, note="Not repeated: the sessions' order is unclear. Write 2024-11-30 or day 3.")
        means = [mean if entry.session else None for entry, mean in zip(entries, self._means, strict=True)]
        everything, kept = examples(entries, means)
        day = np.array([sessions.index(entry.session) for entry in kept])
        first_day = {person: day[everything.person == person].min() for person in set(everything.person)}
        first = day == np.array([first_day[person] for person in everything.person])
        rows = []
        for today in np.unique(day[~first]):
            probes = everything[~first & (day == today)]
            once, updated = (_accuracy(everything[part], probes) for part in (first, first | (day < today)))
            rows.append((sessions[today], len(set(probes.person)), len(probes), once, updated))
        if not rows:
            return Finding(title, note="Not repeated: nobody in this set was recorded in two sessions.")
        once, updated = np.average([row[3:] for row in rows], axis=0, weights=[row[2] for row in rows])
        note = (
            f"Enrolled on each person's first session. Over all recordings: {once:.2f}, and {updated:.2f} with "
            "updating. The paper: 0.90 after ten days, and higher with updating."
        )
        columns = ("session", "people", "recordings", "without updating", "with updating")
        return Finding(title, columns, rows, note, columns[3:])

    def body(self) -> Finding:
        title = "WiPIN: body fat and muscle"
        if not self.bodies.exists():
            return Finding(title, note=f"Not repeated: give --bodies a CSV of person, {' and '.join(BODY_RATES)}.")
        bodies = read_bodies(self.bodies, self.recordings.manifest)
        both = labelled(self.recordings.manifest.entries, self._means)
        known, later = (part[np.isin(part.person, list(bodies))] for part in both)
        if len(set(later.person)) < 3:
            return Finding(title, note=f"Not repeated: {self.bodies} has fewer than three of this set's people.")
        values, person = np.concatenate([known.values, later.values]), np.concatenate([known.person, later.person])
        machine = TransformedTargetRegressor(make_pipeline(MinMaxScaler((-1, 1)), SVR()), transformer=StandardScaler())
        rows: list[Sequence[Cell]] = []
        for name, truth in zip(BODY_RATES, np.array([bodies[each] for each in person]).T, strict=True):
            taught, asked = truth[: len(known)], truth[len(known) :]
            guesses = machine.fit(known.values, taught).predict(later.values)
            rows.append((name, "takes", *_errors(guesses, np.full_like(asked, taught.mean()), asked)))
            guesses = cross_val_predict(machine, values, truth, groups=person, cv=LeaveOneGroupOut())
            means_of_others = {each: truth[person != each].mean() for each in set(person)}
            rows.append(
                (name, "people", *_errors(guesses, np.array([means_of_others[each] for each in person]), truth))
            )
        columns = ("rate", "held out", "correlation", "mean error", "mean error of guessing the mean")
        note = "Support vector regression. The paper shows a close fit, without a figure or how it held data out."
        return Finding(title, columns, rows, note)


def _in_order(sessions: Collection[str]) -> list[str] | None:
    """None unless all are dates that start with their year, or all are one word with a number."""
    words = {re.sub(r"[\W\d_]", "", session).lower() for session in sessions}
    if len(sessions) > 1 and not (len(words) == 1 and all(re.fullmatch(ORDERLY_SESSION, each) for each in sessions)):
        return None
    return sorted(sessions, key=lambda session: (list(map(int, re.findall(r"\d+", session))), session))


def _accuracy(known: Examples, later: Examples) -> float:
    return float(np.mean(Matcher.fit(known.values, known.person).match(later.values)[0] == later.person))


def _with_users(users: Sequence[str], known: Examples, later: Examples) -> tuple[float, float]:
    """Accuracy among the users, and the mean of the shares of users let in and of others kept out."""
    enrolled, legal = known[np.isin(known.person, users)], np.isin(later.person, users)
    matcher = Matcher.fit(enrolled.values, enrolled.person)
    best, confidence = matcher.match(later.values)
    let_in = confidence >= matcher.threshold
    balanced = np.nan if legal.all() else (let_in[legal].mean() + 1 - let_in[~legal].mean()) / 2
    return float(np.mean((best == later.person)[legal])), float(balanced)


def _errors(guesses: Numbers, means: Numbers, truth: Numbers) -> tuple[float | None, float, float]:
    correlation = float(np.corrcoef(guesses, truth)[0, 1]) if guesses.std() and truth.std() else None
    return correlation, float(np.abs(guesses - truth).mean()), float(np.abs(means - truth).mean())
