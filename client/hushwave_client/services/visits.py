"""A room's visits as the household sees them: keeping, listing, labelling and removing them, and the scorecard."""

from collections import Counter
from dataclasses import dataclass, replace
from functools import partial

from hushwave_client.recognition.fusion import Heard
from hushwave_client.recognition.scorecard import DAY, Judgement, Scorecard, score
from hushwave_client.services.enrolling import erasing
from hushwave_client.services.learning import admit, heard_of, hold, take_back
from hushwave_client.storage import recent
from hushwave_client.storage.editing import Draft, saving, trial_room
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import room_key
from hushwave_client.storage.names import known_name
from hushwave_client.storage.recent import RecentVisit
from hushwave_client.storage.rooms import Room, rooms
from hushwave_client.storage.training_places import places_used, use_places
from hushwave_client.storage.visits import LabelledVisit, Source, labelled_visits, outcomes
from hushwave_common.errors import HushwaveError

REFRESH_SECONDS = 3600.0
"""The least time between two visits of one resident that the gallery learns unasked."""
ENOUGH_SECONDS = 8.0
"""A shorter visit teaches less."""
ANOTHER_DAY_SECONDS = DAY / 2
GONE = "That visit is no longer kept. Choose a later one."
GUEST_MODE = "Guest mode is on, so visits teach nothing. Turn it off first."


@dataclass(frozen=True)
class VisitSummary:
    id: str
    room: str
    time: float
    """When it began, in seconds since 1970."""
    seconds: float
    name: str | None = None
    """What the home called it."""
    best: str | None = None
    probability: float | None = None
    person: str | None = None
    labelled_by: str = ""
    """Empty if it has no label."""
    learned: bool = False
    can_label: bool = False
    value: float = 0.0
    """How much a label would teach, from 0 to 1."""
    here: bool = False
    paused: bool = False

    @property
    def who(self) -> str | None:
        """A phone or a lock never gives a name by itself."""
        return self.person if self.labelled_by in ("confirmed", "enrolled") else self.name


def keep_visit(home: Home, room_name: str, visit: RecentVisit, heard: Heard, name: str | None) -> None:
    """Judges a visit, to which the home gave that name or none, and keeps it for a day.

    Without `heard`, or in guest mode, only its time is kept: another visit's label must not rest on its absence.
    """
    with home.editing():
        room = rooms(home).get(room_name)
        if room is None or not room.takes or name not in (None, *room.takes):
            return
        if home.switches().guest or not heard:
            judgement = Judgement("resident", name) if name and not home.switches().guest else None
            recent.keep_recent(home.store, replace(visit, judgement=judgement), {})
            return
        verdict = room.match(heard)
        judgement = Judgement("resident" if name else "unknown", name or verdict.best)
        if judgement.best == verdict.best:
            judgement = replace(judgement, score=verdict.score, probability=verdict.probability)
        recent.keep_recent(home.store, replace(visit, judgement=judgement), {} if verdict.kind == "nobody" else heard)


def refresh(home: Home, room_name: str, visit_id: str) -> None:
    """Learns an ended visit that has no label, if the gallery is sure of it."""
    with home.editing():
        room, labelled = rooms(home).get(room_name), labelled_visits(home.store, room_name)
        visit = recent.recent_visits(home.store).get(visit_id)
        if not (room and visit and visit.has_features and visit.judgement) or visit_id in labelled:
            return
        name, heard = visit.judgement.name, recent.features_of(home.store, visit_id)
        theirs = (each for each in labelled.values() if (each.person, each.labelled_by) == (name, "refreshed"))
        if name is None or any(abs(each.time - visit.time) < REFRESH_SECONDS for each in theirs):
            return
        if room.judge_all(heard).teaches:
            hold(draft := Draft.read(home, room.setup), replace(_labelled(visit), person=name), heard)
            _keep(home, draft, [], erase=False)


def label_visit(home: Home, room_name: str, visit_id: str, person: str | None, source: Source = "confirmed") -> None:
    """Says whose a visit was, or with None that it was no resident's. An earlier label is taken back first."""
    with home.editing():
        room = _room(home, room_name)
        draft, unlabelled = Draft.read(home, room.setup), _recent(home, room_name).get(visit_id)
        before = draft.visits.get(visit_id)
        if (visit := before or (_labelled(unlabelled) if unlabelled else None)) is None:
            raise HushwaveError(GONE)
        heard = heard_of(draft, visit) or recent.features_of(home.store, visit_id)
        if person is not None:
            person = known_name(person, room.takes, f"resident of the room {room_name}")
            if home.switches().guest:
                raise HushwaveError(GUEST_MODE)
            if not (heard or before):
                raise HushwaveError("That visit gave no signal to learn from. Choose another.")
        if before and not _replaces(before, person, source):
            return
        again = []
        if before and before.person == person and before.labelled_by != "refreshed":
            draft.visits[visit_id] = replace(before, labelled_by=source)
        else:
            again = _take_back(draft, visit_id) if before else []
            hold(draft, replace(visit, person=person, labelled_by=source), heard)
        _keep(home, draft, [*again, visit_id], erase=before is not None)


