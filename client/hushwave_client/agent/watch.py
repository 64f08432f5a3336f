"""One room, followed all day: any receiver can see someone, and the first also says who."""

import asyncio
import math
import time
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import aclosing, contextmanager

from hushwave_client.agent.history import History
from hushwave_client.agent.lessons import Lessons
from hushwave_client.agent.receiver import Receiver
from hushwave_client.agent.waterfall import Waterfall
from hushwave_client.capture.live.sources import Silence
from hushwave_client.capture.recording import Recording
from hushwave_client.capture.slices import in_a_row
from hushwave_client.presence.detector import SLICE_SECONDS, Reading
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.privacy.release import release
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.verdicts import describe_pieces
from hushwave_client.recognition.visits import Visit, VisitTracker
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import Room, rooms
from hushwave_common.chance import Chance, derive
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

NO_RADIO = "No radio is set for this room."


class Watch:
    def __init__(
        self, home: Home, name: str, sources: Sequence[str], on_change: Callable[[], None] = lambda: None
    ) -> None:
        self.home, self.name, self.sources, self._on_change = home, name, list(sources), on_change
        self.receivers = [Receiver(name, source) for source in sources]
        self.tracker, self.history = VisitTracker(), History()
        self.waterfall, self.lessons = Waterfall(), Lessons(home)
        self.seconds = 0.0
        """Of signal, so far."""
        self.last_occupied = -math.inf
        """On the monotonic clock, leaving out the times when sharing was paused."""
        self._naming_trouble = ""
        self._slices: deque[Recording] = deque()
        self._taps: list[asyncio.Queue[tuple[Recording, Reading]]] = []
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
        return (self.receivers[0].trouble or self._naming_trouble) if self.receivers else NO_RADIO

    @property
    def verdict(self) -> Verdict:
        """Never a name that was just forgotten or taken back, and never from signal that has stopped."""
        verdict, visit = self.tracker.verdict, self.tracker.visit
        if self.reading is None:
            return Verdict("no_signal")
        if name := verdict.name:
            room = self.room
            if not (self.receivers[0].live and room and name in room.takes and visit and visit.who == name):
                return Verdict("unknown")
        return verdict

    def scene(self) -> Scene:
        """A provider must not take a resident for absent because the receiver that knows them is out."""
        verdict = self.verdict
        if verdict.kind == "unknown" and self.trouble:
            verdict = Verdict("no_signal")
        age = min((time.monotonic() - each.heard for each in self.receivers if each.live), default=0.0)
        return Scene(self.name, verdict, age, self._features)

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
        if first:
            self._recognise(heard, receiver.detector.reading)
        self._keep_history(visit, now)
        self._tell()

    @contextmanager
    def tap(self) -> Iterator[asyncio.Queue[tuple[Recording, Reading]]]:
        """Each slice of the first receiver from now on, with what it showed."""
        self._taps.append(tap := asyncio.Queue[tuple[Recording, Reading]]())
        try:
            yield tap
        finally:
            self._taps.remove(tap)

    async def correct(self, visit_id: str, name: str | None) -> None:
        """A resident says "that was me", or with None "that was not me"."""
        visit = self.history.find(visit_id)
        before = visit.who
        await self.lessons.correct(self.name, visit, name)
        if before and before != visit.who:
            self.history.taken_back.add(before)
        self._on_change()

    def rename(self, names: Mapping[str, str | None]) -> None:
        """Residents' new names, or None for those who were forgotten."""
        self.tracker.drop_evidence()
        self.history.rename(names)
        if self.tracker.visit not in self.history.visits:
            self.tracker.visit = None
            self._released.clear()

    def _hint(self) -> bool:
        """A name alone shows that someone is there, but only from a gallery that also knows the empty room."""
        wanted = self.receivers[0].detector.reading.wants_hint and self.tracker.recent.name is not None
        return wanted and (room := self.room) is not None and room.has_empty

    def _recognise(self, heard: Recording | Silence, reading: Reading) -> None:
        if isinstance(heard, Silence):
            self.waterfall.clear()
            self._interrupt()
            return
        self.waterfall.add(heard)
        for tap in self._taps:
            tap.put_nowait((heard, reading))
        if not (self.tracker.visit or reading.wants_hint):
            self._interrupt()
            return
        self._slices.append(heard)
        try:
            self._judge_window(reading)
        except HushwaveError as error:
            self._naming_trouble = str(error)
            self._interrupt()

    def _judge_window(self, reading: Reading) -> None:
        """Once the slices fill one. Windows overlap by about half."""
        if (room := self.room) is None or not room.takes:
            self._naming_trouble = ""
            self._interrupt()
            return
        setup = room.setup
        if (length := len(self._slices)) * SLICE_SECONDS < setup.recipe.window_seconds(setup.radio):
            return
        windows = describe_pieces(setup.recipe, in_a_row(self._slices, SLICE_SECONDS), setup.radio, "The live signal")
        self._naming_trouble, step = "", math.ceil(length / 2)
        for _ in range(step):
            self._slices.popleft()
        if len(windows):
            self.tracker.observe(windows[-1:], room.judge, step * SLICE_SECONDS, evident=reading.evident)
        else:
            self._interrupt()

    def _interrupt(self) -> None:
        self._slices.clear()
        self.tracker.drop_evidence()

    def _keep_history(self, before: Visit | None, now: float) -> None:
        visit = self.tracker.visit
        if visit is not before:
            self._released.clear()
            if before and not self._taps:
                self.lessons.refresh(self.name, before, self.seconds)
            if visit:
                self.history.add(visit)
        if visit is None:
            return
        visit.arrived &= not self._taps  # whoever follows the prompts is expected
        if self.home.switches().paused:
            visit.paused = True
            return
        self.last_occupied = now
        if visit.latest == now:
            visit.shared = visit.shared[0] if visit.shared else now, now

    def _tell(self) -> None:
        verdict, visit, reading = self.tracker.verdict, self.tracker.visit, self.reading
        troubles = [each.trouble for each in self.receivers]
        state = verdict.kind, verdict.name, visit and (visit.id, visit.stranger), reading and reading.motion, troubles
        if state != self._told:
            self._told = state
            self._on_change()

    def _features(self, provider_secret: bytes) -> Vector | None:
        """One vector for each visit. Only the default recipe bounds what features show, so no other releases any."""
        room, visit = self.room, self.tracker.visit
        if not (room and room.gallery and visit and visit.pool and room.setup.recipe_name == DEFAULT):
            return None
        if provider_secret not in self._released:
            chance = Chance(derive(visit.seed, provider_secret))
            self._released[provider_secret] = release(room.gallery, visit.windows, provider_secret, chance)
        return self._released[provider_secret]
