"""Simulated visits as the default recipe describes them, and made-up features whose structure a test chooses."""

from functools import cache

import numpy as np

from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.default.recipe import DefaultRecipe
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_lab.loopback.agents import ROOM
from hushwave_lab.simulator.body import Body

RECIPE = DefaultRecipe()
RADIO = Radio("esp32", 1, 52, 6)
ADA, BEN, CLEO, DEV = map(Body.of, ("Ada", "Ben", "Cleo", "Dev"))
WIDTH = 12


@cache
def visit(*bodies, activity="stand", seconds=4.0, take=0, room=ROOM):
    then, present = room.take(bodies, activity, take)
    return RECIPE.describe(then.packets(present, seconds))


def visits(*bodies, room=ROOM):
    """Later ones."""
    return [visit(*bodies, take=take, room=room) for take in range(100, 110)]


def enrollment(*bodies, empty=True, room=ROOM):
    takes = [Take(body.name, visit(body, take=take, room=room), "stand") for body in bodies for take in range(20)]
    return Enrollment(RADIO, takes, b"secret", visit(seconds=10, room=room) if empty else None)


def around(random, centre, spread=0.001, windows=8):
    """One visit: it misses the centre by about as much as its windows miss each other."""
    return random.normal(random.normal(centre, spread), spread, (windows, len(centre))).astype(np.float32)


def made_up(takes):
    return Enrollment(RADIO, takes, b"secret")
