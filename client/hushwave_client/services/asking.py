"""Choosing the few visits a day that are worth asking the household about."""

from collections.abc import Sequence

from hushwave_client.services.visits import VisitSummary, list_visits
from hushwave_client.storage.folder import Home
from hushwave_client.storage.questions import PER_DAY, Question, keep_question, questions
from hushwave_client.storage.recent import expired, recent_visits
from hushwave_client.storage.rooms import rooms

FRESH_SECONDS = 600.0
"""After a visit's end, in which people still know who it was."""
APART_SECONDS = 2 * 3600.0
LEAST_VALUE = 0.2


def may_ask(asked: Sequence[Question], now: float) -> bool:
    today = [each.time for each in asked if not expired(each.time, now)]
    return len(today) < PER_DAY and all(abs(now - then) >= APART_SECONDS for then in today)


def worth_asking(visits: Sequence[VisitSummary], asked: Sequence[Question], now: float) -> VisitSummary | None:
    """A visit that has just ended, and would teach as much as the best few of the last day.

    Tomorrow's visits are not known yet, so yesterday's set the bar.
    """
    done = {each.visit for each in asked}
    candidates = [each for each in visits if each.value >= LEAST_VALUE and not each.paused and each.id not in done]
    fresh = [each for each in candidates if _fresh(each.time + each.seconds, now)]
    if not (fresh and may_ask(asked, now)):
        return None
    best = max(fresh, key=lambda each: each.value)
    values = [each.value for each in candidates] + [each.value for each in asked if not expired(each.time, now)]
    return best if sum(value > best.value for value in values) < PER_DAY else None


def take_question(home: Home, now: float) -> VisitSummary | None:
    """The visit to ask about now, which from then on counts as asked."""
    switches, asked = home.switches(), questions(home.store)
    if switches.paused or switches.guest or not may_ask(asked, now):
        return None
    if not any(_fresh(each.time + each.seconds, now) for each in recent_visits(home.store).values()):
        return None
    visits = [each for room in rooms(home) for each in list_visits(home, room, now)]
    if visit := worth_asking(visits, asked, now):
        keep_question(home.store, Question(visit.id, now, visit.value))
    return visit


def awaits_answer(home: Home, visit_id: str, now: float) -> bool:
    """The first answer holds, and one from the page outranks any."""
    if not any(each.visit == visit_id and not expired(each.time, now) for each in questions(home.store)):
        return False
    visits = (each for room in rooms(home) for each in list_visits(home, room, now))
    return any(each.id == visit_id and each.labelled_by != "confirmed" for each in visits)


def _fresh(ended: float, now: float) -> bool:
    return abs(now - ended) < FRESH_SECONDS
