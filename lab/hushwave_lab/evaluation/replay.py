"""A home that teaches itself: dated recordings replayed in time order through the services that the agent calls."""

import os
import random
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field, replace
from datetime import UTC, date, datetime
from itertools import groupby
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import numpy as np

from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Verdict, Windows
from hushwave_client.recognition.scorecard import Judgement, Scorecard
from hushwave_client.services.arrivals import report_arrival, settle_arrivals
from hushwave_client.services.describing import Batch, Described
from hushwave_client.services.enrolling import enroll
from hushwave_client.services.visits import keep_visit, label_visit, refresh, remove_visit, scorecard
from hushwave_client.storage import recent
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import room_key
from hushwave_client.storage.rooms import DEFAULT_ROOM, Setup, residents, rooms
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Manifest, read_manifest
from hushwave_lab.findings import Cell, Finding
from hushwave_lab.sets.recordings import Recordings, Track, quietly

WAKING_HOURS = 7, 23
"""A day's visits are spread evenly between them."""
STRANGER_VISITS, STRANGER_LABELS = 11, (1, 5)
"""Five labels are the control: by then the household has insisted, and the home should have learned the person."""


@dataclass(frozen=True)
class Plan:
    join: int = 4
    """Recordings that make one visit."""
    mix: bool = False
    """Whether each session's recordings are shuffled first, so that a visit has several movements."""
    labelled: float = 1 / 3
    wrong: float = 0.1
    seed: int = 0


@dataclass(frozen=True)
class Visit:
    person: str
    day: date
    windows: Windows
    time: float = 0.0

    @property
    def id(self) -> str:
        return f"{self.time:.3f}"


@dataclass(frozen=True)
class Replayed:
    unlabelled: list[tuple[Visit, Judgement]]
    labelled: int
    mislabelled: int
    scorecard: Scorecard
    strangers: dict[int, list[int]] = field(default_factory=dict)
    """By how often each was labelled: their further visits, and those with a name before and after the labels."""


def merged(manifests: Sequence[Path], track: Track = quietly) -> Recordings:
    """The enroll rows of all of them, each file once."""
    entries: dict[str, Entry] = {}
    for manifest in map(read_manifest, manifests):
        for entry in manifest.enroll:
            entries.setdefault(path := os.path.realpath(manifest.file(entry)), replace(entry, path=path))
    return Recordings(Manifest(Path(), tuple(entries.values())), find_recipe(DEFAULT), track=track)


def replay(recordings: Recordings, people: Sequence[str], plan: Plan) -> Replayed:
    if missing := [name for name in people if name not in recordings.manifest.people]:
        raise HushwaveError(f"{missing[0]!r} has no enroll rows. Choose from: {', '.join(recordings.manifest.people)}.")
    visits = list(in_time_order([visits_of(recordings, name, people, plan) for name in people]))
    if not 0 < round(plan.labelled * len(visits)) < len(visits):
        raise HushwaveError(
            f"Of {len(visits)} visits, some must get a label and some none. Check --labelled and --join."
        )
    setup = Setup(DEFAULT_ROOM, recordings.radio(people), DEFAULT, visits[0].windows.shape[1:])
    with TemporaryDirectory() as folder, Home(Path(folder, "home")) as home:
        replayed = live_through(home, setup, visits, plan, recordings.track)
        others = [name for name in recordings.manifest.people if name not in people]
        strangers = [visits_of(recordings, name, people, plan, STRANGER_VISITS) for name in others]
        for labels in STRANGER_LABELS:
            tried = [named_after_labels(home, its, labels, visits[-1].time) for its in strangers if len(its) > labels]
            replayed.strangers[labels] = [sum(counts[place] for counts in tried) for place in range(3)]
    return replayed


def shares(judged: Sequence[tuple[Visit, Judgement]]) -> tuple[float, float, float]:
    """Named rightly, named wrongly, and with the right closest resident."""
    return (
        fmean(judgement.name == visit.person for visit, judgement in judged),
        fmean(judgement.name not in (None, visit.person) for visit, judgement in judged),
        fmean(judgement.best == visit.person for visit, judgement in judged),
    )


def findings(replayed: Replayed) -> list[Finding]:
    days = [(str(day), list(its)) for day, its in groupby(replayed.unlabelled, lambda pair: pair[0].day)]
    rows: list[list[Cell]] = [
        [day, ", ".join(sorted({visit.person for visit, _ in its})), len(its), *shares(its)]
        for day, its in (*days, ("all", replayed.unlabelled))
    ]
    (named, _, closest), card = shares(replayed.unlabelled), replayed.scorecard.overall
    return [
        Finding("Visits without a label", ("day", "who came", "visits", "named", "wrong name", "closest right"), rows),
        Finding(
            "The home's own scorecard",
            ("share", "from", "to", "on visits without a label"),
            [("named", *card.interval, named), ("closest right", *card.closest_interval, closest)],
            f"{replayed.labelled} visits had a label, {replayed.mislabelled} of them a wrong one. {card.verdict}",
        ),
        Finding(
            "Strangers who were labelled as the resident closest to them",
            ("labels each", "further visits", "named before", "named after"),
            [(labels, *counts) for labels, counts in replayed.strangers.items()],
        ),
    ]


