"""Talking someone through a recording. The page and the terminal both only show what a guide says."""

import asyncio
import logging
import math
import os
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal

import msgspec

from hushwave_client.agent.monitor import RoomMonitor, Slice
from hushwave_client.capture.live.sources import Silence
from hushwave_client.capture.recording import Recording
from hushwave_client.capture.slices import in_a_row
from hushwave_client.presence.detector import HOLD_SECONDS, SLICE_SECONDS, STILL_SECONDS
from hushwave_client.recognition.fusion import FIRST
from hushwave_client.services.describing import Batch, describe_live
from hushwave_client.services.enrolling import enroll, keep_empty
from hushwave_client.services.passes import Pass, describe_passes
from hushwave_client.services.quality import Mistaken, Report, check_empty, check_enrollment, screen_receivers
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import known_name, resident_name
from hushwave_client.storage.recent import OUTCOME, expired
from hushwave_client.storage.rooms import residents
from hushwave_common.errors import HushwaveError, explained

Task = Literal["empty", "enroll", "test"]

PASSES, FURTHER_PASSES, FEWEST_PASSES = 8, 4, 3
"""For a new resident, for one who is enrolled in the room, and the least that is kept if they stop coming."""
LEAVE = "Leave the room, and take others and pets along."
COME, PAUSE, GO = "Walk in as you usually do.", "Pause where you usually would.", "Now walk out, and wait."
WALK_SECONDS, PAUSE_SECONDS, EMPTY_SECONDS, TEST_SECONDS, COMING_SECONDS = 8, 8, 15, 30, 60
CLEARING_SECONDS = STILL_SECONDS + 30
"""A door that was left open can keep the room occupied for nearly so long."""
BETWEEN_SECONDS = 1.5
SHORTEST_PASS, LONGEST_PASS = 4.0, 30.0
OPENING_SECONDS, SILENCE_SECONDS = 15, 4
"""That a radio may take to give its first signal, and that it may stay silent for afterwards."""
BLINK_SECONDS = 1.0
INSISTING_SECONDS = 600

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Progress:
    task: Task
    room: str
    name: str
    id: str = field(default_factory=lambda: os.urandom(8).hex())
    state: Literal["waiting", "recording", "keeping", "done", "failed"] = "waiting"
    say: str = ""
    activity: str = ""
    """It is "stand" while someone should come in or stay, and empty while nobody should."""
    left: int = 0
    """Seconds of this prompt, if it is counted down."""
    part: float = 0.0
    """Of the whole."""
    passes: int = 0
    of: int = 0
    warnings: list[str] = field(default_factory=list)
    advice: str = ""
    may_insist: bool = False
    """It failed on a check that can be set aside by starting it again with `anyway`."""

    @property
    def over(self) -> bool:
        return self.state in ("done", "failed")


def last_outcome(home: Home) -> Progress | None:
    """How the latest guide ended, for a day, and unless a resident was renamed or forgotten since."""
    if (record := home.store.get(OUTCOME, "")) is None:
        return None
    then, progress = msgspec.json.decode(record, type=tuple[float, Progress])
    return None if expired(then, time.time()) else progress


def dismiss_outcome(home: Home) -> None:
    home.store.delete(OUTCOME, "")


