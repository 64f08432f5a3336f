"""A room's latest visits, in memory."""

from collections.abc import Mapping

from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.visits import Visit

KEPT_VISITS = 20


class History:
    def __init__(self) -> None:
        self.visits: list[Visit] = []
        """Oldest first, the current one included. Before the latest come those that are still a resident's last."""
        self.taken_back: set[str] = set()
        """Residents of whom the household has said that a visit was not theirs."""

    @property
    def latest(self) -> list[Visit]:
        return self.visits[-KEPT_VISITS:]

    def add(self, visit: Visit) -> None:
        self.visits.append(visit)
        older = self.visits[:-KEPT_VISITS]
        self.visits = [each for each in older if each.who and each in self._last_of(each.who)] + self.latest

    def find(self, visit_id: str) -> Visit | None:
        return next((each for each in self.visits if each.id == visit_id), None)

    def correct(self, visit: Visit, name: str | None) -> None:
        """The household says whose it was, or with None that it was no resident's."""
        if visit.who and visit.who != name:
            self.taken_back.add(visit.who)
        visit.corrected, visit.claimed = True, name

    def remove(self, visit: Visit) -> None:
        self.correct(visit, None)
        self.visits = [each for each in self.visits if each is not visit]

    def last(self, name: str, *, shared: bool = False) -> Visit | None:
        """With `shared`, leaving out what happened while sharing was paused."""
        return next((each for each in reversed(self.visits) if each.who == name and (each.shared or not shared)), None)

    def rename(self, names: Mapping[str, str | None]) -> None:
        """None forgets a resident. Visits without a name then go too, since they may have been that person's."""
        if forgotten := {name for name, new in names.items() if new is None}:
            self.visits = [each for each in self.visits if each.who and not forgotten & {each.name, each.claimed}]
        for visit in self.visits:
            visit.name, visit.claimed = (name and names.get(name, name) for name in (visit.name, visit.claimed))
            visit.verdict = Verdict("unknown")
        self.taken_back = {new for name in self.taken_back if (new := names.get(name, name))}

    def _last_of(self, name: str) -> tuple[Visit | None, Visit | None]:
        return self.last(name), self.last(name, shared=True)
