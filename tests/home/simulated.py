"""Homes enrolled from the simulator."""

from hushwave_client.storage.folder import Home
from hushwave_lab.loopback.agents import ROOM, enrollment_files, furnish, recording
from hushwave_lab.simulator.body import Body

__all__ = ["ROOM", "enrolled_home", "enrollment_files", "recording"]


def enrolled_home(folder, *people, takes=2, room=ROOM):
    """With default settings."""
    furnish(home := Home(folder), [Body.of(who) for who in people], takes, room)
    return home
