"""Talking someone through a recording. The page and the terminal both only show what a guide says."""

import asyncio
import logging
import math
import os
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, field, replace
from typing import Literal

from hushwave_client.agent.monitor import RoomMonitor as Watch
from hushwave_client.capture.recording import Recording
from hushwave_client.capture.slices import in_a_row
from hushwave_client.presence.detector import SLICE_SECONDS
from hushwave_client.services.describing import describe_live
from hushwave_client.services.enrolling import enroll, keep_empty
from hushwave_client.services.quality import Mistaken, Report, check_empty, check_enrollment, way_back
from hushwave_client.storage.names import known_name, resident_name
from hushwave_client.storage.rooms import residents
from hushwave_common.errors import HushwaveError

Task = Literal["empty", "enroll", "test"]

WALK_SECONDS, READY_SECONDS, PROMPT_SECONDS, EMPTY_SECONDS, TEST_SECONDS = 8, 3, 11, 15, 30
PROMPTS = {
    "stand": "Stand still, as you usually stand.",
    "wave": "Wave, with either arm.",
    "turn": "Turn a little to the left and to the right.",
    "squat": "Bend your knees and come up again, as far as is easy.",
    "step": "Step on the spot.",
}
SILENCE_SECONDS = 15
BLINK_SECONDS = 1.0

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
    """A key of PROMPTS while someone should be at the spot, and empty while nobody should."""
    left: int = 0
    """Seconds of this prompt."""
    part: float = 0.0
    """Of the whole."""
    warnings: list[str] = field(default_factory=list)
    may_insist: bool = False
    """It failed on a check that can be set aside by starting it again with `anyway`."""

    @property
    def over(self) -> bool:
        return self.state in ("done", "failed")


class Guide:
    """Its seconds are those of the signal, so the prompts wait for a radio that falters."""

    def __init__(self, watch: Watch, task: Task, name: str = "", *, anyway: bool = False) -> None:
        if not watch.sources:
            raise HushwaveError(
                f"The room {watch.name} has no radio. Give it one with `hushwave room set NAME SOURCE`, or give files."
            )
        if task == "enroll":
            name = resident_name(name, residents(watch.home))
        elif task == "test":
            name = known_name(name, watch.room.takes if watch.room else (), f"resident of the room {watch.name}")
        self.progress = Progress(task, watch.name, name)
        self.residents = residents(watch.home)
        """All whom the progress may mention."""
        self._watch, self._home, self._anyway = watch, watch.home, anyway
        self._planned = self._passed = self._seen = 0.0
        self._task = asyncio.create_task(
            self._run({"empty": self._empty, "enroll": self._enroll, "test": self._test}[task])
        )

    def cancel(self) -> None:
        """Too late once the recording is being kept."""
        if self.progress.state in ("waiting", "recording"):
            self._task.cancel()
            self._show(state="failed", say="Stopped. Nothing was kept.")

    async def _run(self, steps: Callable[[], Awaitable[Report]]) -> None:
        try:
            with self._watch.tap() as self._signal:
                report = await steps()
            self._show(state="done", say=report.outcome, warnings=report.warnings)
        except (HushwaveError, OSError) as error:
            may_insist = isinstance(error, Mistaken) and self.progress.task == "empty"
            self._show(state="failed", say=str(error), may_insist=may_insist)
        except Exception:
            log.exception("A guided recording failed.")
            self._show(state="failed", say="The recording failed, and nothing was kept. See the agent's log.")

    async def _empty(self) -> Report:
        self._planned = WALK_SECONDS + EMPTY_SECONDS
        await self._prompt("waiting", "Leave the room, and take others and pets along.", WALK_SECONDS)
        pieces = await self._prompt("recording", "Stay out while the empty room is recorded.", EMPTY_SECONDS)

        def keep() -> Report:
            batch = describe_live(self._home, self._watch.name, [("", pieces)])
            report = check_empty(self._home, batch, anyway=self._anyway)
            keep_empty(self._home, batch)
            return report

        return await self._keep(keep)

    async def _enroll(self) -> Report:
        self._planned = WALK_SECONDS + len(PROMPTS) * (READY_SECONDS + PROMPT_SECONDS)
        name, recorded = self.progress.name, []
        await self._prompt("waiting", "Go to the marked spot, alone.", WALK_SECONDS, "stand")
        for activity, words in PROMPTS.items():
            await self._prompt("waiting", words, READY_SECONDS, activity)
            recorded.append((activity, await self._prompt("recording", words, PROMPT_SECONDS, activity)))
        if self._seen < PROMPT_SECONDS:
            raise HushwaveError(
                "The radio saw nobody come, so nothing was kept. Stay on the spot throughout, and check "
                "that it lies between the two radios."
            )

        def keep() -> Report:
            batch = describe_live(self._home, self._watch.name, recorded)
            report = check_enrollment(self._home, name, batch)
            self.residents.append(enroll(self._home, name, batch)[0])
            doubts = [f"{report.doubt} {way_back(name)}"] if report.doubt else []
            return replace(report, warnings=[*doubts, *report.warnings])

        return await self._keep(keep)

    async def _test(self) -> Report:
        self._planned = 2 * TEST_SECONDS
        name, watch = self.progress.name, self._watch
        if not await self._until(lambda: watch.verdict.kind == "nobody", "Walk out of the room.", ""):
            raise HushwaveError("The room never looked empty. Take others and pets along, and try once more.")
        self._passed = TEST_SECONDS
        if not await self._until(lambda: bool(watch.verdict.name), "Come back, and stand on the spot.", "stand"):
            raise HushwaveError(f"{name} was not recognised. Enroll once more: that adds to what is known.")
        if watch.verdict.name != name:
            raise HushwaveError(f"{name} was taken for {watch.verdict.name}. Enroll both once more.")
        return Report(f"Welcome back, {name}. It works.", [])

    async def _keep(self, keep: Callable[[], Report]) -> Report:
        self._show(state="keeping", say="Thank you. The recording is being checked.", left=0, part=1.0)
        return await asyncio.to_thread(keep)

    async def _prompt(self, state: str, say: str, seconds: float, activity: str = "") -> list[Recording]:
        pieces = []
        while seconds > 0:
            self._show(state=state, say=say, activity=activity, left=math.ceil(seconds))
            pieces.append(await self._next())
            seconds -= SLICE_SECONDS
        return list(in_a_row(pieces, SLICE_SECONDS))

    async def _until(self, happened: Callable[[], bool], say: str, activity: str) -> bool:
        """Whether it came about, and lasted for more than a blink."""
        left, lasted = float(TEST_SECONDS), 0.0
        while left > 0 and lasted <= BLINK_SECONDS:
            self._show(say=say, activity=activity, left=math.ceil(left))
            await self._next()
            left, lasted = left - SLICE_SECONDS, lasted + SLICE_SECONDS if happened() else 0.0
        return lasted > 0

    async def _next(self) -> Recording:
        try:
            async with asyncio.timeout(SILENCE_SECONDS):
                while (reading := await self._signal.get()).receiver or not isinstance(
                    piece := reading.signal, Recording
                ):
                    pass
        except TimeoutError:
            why = self._watch.trouble or "Check its radio."
            raise HushwaveError(f"The room {self._watch.name} gave no signal, so nothing was kept. {why}") from None
        self._passed += SLICE_SECONDS
        self._seen += SLICE_SECONDS * (reading.evident and self.progress.state == "recording")
        self._show(part=min(1.0, self._passed / self._planned))
        return piece

    def _show(self, **changes: object) -> None:
        self.progress = replace(self.progress, **changes)  # type: ignore[arg-type]
