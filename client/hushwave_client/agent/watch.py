"""One room's radio, followed all day."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import aclosing, contextmanager

from hushwave_client.agent.lessons import Lessons
from hushwave_client.agent.waterfall import Waterfall
from hushwave_client.capture.live.sources import Silence, Vitals, listen, parse_source
from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.privacy.release import release
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.presence import Presence, Visit
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.verdicts import describe_pieces
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import Room, rooms
from hushwave_common.chance import Chance, derive
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

STALE_SECONDS = 10.0
CHANGED_SECONDS = 900.0
"""A room that is neither empty nor anyone's for this long has probably changed."""
KEPT_VISITS = 20
NOBODY_ENROLLED = "Nobody is enrolled in this room yet."

log = logging.getLogger(__name__)


class Watch:
    """Who came when is kept here, in memory, and nowhere on disk."""

    def __init__(self, home: Home, name: str, source: str, on_change: Callable[[], None] = lambda: None) -> None:
        self.home, self.name, self.source, self._on_change = home, name, source, on_change
        self.presence, self.vitals, self.waterfall, self.lessons = Presence(), Vitals(), Waterfall(), Lessons(home)
        self.visits: deque[Visit] = deque(maxlen=KEPT_VISITS)
        """The latest, the current one included."""
        self.seen: dict[str, Visit | None] = {}
        """Each resident's last visit. None where the household has taken back the only one that is known."""
        self.strangers = 0
        """How many have come so far."""
        self.seconds = 0.0
        """Of signal, so far."""
        self.trouble = "The radio is being opened." if source else "No radio is set for this room."
        """Why there is no verdict, as a sentence. Empty when all is well."""
        self._heard = time.monotonic()
        self._taps: list[asyncio.Queue[tuple[Recording, float]]] = []
        self._released: dict[bytes, Vector] = {}

    @property
    def room(self) -> Room | None:
        return rooms(self.home).get(self.name)

    @property
    def verdict(self) -> Verdict:
        """Never a name that was just forgotten or taken back, and never from signal that has stopped."""
        verdict, visit, room = self.presence.verdict, self.presence.visit, self.room
        if room is None or time.monotonic() - self._heard > STALE_SECONDS:
            return Verdict("no_signal")
        if verdict.name and not (verdict.name in room.takes and visit and visit.who == verdict.name):
            return Verdict("unknown")
        return verdict

    @property
    def needs_refresh(self) -> bool:
        return bool(self.room and self.room.has_empty) and self.presence.unnamed_seconds > CHANGED_SECONDS

    def scene(self) -> Scene:
        return Scene(self.name, self.verdict, time.monotonic() - self._heard, self._features)

    async def run(self) -> None:
        try:
            source = parse_source(self.source)
        except HushwaveError as error:
            self.lose(str(error))
            return
        async with aclosing(listen(source, self._window_seconds, self.vitals)) as signal:
            async for heard in signal:
                try:
                    self.hear(heard)
                except HushwaveError as error:
                    self.lose(str(error))

    def hear(self, heard: Recording | Silence) -> None:
        if isinstance(heard, Silence):
            self.waterfall.clear()
            self.lose(heard.reason)
            return
        step, room = self._window_seconds(heard.radio) / 2, self.room
        self.seconds += step
        self.waterfall.add(heard)
        for tap in self._taps:
            tap.put_nowait((heard, step))
        if room is None or not room.takes:
            self.lose(NOBODY_ENROLLED)
            return
        windows = describe_pieces(room.setup.recipe, [heard], room.setup.radio, "The live signal")
        before, visit, self._heard = self._outline(), self.presence.visit, time.monotonic()
        was_stranger = bool(visit and visit.stranger)
        self.trouble = "" if len(windows) else "Too few packets are arriving."
        self.presence.observe(windows, room.judge, step, self._heard)
        if self.presence.visit is not visit:
            self._released.clear()
            if visit and not self._taps:
                self.lessons.refresh(room, visit, self.seconds)
        if current := self.presence.visit:
            current.arrived &= not self._taps  # whoever follows the prompts is expected
            self.strangers += current.stranger and not was_stranger
            self._note(current)
        if self._outline() != before:
            self._on_change()

    def lose(self, trouble: str) -> None:
        before = self._outline()
        if trouble != self.trouble:
            log.info("%s: %s", self.name, trouble)
        self.trouble, self._heard = trouble, time.monotonic()
        self.presence.lose_signal()
        self._released.clear()
        if self._outline() != before:
            self._on_change()

    @contextmanager
    def tap(self) -> Iterator[asyncio.Queue[tuple[Recording, float]]]:
        """Each window from now on, with the seconds by which it moved the signal on."""
        self._taps.append(tap := asyncio.Queue[tuple[Recording, float]]())
        try:
            yield tap
        finally:
            self._taps.remove(tap)

    async def correct(self, visit_id: str, name: str | None) -> None:
        """A resident says "that was me", or with None "that was not me"."""
        visit, room = next((visit for visit in self.visits if visit.id == visit_id), None), self.room
        if visit is None or room is None:
            raise HushwaveError("That visit is no longer remembered. Choose a later one.")
        before = visit.who
        await self.lessons.correct(room, visit, name)
        for resident in filter(None, (before, visit.who)):
            if self.seen.get(resident) in (None, *self.visits):
                self.seen[resident] = next((each for each in reversed(self.visits) if each.who == resident), None)
            elif resident == visit.who:
                self.seen[resident] = visit
        self._on_change()

    def keep_only(self, residents: list[str]) -> None:
        """After someone was forgotten. Visits without a name go too, since they may have been that person's."""
        if self.presence.visit and not {self.presence.visit.name, self.presence.visit.who} <= set(residents):
            self.presence.lose_signal()
            self._released.clear()
        kept = [visit for visit in self.visits if visit.who in residents and visit.name in (None, *residents)]
        self.visits = deque(kept, KEPT_VISITS)
        self.seen = {
            name: visit if visit and visit.name in (None, *residents) else None
            for name, visit in self.seen.items()
            if name in residents
        }

    def _note(self, visit: Visit) -> None:
        if visit.real and not (self.visits and self.visits[-1] is visit):
            self.visits.append(visit)
        if visit.who:
            self.seen[visit.who] = visit

    def _window_seconds(self, radio: Radio) -> float:
        room = self.room
        return (room.setup.recipe if room else find_recipe(self.home.settings().recipe)).window_seconds(radio)

    def _outline(self) -> tuple[object, ...]:
        verdict, visit = self.presence.verdict, self.presence.visit
        return verdict.kind, verdict.name, visit and (visit.id, visit.real), self.strangers, self.trouble

    def _features(self, provider_secret: bytes) -> Vector | None:
        """One vector for each visit. Only the default recipe bounds what features show, so no other releases any."""
        room, visit = self.room, self.presence.visit
        if not (room and room.gallery and visit and room.setup.recipe_name == DEFAULT):
            return None
        if provider_secret not in self._released:
            chance = Chance(derive(visit.seed, provider_secret))
            self._released[provider_secret] = release(room.gallery, visit.windows, provider_secret, chance)
        return self._released[provider_secret]
