"""One room's radio, followed all day."""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Callable
from contextlib import aclosing

from hushwave_client.capture.live.sources import Silence, Vitals, listen, parse_source
from hushwave_client.capture.recording import Radio, Recording
from hushwave_client.home.enrolling import teach
from hushwave_client.home.folder import Home
from hushwave_client.home.rooms import Room, rooms
from hushwave_client.privacy.disclosure import Scene
from hushwave_client.privacy.release import release
from hushwave_client.recognition.catalog import DEFAULT, find_recipe
from hushwave_client.recognition.presence import Presence, Visit
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.verdicts import describe_pieces
from hushwave_common.chance import Chance, derive
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Vector

STALE_SECONDS = 10.0
REFRESH_SECONDS = 3600.0
"""The least time between two refreshes of one resident."""
CHANGED_SECONDS = 900.0
"""A room that is neither empty nor anyone's for this long has probably changed."""
KEPT_VISITS = 20

log = logging.getLogger(__name__)


class Watch:
    def __init__(self, home: Home, name: str, source: str, on_change: Callable[[], None] = lambda: None) -> None:
        self.home, self.name, self.source, self._on_change = home, name, source, on_change
        self.presence, self.vitals = Presence(), Vitals()
        self.visits: deque[Visit] = deque(maxlen=KEPT_VISITS)
        """The latest, the current one included. They are kept in memory only."""
        self.latest: Recording | None = None
        self.trouble = "The radio is being opened." if source else "No radio is set for this room."
        """Why there is no verdict, as a sentence. Empty when all is well."""
        self._heard = time.monotonic()
        self._taps: list[asyncio.Queue[Recording]] = []
        self._refreshed: dict[str, float] = {}
        self._released: dict[bytes, Vector] = {}
        self._lessons: set[asyncio.Task[None]] = set()

    @property
    def room(self) -> Room | None:
        return rooms(self.home).get(self.name)

    @property
    def verdict(self) -> Verdict:
        """Never the name of someone who has just been forgotten, and never from signal that has stopped."""
        verdict, room = self.presence.verdict, self.room
        if room is None or time.monotonic() - self._heard > STALE_SECONDS:
            return Verdict("no_signal")
        return verdict if verdict.name in (None, *room.takes) else Verdict("unknown")

    @property
    def needs_refresh(self) -> bool:
        return bool(self.room and self.room.has_empty) and self.presence.unnamed_seconds > CHANGED_SECONDS

    def scene(self) -> Scene:
        return Scene(self.name, self.verdict, time.monotonic() - self._heard, self._features)

    async def run(self) -> None:
        try:
            source = parse_source(self.source)
        except HushwaveError as error:
            self._lose(str(error))
            return
        async with aclosing(listen(source, self._window_seconds, self.vitals)) as signal:
            async for heard in signal:
                if isinstance(heard, Silence):
                    self.latest = None
                    self._lose(heard.reason)
                    continue
                self.latest = heard
                for tap in self._taps:
                    tap.put_nowait(heard)
                try:
                    self._hear(heard)
                except HushwaveError as error:
                    self._lose(str(error))

    async def record(self, seconds: float) -> list[Recording]:
        """The windows of the next `seconds` of signal."""
        tap: asyncio.Queue[Recording] = asyncio.Queue()
        self._taps.append(tap)
        try:
            pieces: list[Recording] = []
            while not pieces or (len(pieces) - 2) * self._window_seconds(pieces[0].radio) / 2 < seconds:
                pieces.append(await asyncio.wait_for(tap.get(), STALE_SECONDS))
            return pieces[2:]  # the first two reach back to before the call
        except TimeoutError:
            raise HushwaveError(f"The room {self.name} gave no signal, so nothing was kept. {self.trouble}") from None
        finally:
            self._taps.remove(tap)

    def _window_seconds(self, radio: Radio) -> float:
        room = self.room
        return (room.setup.recipe if room else find_recipe(self.home.settings().recipe)).window_seconds(radio)

    def _hear(self, recording: Recording) -> None:
        room = self.room
        if room is None or not room.takes:
            self._lose("Nobody is enrolled in this room yet.")
            return
        windows = describe_pieces(room.setup.recipe, [recording], room.setup.radio, "The live signal")
        before, visit, self._heard = self._outline(), self.presence.visit, time.monotonic()
        self.trouble = "" if len(windows) else "Too few packets are arriving."
        self.presence.observe(windows, room.judge, self._window_seconds(recording.radio) / 2, time.time())
        if self.presence.visit is not visit:
            self._released.clear()
            self.visits.extend([self.presence.visit] if self.presence.visit else [])
            if visit:
                self._refresh(room, visit)
        if self._outline() != before:
            self._on_change()

    def _outline(self) -> tuple[object, ...]:
        verdict, visit = self.presence.verdict, self.presence.visit
        return verdict.kind, verdict.name, visit and (visit.id, visit.stranger), self.trouble

    def _lose(self, trouble: str) -> None:
        before = self._outline()
        if trouble != self.trouble:
            log.info("%s: %s", self.name, trouble)
        self.trouble, self._heard = trouble, time.monotonic()
        self.presence.lose_signal()
        if self._outline() != before:
            self._on_change()

    def _refresh(self, room: Room, visit: Visit) -> None:
        """WiPIN's update strategy: a visit that has ended, and that the gallery is sure of, becomes a take."""
        name, now = visit.name, time.monotonic()
        if name is None or self._taps or self.home.switches().guest:
            return
        if name not in self._refreshed or now - self._refreshed[name] >= REFRESH_SECONDS:
            verdict = room.judge(visit.windows)
            if verdict.teaches and verdict.name == name:
                self._refreshed[name] = now
                lesson = asyncio.create_task(self._teach(room, name, visit))
                self._lessons.add(lesson)
                lesson.add_done_callback(self._lessons.discard)

    async def _teach(self, room: Room, name: str, visit: Visit) -> None:
        try:
            await asyncio.to_thread(teach, self.home, room.setup, name, visit.windows, "refreshed")
        except HushwaveError as error:
            log.warning("%s: a visit was not kept. %s", self.name, error)

    def _features(self, provider_secret: bytes) -> Vector | None:
        """One vector for each visit. Only the default recipe bounds what features show, so no other releases any."""
        room, visit = self.room, self.presence.visit
        if not (room and room.gallery and visit and room.setup.recipe_name == DEFAULT):
            return None
        if provider_secret not in self._released:
            chance = Chance(derive(visit.seed, provider_secret))
            self._released[provider_secret] = release(room.gallery, visit.windows, provider_secret, chance)
        return self._released[provider_secret]
