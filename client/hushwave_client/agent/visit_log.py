"""The visits of a running home: those in memory and those on disk as one list, and the way from one to the other."""

import asyncio
import time
from collections.abc import Mapping
from dataclasses import replace

from hushwave_client.agent.monitor import RoomMonitor
from hushwave_client.recognition.visits import Visit
from hushwave_client.services import visits
from hushwave_client.services.arrivals import due_arrivals, settle_arrivals
from hushwave_client.services.visits import VisitSummary
from hushwave_client.storage import recent
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import room_key
from hushwave_client.storage.names import known_name
from hushwave_client.storage.visits import Source, labelled_visits
from hushwave_common.errors import HushwaveError

EXPIRY_SECONDS = 600
"""Between two searches for what is a day old."""


class VisitLog:
    def __init__(self, home: Home, monitors: Mapping[str, RoomMonitor]) -> None:
        self._home, self._monitors = home, monitors
        self._turn = asyncio.Lock()
        self._expired = 0.0

    def of(self, room: str, most: int | None = None) -> list[VisitSummary]:
        """Newest first."""
        monitor = self._monitor(room)
        found = {each.id: each for each in visits.list_visits(self._home, monitor.name, time.time(), most)}
        for visit in monitor.history.latest:
            if visit.id not in found:
                found[visit.id] = _summary(monitor, visit)
            elif abs(found[visit.id].time - _began(visit)) > 1:  # the clock was set
                found[visit.id] = replace(found[visit.id], time=_began(visit))
            if visit is monitor.tracker.visit:
                found[visit.id] = replace(found[visit.id], here=True, seconds=visit.seconds, value=0.0)
        return sorted(found.values(), key=lambda each: (not each.here, -each.time))[:most]

    def room_of(self, visit_id: str) -> str:
        remembering = (name for name, monitor in self._monitors.items() if monitor.history.find(visit_id))
        return next(remembering, None) or visits.room_of_visit(self._home, visit_id)

    async def label(self, room: str, visit_id: str, person: str | None, source: Source = "confirmed") -> VisitSummary:
        """None says that it was no resident's. A named visit can be labelled while it goes on."""
        monitor = self._monitor(room)
        await self.catch_up()
        async with self._turn:
            if (visit := monitor.tracker.visit) and visit.id == visit_id:
                if person is not None and not visit.name:
                    raise HushwaveError("This visit has not been seen to end. Step away until the room shows as empty.")
                await self._keep(monitor, visit)
            await asyncio.to_thread(visits.label_visit, self._home, monitor.name, visit_id, person, source)
            self._follow_labels(monitor)
        return next(each for each in self.of(room) if each.id == visit_id)

    async def remove(self, room: str, visit_id: str) -> None:
        monitor = self._monitor(room)
        if (visit := monitor.history.find(visit_id)) and visit is monitor.tracker.visit:
            raise HushwaveError("This visit is still going on. Remove it once the room is empty.")
        await self.catch_up()
        async with self._turn:
            if not visit or any(
                each.id == visit_id for each in visits.list_visits(self._home, monitor.name, time.time())
            ):
                await asyncio.to_thread(visits.remove_visit, self._home, monitor.name, visit_id)
            if visit:
                monitor.history.remove(visit)
                monitor.on_change()

    async def catch_up(self) -> None:
        """Keeps the visits that have ended, labels those that an arrival fits, and drops what is a day old."""
        async with self._turn:
            for monitor in list(self._monitors.values()):
                while monitor.ended:
                    await self._keep(monitor, visit := monitor.ended[0])  # on a full disk, it waits for its next turn
                    if visit in monitor.ended:
                        monitor.ended.remove(visit)
                    if visit.name and not visit.private:
                        await asyncio.to_thread(visits.refresh, self._home, monitor.name, visit.id)
                self._follow_labels(monitor)
            now = time.time()
            unkept = [each for m in self._monitors.values() for each in (m.tracker.visit, *m.ended) if each]
            if due_arrivals(self._home, until := min(map(_began, unkept), default=now)):
                await asyncio.to_thread(settle_arrivals, self._home, until)
            if abs(now - self._expired) > EXPIRY_SECONDS:
                self._expired = now
                await asyncio.to_thread(recent.expire, self._home.store, now)

    def _monitor(self, room: str) -> RoomMonitor:
        return self._monitors[known_name(room, self._monitors, "room")]

    async def _keep(self, monitor: RoomMonitor, visit: Visit) -> None:
        if monitor.room is None:
            return
        key, whole = room_key(self._home.store, monitor.name), visit.arrived and visit.left
        facts = recent.RecentVisit(visit.id, key, _began(visit), visit.seconds, whole=whole, paused=visit.paused)
        heard = (visit.pool.heard if visit.name else visit.pool.stay) if visit.teachable else {}
        name = None if visit.private else visit.name
        await asyncio.to_thread(visits.keep_visit, self._home, monitor.name, facts, heard, name)

    def _follow_labels(self, monitor: RoomMonitor) -> None:
        """The household's word holds in place of the home's, whichever program took it down."""
        labelled = labelled_visits(self._home.store, monitor.name)
        for visit in monitor.history.visits:
            label = labelled.get(visit.id)
            if label and label.labelled_by == "confirmed" and (not visit.corrected or visit.claimed != label.person):
                monitor.history.correct(visit, label.person)
                monitor.on_change()


def _began(visit: Visit) -> float:
    return time.time() - (time.monotonic() - visit.began)


def _summary(monitor: RoomMonitor, visit: Visit) -> VisitSummary:
    known = monitor.room.takes if monitor.room else {}
    name, best = (each if each in known else None for each in (visit.name, visit.verdict.best))
    facts = visit.id, monitor.name, _began(visit), visit.seconds
    probability = visit.verdict.probability if best else None
    can_label = visit.teachable and (visit is monitor.tracker.visit or visit in monitor.ended)
    return VisitSummary(*facts, name, best, probability, can_label=can_label, paused=visit.paused)
