"""Real homes, enrolled from the simulator, and their agents."""

from collections.abc import Sequence
from pathlib import Path

from hushwave_client.federation.joining import join
from hushwave_client.recognition.catalog import DEFAULT
from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import enroll_together
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_common.certificates import Role
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.processes import Child
from hushwave_lab.simulator.body import ACTIVITIES, Body
from hushwave_lab.simulator.room import Room

ROOM = Room(1)


def simulated_home(folder: Path, residents: Sequence[str], takes: int = 1, recipe: str = DEFAULT) -> Home:
    """Each resident has `takes` recordings of each activity, which are left in a folder beside the home."""
    home, files, batches = Home(folder), folder.with_name(f"{folder.name}-files"), {}
    home.change_setting("recipe", to=recipe)
    home.change_setting("page", "port", to=0)
    files.mkdir()
    for name in residents:
        paths = {files / f"{name}-{each}-{take}.csv": (each, take) for take in range(takes) for each in ACTIVITIES}
        for path, (activity, take) in paths.items():
            path.write_bytes(ROOM.capture([Body.of(name)], activity, take=take))
        batches[name] = describe_files(home, DEFAULT_ROOM, list(paths))
    enroll_together(home, batches)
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
