"""One room, followed all day: whether someone is there, and who."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager
from dataclasses import dataclass

from hushwave_client.agent.evidence import Evidence
from hushwave_client.agent.history import KEPT_VISITS, History
from hushwave_client.agent.receiver import Receiver
from hushwave_client.agent.waterfall import Waterfall
from hushwave_client.capture.live.sources import Silence
from hushwave_client.capture.recording import Recording
from hushwave_client.presence.detector import SLICE_SECONDS, Reading
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.privacy.release import release
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_client.recognition.correction import most_probable
from hushwave_client.recognition.fusion import FIRST
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.visits import Visit, VisitTracker
from hushwave_client.services.describing import Batch
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import Room, rooms
from hushwave_common.chance import Chance, derive
from hushwave_common.plan import Vector

NO_RADIO = "No radio is set for this room."


@dataclass(frozen=True)
class Slice:
    receiver: str
    signal: Recording | Silence
    evident: bool
    """Whether it shows someone to that receiver."""
    occupied: bool
    """By all receivers together."""


class RoomMonitor:
    def __init__(
        self, home: Home, name: str, sources: Sequence[str], on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.home, self.name, self.sources, self.on_change = home, name, list(sources), on_change
        self.receivers = [Receiver(name, source) for source in sources]
        self.tracker, self.history, self.waterfall = VisitTracker(), History(), Waterfall()
        self.ended: deque[Visit] = deque(maxlen=KEPT_VISITS)
        """Visits that are not on disk yet."""
        self.away: Collection[str] = ()
        self.refused: tuple[str, float, Batch] | None = None
        """Whose passes a check turned down, and when, so that the household can insist without walking again."""
        self.seconds = 0.0
        """Of signal, so far."""
        self.last_occupied = -math.inf
        """On the monotonic clock, leaving out the times when sharing was paused."""
        self._evidence = Evidence(self.tracker)
        self._taps: list[asyncio.Queue[Slice]] = []
        self._released: dict[bytes, Vector] = {}
        self._told: object = None

    @property
    def room(self) -> Room | None:
        return rooms(self.home).get(self.name)

    @property
    def reading(self) -> Reading | None:
        """None while no receiver has signal."""
        return Reading.of_any([each.detector.reading for each in self.receivers if each.live])

    @property
    def trouble(self) -> str:
        """Why the room gives no names or no verdict at all, as a sentence. Empty when all is well."""
        if not self.receivers:
            return NO_RADIO
        trouble = self.receivers[0].trouble or self._evidence.troubles.get(FIRST, "")
        return "" if trouble and self._can_name(self.room) else trouble

    @property
    def verdict(self) -> Verdict:
        """Never a name that was just forgotten or taken back, and never from signal that has stopped."""
        verdict, visit = self.tracker.verdict, self.tracker.visit
        if self.reading is None:
            return Verdict("no_signal")
        if name := verdict.name:
            room = self.room
            if not (room and name in room.takes and self._can_name(room) and visit and visit.who == name):
                return Verdict("unknown")
        return verdict

    @property
    def probable(self) -> tuple[str, float] | None:
        """The most probable resident, supposing that it is one. It stays in the home."""
        verdict, visit, room = self.verdict, self.tracker.visit, self.room
        found = most_probable(verdict, self.away) if visit and not visit.corrected else None
        return found if found and room and found[0] in room.takes and self._can_name(room) else None

    def scene(self) -> Scene:
        """A provider must not take a resident for absent because the receiver that knows them is out."""
        verdict = self.verdict
        if verdict.kind == "unknown" and self.trouble:
            verdict = Verdict("no_signal")
        age = min((time.monotonic() - each.heard for each in self.receivers if each.live), default=0.0)
        return Scene(self.name, Verdict(verdict.kind, verdict.name), age, self._features)

    async def run(self, receiver: Receiver) -> None:
        async with aclosing(receiver.signal()) as signal:
            async for heard in signal:
                self.hear(heard, receiver)

    def hear(self, heard: Recording | Silence, receiver: Receiver) -> None:
        """The next slice of one receiver's signal."""
        first, visit = receiver is self.receivers[0], self.tracker.visit
        receiver.hear(heard, hint=first and self._hint())
        reading, now = self.reading, time.monotonic()
        if reading is None:
            self.tracker.lose_signal()
        elif receiver is next(each for each in self.receivers if each.live):  # one of them keeps the time
            self.seconds += SLICE_SECONDS
            self.tracker.follow(SLICE_SECONDS, now, occupied=reading.occupied, evident=reading.evident)
        if first and isinstance(heard, Silence):
            self.waterfall.clear()
        elif first and not isinstance(heard, Silence):
            self.waterfall.add(heard)
        key, own = self._key(receiver), receiver.detector.reading
        for tap in self._taps:
            tap.put_nowait(Slice(key, heard, own.evident, bool(reading and reading.occupied)))
        self._recognise(key, heard, own)
        self._keep_history(visit, now)
        self._tell()

    @contextmanager
    def tap(self) -> Iterator[asyncio.Queue[Slice]]:
        """Each receiver's slices from now on."""
        self._taps.append(tap := asyncio.Queue[Slice]())
        try:
            yield tap
        finally:
            self._taps.remove(tap)

    def rename(self, names: Mapping[str, str | None]) -> None:
        """Residents' new names, or None for those who were forgotten."""
        self.tracker.drop_evidence()
        self.history.rename(names)
        self.refused = None
        self.ended = deque((each for each in self.ended if each in self.history.visits), KEPT_VISITS)
        if self.tracker.visit not in self.history.visits:
            self.tracker.visit = None
            self._released.clear()

    def _hint(self) -> bool:
        """A name alone shows that someone is there, but only from a gallery that also knows the empty room."""
        wanted = self.receivers[0].detector.reading.wants_hint and self.tracker.recent.name is not None
        return wanted and (room := self.room) is not None and room.has_empty

    def _key(self, receiver: Receiver) -> str:
        return FIRST if receiver is self.receivers[0] else receiver.source

    def _can_name(self, room: Room | None) -> bool:
        working = {self._key(each) for each in self.receivers if each.live} - self._evidence.troubles.keys()
        return room is not None and not working.isdisjoint(room.naming)

    def _recognise(self, key: str, heard: Recording | Silence, reading: Reading) -> None:
        if isinstance(heard, Silence) or not (self.tracker.visit or reading.wants_hint):
            self._evidence.interrupt(key)
        elif (room := self.room) is None or key not in room.naming:
            self._evidence.troubles.pop(key, None)
            self._evidence.interrupt(key)
        else:
            self._evidence.add(room, key, heard, evident=reading.evident)

    def _keep_history(self, before: Visit | None, now: float) -> None:
        visit = self.tracker.visit
        if visit is not before:
            self._released.clear()
            if before:
                self.ended.append(before)
            if visit:
                self.history.add(visit)
        if visit is None:
            return
        visit.arrived &= not self._taps  # whoever follows the prompts is expected
        switches = self.home.switches()
        visit.private |= switches.guest or bool(self._taps)
        if switches.paused:
            visit.paused = True
            return
        self.last_occupied = now
        if visit.latest == now:
            visit.shared = visit.shared[0] if visit.shared else now, now

    def _tell(self) -> None:
        verdict, visit, reading = self.tracker.verdict, self.tracker.visit, self.reading
        troubles = [each.trouble for each in self.receivers]
        probable = (found := most_probable(verdict, self.away)) and (found[0], round(found[1], 1))
        state = (
            verdict.kind,
            verdict.name,
            probable,
            visit and (visit.id, visit.stranger),
            reading and reading.motion,
            troubles,
        )
        if state != self._told:
            self._told = state
            self.on_change()

    def _features(self, provider_secret: bytes) -> Vector | None:
        """One vector for each visit. Only the default recipe bounds what features show, so no other releases any."""
        room, visit = self.room, self.tracker.visit
        if not (room and room.gallery and visit and room.setup.recipe_name == DEFAULT):
            return None
        if provider_secret not in self._released:
            if (windows := visit.pool.heard.get(FIRST)) is None:
                return None
            chance = Chance(derive(visit.seed, provider_secret))
            self._released[provider_secret] = release(room.gallery, windows, provider_secret, chance)
        return self._released[provider_secret]
