"""Homes enrolled from the simulator."""

import os
import time

from hushwave_client.recognition.fusion import FIRST
from hushwave_client.services.visits import keep_visit, label_visit
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import room_key
from hushwave_client.storage.recent import RecentVisit
from hushwave_client.storage.rooms import rooms
from hushwave_lab.loopback.agents import ROOM, enrollment_files, furnish, recording
from hushwave_lab.simulator.body import Body

__all__ = ["ROOM", "enrolled_home", "enrollment_files", "recording", "visited"]


def enrolled_home(folder, *people, takes=2, room=ROOM):
    """With default settings."""
    furnish(home := Home(folder), [Body.of(who) for who in people], takes, room)
    return home


def visited(home, windows, label=None, source="confirmed", when=None, visit_id=None, room="main"):
    """Keeps a visit as the agent does when it ends, labels it if asked, and gives its id."""
    heard = windows if isinstance(windows, dict) else {FIRST: windows}
    facts = visit_id or os.urandom(8).hex(), room_key(home.store, room), when or time.time(), 10.0
    keep_visit(home, room, RecentVisit(*facts, whole=True), heard, rooms(home)[room].judge_all(heard).name)
    if label:
        label_visit(home, room, facts[0], label, source)
    return facts[0]
