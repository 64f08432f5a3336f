"""Which labelled visits enter a room's gallery (WiPIN's update strategy), and taking that back.

A label alone is never enough. The visit must also be named that resident: by the gallery as it is, or by one that is
given the other labelled visits too. Until then its takes are held apart, so one wrong label makes nobody a resident.
"""

from collections.abc import Callable, Iterable
from dataclasses import replace

from hushwave_client.recognition.fusion import Heard
from hushwave_client.recognition.recipe import Take
from hushwave_client.storage.editing import Draft
from hushwave_client.storage.rooms import Room
from hushwave_client.storage.visits import LabelledVisit

MAX_LEARNED = {"confirmed": 40, "refreshed": 20}
"""Takes of one resident at one receiver. The oldest make way; enrolled takes never do."""
MAX_HELD = 20
MAX_VISITS = 2000
"""Labelled ones in one room. The oldest of those whose takes have made way go first."""
APART_SECONDS = 3600
"""Between two labels that the household did not give, for one to bear out the other. One guest can earn two at once."""

Fit = Callable[[Draft], Room]


def hold(draft: Draft, visit: LabelledVisit, heard: Heard) -> None:
    """Keeps the label and, for a resident, a take for each receiver."""
    takes = {
        f"visit {visit.id} {receiver}": Take(
            visit.person,
            windows,
            origin="refreshed" if visit.labelled_by == "refreshed" else "confirmed",
            time=visit.time,
            receiver=receiver,
            version=draft.setup.version,
        )
        for receiver, windows in heard.items()
        if visit.person is not None
    }
    draft.held |= takes
    draft.visits[visit.id] = replace(visit, takes=tuple(takes), learned=False, because=(), trains=False)


def heard_of(draft: Draft, visit: LabelledVisit) -> Heard:
    kept = (draft.takes.get(found) or draft.held.get(found) for found in visit.takes)
    return {take.receiver: take.windows for take in kept if take}


def admit(draft: Draft, fit: Fit, newcomers: Iterable[str]) -> None:
    """Learns each held visit that the gallery names, and those of the newcomers that other held visits bear out."""
    _admit_named(draft, fit)
    for found in newcomers:
        visit = draft.visits.get(found)
        if visit and visit in _held(draft) and (because := _borne_out_by(draft, fit, visit)):
            _learn(draft, replace(visit, because=because))
            _admit_named(draft, fit)
    draft.drop_takes([found for found, take in draft.held.items() if take.origin == "refreshed"])
    _make_way(draft)


def take_back(draft: Draft, visit_id: str) -> list[str]:
    """Removes a visit, and holds again all of that resident's that were learned after it or on its word.

    `admit` then learns those that stand without it. Gives the ones for which it must ask other held visits.
    """
    visit = draft.visits.pop(visit_id)
    leaning = {found for each in draft.visits.values() if visit_id in each.because for found in each.takes}
    order = list(draft.takes)
    first = next((place for place, found in enumerate(order) if found in leaning or found in visit.takes), len(order))
    since = {found: draft.takes[found] for found in order[first:]}
    doubted = {
        found: take for found, take in since.items() if take.person == visit.person and take.origin != "enrolled"
    }
    for found in [*doubted, *visit.takes]:
        draft.takes.pop(found, None)
    draft.held = {found: take for found, take in (draft.held | doubted).items() if found not in visit.takes}
    again = [each for each in draft.visits.values() if not doubted.keys().isdisjoint(each.takes)]
    draft.visits |= {each.id: replace(each, learned=False, because=()) for each in again}
    return [each.id for each in again if each.because]


def _held(draft: Draft) -> list[LabelledVisit]:
    return [visit for visit in draft.visits.values() if any(found in draft.held for found in visit.takes)]


def _admit_named(draft: Draft, fit: Fit) -> None:
    """Each that is learned may bring the gallery within reach of more."""
    while held := _held(draft):
        room = fit(draft)
        if not (named := [visit for visit in held if _is_named(room, draft, visit)]):
            return
        for visit in named:
            _learn(draft, visit)


def _is_named(room: Room, draft: Draft, visit: LabelledVisit) -> bool:
    verdict = room.judge_all(heard_of(draft, visit))
    return verdict.name == visit.person and (verdict.teaches or visit.labelled_by != "refreshed")


def _borne_out_by(draft: Draft, fit: Fit, visit: LabelledVisit) -> tuple[str, ...]:
    """Housemates' held visits are in the trial too, so that two of them which were mislabelled alike are outvoted."""
    witnesses = [each for each in _held(draft) if _independent(each, visit) and not each.contradicted]
    if not (agreeing := tuple(each.id for each in witnesses if each.person == visit.person)):
        return ()
    offered = {found: draft.held[found] for each in witnesses for found in each.takes if found in draft.held}
    return agreeing if _is_named(fit(replace(draft, takes=draft.takes | offered)), draft, visit) else ()


def _independent(one: LabelledVisit, other: LabelledVisit) -> bool:
    sources = one.labelled_by, other.labelled_by
    if one.id == other.id or "refreshed" in sources:
        return False
    return one.person != other.person or "confirmed" in sources or abs(one.time - other.time) >= APART_SECONDS


def _learn(draft: Draft, visit: LabelledVisit) -> None:
    draft.takes |= {found: draft.held.pop(found) for found in visit.takes if found in draft.held}
    draft.visits[visit.id] = replace(visit, learned=True)


def _make_way(draft: Draft) -> None:
    for takes, most in ((draft.takes, MAX_LEARNED), (draft.held, {"confirmed": MAX_HELD})):
        shares: dict[tuple[str, str, str], list[str]] = {}
        for found, take in takes.items():
            if take.origin in most:
                shares.setdefault((take.origin, take.person, take.receiver), []).append(found)
        for (origin, *_), theirs in shares.items():
            for found in theirs[: -most[origin]]:
                del takes[found]
    bare = [visit for visit in draft.visits.values() if not heard_of(draft, visit)]
    spare = bare[: max(0, len(draft.visits) - MAX_VISITS)]
    for visit in [*spare, *(each for each in bare if each.labelled_by == "refreshed")]:
        draft.visits.pop(visit.id, None)
