"""Real homes, enrolled from the simulator, and their agents."""

from collections.abc import Sequence
from pathlib import Path

from hushwave_client.federation.joining import join
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import enroll_together, keep_empty
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_common.certificates import Role
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.processes import Child
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.room import QUIET, Room

ROOM = Room(454, noise=QUIET)
"""A good board, in a room where people differ more than in most, so that what follows a name can be shown."""
VISITS = 5
"""In each take of an enrollment."""


def recording(
    folder: Path,
    who: str | Body | None,
    activity: str = "stand",
    take: int = 0,
    seconds: float = 2.0,
    room: Room = ROOM,
) -> Path:
    """A file of one visit, or of the empty room."""
    body = Body.of(who) if isinstance(who, str) else who
    folder.mkdir(parents=True, exist_ok=True)
    path = folder / f"{body.name if body else None}-{activity}-{take}.csv"
    path.write_bytes(room.capture([body] if body else [], activity, seconds, take))
    return path


def enrollment_files(folder: Path, who: str | Body, takes: int = 2, room: Room = ROOM) -> list[Path]:
    """Separate visits to the spot. Of the takes below 10,000 it uses only 0."""
    return [recording(folder, who, take=10_000 * visit, room=room) for visit in range(VISITS * takes)]


def furnish(home: Home, residents: Sequence[Body], takes: int, room: Room = ROOM, name: str = DEFAULT_ROOM) -> None:
    """Records the room empty and enrolls the residents. The recordings are left in a folder beside the home."""
    folder = home.folder.with_name(f"{home.folder.name}-files")
    keep_empty(home, describe_files(home, name, [recording(folder, None, seconds=6, room=room)]))
    files = {body.name: enrollment_files(folder, body, takes, room) for body in residents}
    if files:
        enroll_together(home, {who: describe_files(home, name, paths) for who, paths in files.items()})


def simulated_home(folder: Path, residents: Sequence[str], takes: int = 1, recipe: str = DEFAULT) -> Home:
    """A furnished home whose page takes any free port."""
    home = Home(folder)
    home.change_setting("recipe", to=recipe)
    home.change_setting("page", "port", to=0)
    home.change_setting("page", "search_on", to="127.0.0.1")
    furnish(home, [Body.of(name) for name in residents], takes)
    return home


def start_agent(federation: Federation, home: Home) -> Child:
    """It joins under the name of its folder."""
    join(home, federation.invite(Role.HOME, home.folder.name))
    return federation.spawn(home.folder.name, "agent", "--home", home.folder)


def train(federation: Federation, homes: int) -> None:
    """Lets a paused federation make one run, once so many homes are ready, and waits until all hold its model."""
    operator = federation.operator
    federation.wait_for(lambda: [each.homes for each in operator.training().families] == [homes], "the homes")
    operator.resume()
    federation.wait_for(lambda: federation.replicas[0].events("model published"), "the run", 600)
    federation.wait_for(lambda: all(any(home.models.values()) for home in operator.homes()), "the homes' models")
