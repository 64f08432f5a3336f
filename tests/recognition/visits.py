"""Simulated visits, as the default recipe describes them."""

from functools import cache

from hushwave_client.capture.cleaning import clean
from hushwave_client.capture.feed import Feed
from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.default.recipe import DefaultRecipe
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_lab.simulator.body import ACTIVITIES, Body
from hushwave_lab.simulator.room import Room

RECIPE = DefaultRecipe()
RADIO = Radio("esp32", 1, 52, 6)
ROOM = Room(1)
ADA, BEN, CLEO, DEV = map(Body.of, ("Ada", "Ben", "Cleo", "Dev"))


@cache
def visit(*bodies, activity="stand", seconds=3.0, take=0, room=ROOM):
    return RECIPE.describe(clean(Feed().take(room.capture(bodies, activity, seconds, take))).recording)


def visits(*bodies, room=ROOM):
    """Later ones, with every activity."""
    return [visit(*bodies, activity=activity, take=take, room=room) for take in (1, 2) for activity in ACTIVITIES]


def enrollment(*bodies, empty=True, room=ROOM):
    takes = [
        Take(body.name, visit(body, activity=activity, seconds=10, room=room), activity)
        for body in bodies
        for activity in ACTIVITIES
    ]
    return Enrollment(
        RADIO, takes, f"secret of room {room.seed}".encode(), visit(seconds=10, room=room) if empty else None
    )
