"""A room's latest visits. Who came when is kept here, in memory."""

from collections.abc import Mapping

from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.visits import Visit
from hushwave_common.errors import HushwaveError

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

    def find(self, visit_id: str) -> Visit:
        for visit in self.visits:
            if visit.id == visit_id:
                return visit
        raise HushwaveError("That visit is no longer remembered. Choose a later one.")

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
