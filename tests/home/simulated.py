"""Homes enrolled from the simulator."""

from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_files
from hushwave_client.storage.folder import Home
from hushwave_lab.simulator.body import ACTIVITIES, Body
from hushwave_lab.simulator.room import Room

ROOM = Room(1)


def recording(folder, who, activity="stand", take=0, seconds=3.0, room=ROOM):
    """`who` is a name, or None for the empty room."""
    path = folder / f"{who}-{activity}-{take}.csv"
    folder.mkdir(parents=True, exist_ok=True)
    path.write_bytes(room.capture([Body.of(who)] if who else [], activity, seconds, take))
    return path


def enrollment_files(folder, who, takes=2, room=ROOM):
    return [recording(folder, who, activity, take, room=room) for take in range(takes) for activity in ACTIVITIES]


def enrolled_home(folder, *people, takes=2, room=ROOM):
    home, files = Home(folder), folder.with_name(f"{folder.name}-files")
    for who in people:
        enrolling.enroll(home, who, describe_files(home, "main", enrollment_files(files, who, takes, room)))
    enrolling.keep_empty(home, describe_files(home, "main", [recording(files, None, seconds=6, room=room)]))
    return home