def day_of(entry: Entry) -> date:
    try:
        return date.fromisoformat(entry.session[:10])
    except ValueError:
        raise HushwaveError(
            f"The session of {entry.path} is {entry.session!r}. A replay needs sessions that begin with their day, "
            "such as 2024-11-24."
        ) from None


def visits_of(recordings: Recordings, person: str, home: Collection[str], plan: Plan, most: int = 0) -> list[Visit]:
    """Each is joined from recordings of one session. Only those of the first day, if `most` limits them."""
    join, chance = plan.join, random.Random(plan.seed)
    entries = sorted((each for each in recordings.manifest.enroll if each.person == person), key=day_of)
    entries = [each for each in entries if day_of(each) == day_of(entries[0])][: most * join] if most else entries
    described = zip(entries, recordings.describe(entries, recordings.radio(home)), strict=True)
    visits = []
    for _, session in groupby((pair for pair in described if len(pair[1])), lambda pair: pair[0].session):
        pairs = list(session)
        rows, parts = zip(*(chance.sample(pairs, len(pairs)) if plan.mix else pairs), strict=True)
        starts = range(0, len(rows) - join + 1, join)
        visits += [Visit(person, day_of(rows[0]), np.concatenate(parts[at : at + join])) for at in starts]
    return visits


def in_time_order(people: Sequence[Sequence[Visit]]) -> Iterator[Visit]:
    """Each person's visits keep their order, and those who share a day take turns."""
    for day in sorted({visit.day for visits in people for visit in visits}):
        todays = [[visit for visit in visits if visit.day == day] for visits in people]
        placed = [(place / len(visits), visit) for visits in todays for place, visit in enumerate(visits)]
        first, last = (datetime(day.year, day.month, day.day, hour, tzinfo=UTC).timestamp() for hour in WAKING_HOURS)
        for place, (_, visit) in enumerate(sorted(placed, key=lambda pair: pair[0])):
            yield replace(visit, time=first + (last - first) * place / len(placed))


def live_through(home: Home, setup: Setup, visits: Sequence[Visit], plan: Plan, track: Track = quietly) -> Replayed:
    """A label comes as a lock's code would. The first that bears a name enrolls that visit, rightly or not."""
    chance, people = random.Random(plan.seed), sorted({visit.person for visit in visits})
    chosen = chance.sample(range(len(visits)), round(plan.labelled * len(visits)))
    labels = {place: visits[place].person for place in chosen}
    for place in (mistakes := chosen[: round(plan.wrong * len(chosen))] if len(people) > 1 else []):
        labels[place] = chance.choice([name for name in people if name != labels[place]])
    unlabelled = []
    for place, visit in enumerate(track(visits, "Replaying visits")):
        if (label := labels.get(place)) and label not in residents(home):
            one = Described("", visit.id, visit.windows, "", visit.time, visit=visit.id)
            enroll(home, label, Batch(setup, [one], live=True))
            continue
        verdict = _come_and_go(home, visit)
        if label:
            report_arrival(home, label, visit.time, "lock")
            settle_arrivals(home, visit.time + 600)
        else:
            unlabelled.append((visit, Judgement(verdict.kind, verdict.best, verdict.score, verdict.probability)))
    return Replayed(unlabelled, len(chosen), len(mistakes), scorecard(home, DEFAULT_ROOM, visits[-1].time))


def named_after_labels(home: Home, visits: Sequence[Visit], labels: int, now: float) -> tuple[int, int, int]:
    """A stranger's first visits are confirmed as the resident whom they resemble most, and then removed again.

    Gives how many further visits there are, and how many of them get a name before and after those labels.
    """

    def named() -> int:
        return sum(rooms(home)[DEFAULT_ROOM].judge(visit.windows).name is not None for visit in visits[labels:])

    before, closest = named(), rooms(home)[DEFAULT_ROOM].judge(visits[0].windows).best
    mistaken = [replace(visit, time=now + place + 1) for place, visit in enumerate(visits[:labels])]
    for visit in mistaken:
        _come_and_go(home, visit)
        label_visit(home, DEFAULT_ROOM, visit.id, closest)
    after = named()
    for visit in mistaken:
        remove_visit(home, DEFAULT_ROOM, visit.id)
    return len(visits) - labels, before, after


def _come_and_go(home: Home, visit: Visit) -> Verdict:
    if (room := rooms(home).get(DEFAULT_ROOM)) is None:
        return Verdict("unknown")
    verdict = room.judge(visit.windows)
    seconds = len(visit.windows) * room.setup.recipe.window_seconds(room.setup.radio) / 2
    facts = recent.RecentVisit(visit.id, room_key(home.store, DEFAULT_ROOM), visit.time, seconds, whole=True)
    recent.expire(home.store, visit.time)
    keep_visit(home, DEFAULT_ROOM, facts, {FIRST: visit.windows}, verdict.name)
    refresh(home, DEFAULT_ROOM, visit.id)
    return verdict