class Guide:
    """Its seconds are those of the signal, so the prompts wait for a radio that falters."""

    def __init__(self, monitor: RoomMonitor, task: Task, name: str = "", *, anyway: bool = False) -> None:
        if not monitor.sources:
            raise HushwaveError(
                f"The room {monitor.name} has no radio.",
                terminal="Give it one with `hushwave room set NAME SOURCE`, or give files.",
            )
        known, wanted = monitor.room.takes if monitor.room else {}, 0
        if task == "enroll":
            name = resident_name(name, residents(monitor.home))
            wanted = FURTHER_PASSES if name in known else PASSES
        elif task == "test":
            name = known_name(name, known, f"resident of the room {monitor.name}")
        self.progress = Progress(task, monitor.name, name, of=wanted)
        self.residents = residents(monitor.home)
        """All whom the progress may mention."""
        self._monitor, self._home, self._anyway = monitor, monitor.home, anyway
        self._pass: Pass | None = None
        self._occupied, self._evident_seconds, self._patience = False, 0.0, OPENING_SECONDS
        self._task = asyncio.create_task(
            self._run({"empty": self._empty, "enroll": self._enroll, "test": self._test}[task])
        )

    def cancel(self) -> None:
        """Too late once the recording is being kept."""
        if self.progress.state in ("waiting", "recording"):
            self._task.cancel()
            self._end(state="failed", say="Stopped. Nothing was kept.")

    async def _run(self, steps: Callable[[], Awaitable[Report]]) -> None:
        cut_short = "The agent stopped before the recording had ended. See who is enrolled, and start again."
        self._remember(replace(self.progress, state="failed", say=cut_short))
        try:
            with self._monitor.tap() as self._signal:
                report = await steps()
            self._end(state="done", say=report.outcome, warnings=report.warnings)
        except (HushwaveError, OSError) as error:
            self._end(state="failed", say=explained(error).plain, may_insist=isinstance(error, Mistaken))
        except Exception:
            log.exception("A guided recording failed.")
            self._end(state="failed", say="The recording failed, and nothing was kept. See the agent's log.")

    async def _empty(self) -> Report:
        await self._prompt("waiting", LEAVE, WALK_SECONDS)
        self._show(part=WALK_SECONDS / (WALK_SECONDS + EMPTY_SECONDS))
        before = self._evident_seconds
        slices = await self._prompt("recording", "Stay out while the empty room is recorded.", EMPTY_SECONDS)
        occupied = self._evident_seconds - before > EMPTY_SECONDS / 2

        def keep() -> Report:
            batch = describe_live(self._home, self._monitor.name, [("", list(in_a_row(slices, SLICE_SECONDS)))])
            report = check_empty(self._home, batch, anyway=self._anyway)
            if occupied and not self._anyway:
                raise Mistaken("Someone seemed to be in the room, so nothing was changed. Record it with nobody there.")
            keep_empty(self._home, batch)
            return report

        return await self._keep(keep)

    async def _enroll(self) -> Report:
        name, monitor = self.progress.name, self._monitor
        refused, monitor.refused = monitor.refused, None
        if self._anyway and refused and refused[0] == name and time.monotonic() - refused[1] < INSISTING_SECONDS:
            return await self._keep(lambda: self._keep_passes(refused[2]))
        passes = await self._passes()
        return await self._keep(lambda: self._keep_passes(describe_passes(self._home, monitor.name, passes)))

    def _keep_passes(self, batch: Batch) -> Report:
        name, room = self.progress.name, self._monitor.room
        try:
            report = check_enrollment(self._home, name, batch, anyway=self._anyway)
            if report.doubt and not self._anyway:
                raise Mistaken(f"{report.doubt} Nothing was kept yet.")
        except Mistaken:
            self._monitor.refused = name, time.monotonic(), batch
            raise
        batch, left_out = screen_receivers(self._home, name, batch)
        self.residents.append(enroll(self._home, name, batch)[0])
        if room is None or name not in room.takes:
            self._show(advice=f"People look different from day to day. Add a few passes of {name} on another day.")
        return replace(report, warnings=report.warnings + left_out)

    async def _passes(self) -> list[Pass]:
        passes: list[Pass] = []
        await self._prompt("waiting", LEAVE, WALK_SECONDS)
        if not await self._until(lambda: not self._occupied, LEAVE, "", CLEARING_SECONDS):
            raise HushwaveError("The room never looked empty, so nothing was kept. Take others and pets along.")
        for _ in range(2 * self.progress.of):
            if len(passes) == self.progress.of or (made := await self._one_pass()) is None:
                break
            passes += [made] * (made.seconds >= SHORTEST_PASS)
            self._show(passes=len(passes), part=len(passes) / self.progress.of)
        if len(passes) < FEWEST_PASSES:
            seen = f"only {len(passes)} whole pass{'es' * (len(passes) > 1)}" if passes else "nobody come and go"
            raise HushwaveError(
                f"The radio saw {seen}, so nothing was kept. Pause between the two radios, and go well away after it."
            )
        return passes

    async def _one_pass(self) -> Pass | None:
        """None if nobody came, or nobody left."""
        self._pass = made = Pass(time.time())
        if not await self._until(lambda: self._occupied, COME, "stand", COMING_SECONDS):
            return None
        made.time = time.time()
        if visit := self._monitor.tracker.visit:  # the room has noted this stay too, and must list it once
            made.id = visit.id
        await self._prompt("recording", PAUSE, PAUSE_SECONDS, "stand")
        if not await self._until(lambda: not self._occupied, GO, "", CLEARING_SECONDS):
            return None
        await self._prompt("waiting", GO, BETWEEN_SECONDS)
        return made

    async def _test(self) -> Report:
        name, monitor = self.progress.name, self._monitor
        out, back = "Walk out of the room.", "Come back in, and pause as you did before."
        if not await self._until(lambda: monitor.verdict.kind == "nobody", out, "", TEST_SECONDS):
            raise HushwaveError("The room never looked empty. Take others and pets along, and try once more.")
        self._show(part=0.5)
        if not await self._until(lambda: bool(monitor.verdict.name), back, "stand", TEST_SECONDS):
            raise HushwaveError(f"{name} was not recognised. Enroll once more: that adds to what is known.")
        if monitor.verdict.name != name:
            raise HushwaveError(f"{name} was taken for {monitor.verdict.name}. Enroll both once more.")
        return Report(f"Welcome back, {name}. It works.", [])

    async def _keep(self, keep: Callable[[], Report]) -> Report:
        self._show(state="keeping", say="Thank you. The recording is being checked.", activity="", left=0, part=1.0)
        return await asyncio.to_thread(keep)

    async def _prompt(self, state: str, say: str, seconds: float, activity: str = "") -> list[Recording]:
        slices = []
        while seconds > 0:
            self._show(state=state, say=say, activity=activity, left=math.ceil(seconds))
            slices.append(await self._next())
            seconds -= SLICE_SECONDS
        return slices

    async def _until(self, happened: Callable[[], bool], say: str, activity: str, seconds: float) -> bool:
        """Whether it came about, and lasted for more than a blink."""
        lasted = 0.0
        while seconds > 0 and lasted <= BLINK_SECONDS:
            self._show(state="waiting", say=say, activity=activity, left=0)
            await self._next()
            seconds, lasted = seconds - SLICE_SECONDS, lasted + SLICE_SECONDS if happened() else 0.0
        return lasted > 0

    async def _next(self) -> Recording:
        """The first receiver's next slice."""
        try:
            async with asyncio.timeout(self._patience):
                while True:
                    self._record(heard := await self._signal.get())
                    if heard.receiver == FIRST and not isinstance(heard.signal, Silence):
                        self._occupied, self._patience = heard.occupied, SILENCE_SECONDS
                        self._evident_seconds += SLICE_SECONDS * heard.evident
                        return heard.signal
                    if heard.receiver == FIRST:
                        self._show(state="waiting", say="Waiting for the radio's signal.", left=0)
        except TimeoutError:
            why = self._monitor.receivers[0].trouble or "Check its radio."
            raise HushwaveError(f"The room {self._monitor.name} gave no signal, so nothing was kept. {why}") from None

    def _record(self, heard: Slice) -> None:
        if self._pass and (heard.occupied or self._pass.slices):
            slices = (self._pass.slices if heard.occupied else self._pass.afterwards).setdefault(heard.receiver, [])
            if len(slices) * SLICE_SECONDS < LONGEST_PASS + HOLD_SECONDS:
                slices.append((None, False) if isinstance(heard.signal, Silence) else (heard.signal, heard.evident))

    def _show(self, **changes: object) -> None:
        self.progress = replace(self.progress, **changes)  # type: ignore[arg-type]

    def _end(self, **changes: object) -> None:
        self._show(activity="", left=0, **changes)
        self._pass = None
        self._remember(self.progress)

    def _remember(self, progress: Progress) -> None:
        with suppress(HushwaveError):  # on a full disk it is still shown
            if set(self.residents) <= set(residents(self._home)):
                self._home.store.put(OUTCOME, "", msgspec.json.encode((time.time(), progress)))
            else:
                dismiss_outcome(self._home)
