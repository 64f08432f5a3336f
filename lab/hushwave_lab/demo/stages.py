"""Where the demo's signal comes from: a simulated room, or a set of real recordings."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Manifest, read_households, read_manifest
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_lab.loopback import agents
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.radio import SimulatedRadio
from hushwave_lab.simulator.room import QUIET, Room

ROOM = "hall"
HOUSEHOLDS = {
    "alder": ("Ada", "Ben"),
    "birch": ("Cleo", "Dev"),
    "cedar": ("Eve", "Finn"),
    "damson": ("Gus", "Hana"),
}
VISITOR = "Ivo"
ROOMS = [Room(seed, QUIET) for seed in (401, 164, 88, 155)]
"""Good boards, in rooms picked so that each household's people differ clearly. In most rooms they do not."""
TAKES, TAKE_SECONDS = 40, 1.0
"""Visits of each resident. Noise is sized to one recording, so private training learns from many short ones."""
SPEED = 4
"""Seconds of signal in each real one."""


class Stage(Protocol):
    """One home's room."""

    @property
    def name(self) -> str: ...

    @property
    def residents(self) -> Sequence[str]: ...

    @property
    def stranger(self) -> str | None: ...

    def enrollment(self, person: str) -> dict[Path, str]:
        """Files, each with its activity."""

    def empty_room(self) -> list[Path]: ...

    def show(self, home: Home, person: str | None) -> None:
        """Put someone, or no one, in front of the home's radio."""


@dataclass
class Simulated:
    name: str
    residents: Sequence[str]
    radio: SimulatedRadio
    folder: Path
    stack: ExitStack
    stranger: str = VISITOR

    def enrollment(self, person: str) -> dict[Path, str]:
        return {self._file(person, take): "stand" for take in range(TAKES)}

    def empty_room(self) -> list[Path]:
        return [self._file(None, take) for take in range(8)]

    def show(self, home: Home, person: str | None) -> None:
        self.radio.show([Body.of(person)] if person else [])
        if ROOM not in home.settings().rooms:
            self.stack.enter_context(self.radio)
        home.change_setting("rooms", ROOM, "source", to=self.radio.source)

    def _file(self, person: str | None, take: int) -> Path:
        return agents.recording(self.folder / self.name, person, "stand", take, TAKE_SECONDS, self.radio.room)


@dataclass
class Recorded:
    name: str
    residents: Sequence[str]
    strangers: Sequence[str]
    manifest: Manifest

    @property
    def stranger(self) -> str | None:
        return next(iter(self.strangers), None)

    def enrollment(self, person: str) -> dict[Path, str]:
        return {self.manifest.file(entry): entry.activity for entry in self.manifest.enroll if entry.person == person}

    def empty_room(self) -> list[Path]:
        return []

    def tests(self, people: Sequence[str]) -> dict[Path, str]:
        return {self.manifest.file(entry): entry.person for entry in self.manifest.test if entry.person in people}

    def show(self, home: Home, person: str | None) -> None:
        """Replays the person's first test recording, over and over."""
        path = next(iter(self.tests([person])), None) if person else None
        source = f"replay:{path.absolute()}?loop=yes&speed={SPEED}" if path else ""
        home.change_setting("rooms", ROOM, "source", to=source)


def simulated_stages(folder: Path, stack: ExitStack) -> list[Simulated]:
    folder.mkdir()
    return [
        Simulated(name, residents, SimulatedRadio(room, SPEED), folder, stack)
        for room, (name, residents) in zip(ROOMS, HOUSEHOLDS.items(), strict=True)
    ]


def recorded_stages(folder: Path) -> list[Recorded]:
    """The homes of the first draw. Whoever lives in none of them is a stranger."""
    manifest = read_manifest(folder)
    households = read_households(manifest.folder / "households.csv", manifest)
    drawn = [household for household in households if household.draw == households[0].draw]
    if len(drawn) < MIN_COHORT:
        raise HushwaveError(f"The first draw has {len(drawn)} homes, and training needs {MIN_COHORT}. Add some.")
    housed = {person for household in drawn for person in household.residents}
    strangers = sorted({entry.person for entry in manifest.test if entry.person} - housed)
    return [Recorded(f"home-{n}", household.residents, strangers, manifest) for n, household in enumerate(drawn, 1)]