def remove_visit(home: Home, room_name: str, visit_id: str) -> None:
    """With its label, its features and all that was learned because of it."""
    with home.editing():
        draft = Draft.read(home, _room(home, room_name).setup)
        if visit_id in draft.visits:
            _keep(home, draft, _take_back(draft, visit_id), erase=True)
        elif visit_id not in _recent(home, room_name):
            raise HushwaveError(GONE)
        recent.drop_recent(home.store, [visit_id])
        home.store.shred()


def list_visits(home: Home, room_name: str, now: float, most: int | None = None) -> list[VisitSummary]:
    """Newest first."""
    if (room := rooms(home).get(room_name)) is None:
        return []
    unlabelled = {found: each for found, each in _recent(home, room_name).items() if not recent.expired(each.time, now)}
    kept: dict[str, LabelledVisit | RecentVisit] = {**unlabelled, **labelled_visits(home.store, room_name)}
    return [_summary(room, each) for each in sorted(kept.values(), key=lambda each: -each.time)[:most]]


def room_of_visit(home: Home, visit_id: str) -> str:
    for name in rooms(home):
        if visit_id in labelled_visits(home.store, name) or visit_id in _recent(home, name):
            return name
    raise HushwaveError(GONE)


def scorecard(home: Home, room_name: str, now: float) -> Scorecard:
    room = rooms(home).get(room_name)
    return score(outcomes(labelled_visits(home.store, room_name).values()), room.takes if room else (), now)


def learned_counts(home: Home) -> Counter[str]:
    """How many of each resident's visits are in a gallery."""
    return Counter(name for room in rooms(home).values() for name, theirs in room.learned.items() for _ in theirs)


def wants_another_day(home: Home, room_name: str, now: float) -> list[str]:
    """Residents who were enrolled by passes on one day only, which is over."""
    times: dict[str, list[float]] = {}
    for visit in labelled_visits(home.store, room_name).values():
        if visit.person and visit.labelled_by == "enrolled":
            times.setdefault(visit.person, []).append(visit.time)
    return [name for name, its in times.items() if max(its) - min(its) < ANOTHER_DAY_SECONDS < now - max(its)]


def _room(home: Home, name: str) -> Room:
    if (room := rooms(home).get(name)) is None or not room.takes:
        raise HushwaveError(f"Nobody is enrolled in the room {name}. Enroll there first.")
    return room


def _recent(home: Home, room_name: str) -> dict[str, RecentVisit]:
    key = room_key(home.store, room_name)
    return {found: visit for found, visit in recent.recent_visits(home.store).items() if visit.room == key}


def _labelled(visit: RecentVisit) -> LabelledVisit:
    return LabelledVisit(visit.id, None, "refreshed", visit.time, visit.judgement, visit.seconds, paused=visit.paused)


def _replaces(before: LabelledVisit, person: str | None, source: Source) -> bool:
    """The household's word outranks a phone's or a lock's, which outranks the gallery's own."""
    if source != "confirmed":
        return before.labelled_by == "refreshed"
    return before.person != person or before.labelled_by not in ("confirmed", "enrolled")


def _take_back(draft: Draft, visit_id: str) -> list[str]:
    person, again = draft.visits[visit_id].person, take_back(draft, visit_id)
    if person is not None and person not in draft.residents:
        raise HushwaveError(
            f"That is all that is enrolled of {person} in this room. Enroll more first, or forget them."
        )
    return again


def _keep(home: Home, draft: Draft, newcomers: list[str], *, erase: bool) -> None:
    admit(draft, partial(trial_room, home), newcomers)
    offered = _offer_to_training(home, draft)
    with (erasing if erase else saving)(home, [draft]):
        for name, count in offered.items():
            use_places(home.store, name, count)


def _offer_to_training(home: Home, draft: Draft) -> Counter[str]:
    """Marks the visits that this change has learned under a label, for as long as their residents have places left."""
    most, offered = home.settings_file.last_readable().privacy.train_visits, Counter[str]()
    stored = draft.stored.takes if draft.stored else {}
    for visit in list(draft.visits.values()):
        new = any(found in draft.takes and draft.takes[found] is not stored.get(found) for found in visit.takes)
        if not (new and visit.person) or visit.trains or visit.labelled_by == "refreshed":
            continue
        if places_used(home.store, visit.person) + offered[visit.person] < most:
            draft.visits[visit.id] = replace(visit, trains=True)
            offered[visit.person] += 1
    return offered


def _summary(room: Room, visit: LabelledVisit | RecentVisit) -> VisitSummary:
    judgement = visit.judgement or Judgement("unknown")
    probability = room.correction.probability(judgement.probability, len(room.takes))
    facts = visit.id, room.setup.name, visit.time, visit.seconds, judgement.name, judgement.best, probability
    if isinstance(visit, LabelledVisit):
        return VisitSummary(*facts, visit.person, visit.labelled_by, visit.learned, can_label=True, paused=visit.paused)
    value = _value(visit, probability, named=judgement.name is not None)
    return VisitSummary(*facts, can_label=visit.has_features, value=value, paused=visit.paused)


def _value(visit: RecentVisit, probability: float | None, *, named: bool) -> float:
    """Most for a long visit that got no name and whose closest resident is in doubt."""
    if not (visit.has_features and visit.whole):
        return 0.0
    doubt = 1 - (probability or 0)
    return min(1.0, visit.seconds / ENOUGH_SECONDS) * (0.1 + 0.4 * doubt + 0.5 * (not named))
