"""A home's term in the review of a model.

The galleries in use rest on visits that have no budget, so they are not consulted. The home fits others from the
recordings that pay for the review, and from no others.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace
from statistics import fmean

from hushwave_client.federation.families import Family
from hushwave_client.recognition.recipe import Enrollment, Recipe, Take
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import enrollment, takes
from hushwave_common.plan import Vector
from hushwave_common.review import opinion

HELD_OUT_ONE_IN = 3


def home_opinion(home: Home, family: Family, payers: Collection[str], model: Vector) -> Vector:
    """The mean over the rooms that have such recordings."""
    adopted, gains = [], []
    for room in family.rooms:
        if paid := [take for found, take in takes(home, room.setup.name).items() if found in payers]:
            material = enrollment(home, room.setup, paid)
            adopted.append(room.setup.recipe.enroll(material, model).adopted)
            gains.append(gain(room.setup.recipe, material, model) if adopted[-1] else 0.0)
    return opinion(fmean(adopted or [0]), fmean(gains or [0]))


def gain(recipe: Recipe, material: Enrollment, model: Vector) -> float:
    """By how much the model raises the part of each resident's newest takes that their older ones name rightly."""
    older, newest = _split(material.takes)
    if not newest:
        return 0.0
    galleries = (recipe.enroll(replace(material, takes=older), each) for each in (None, model))
    alone, together = (fmean(each.judge(take.windows).name == take.person for take in newest) for each in galleries)
    return together - alone


def _split(kept: Sequence[Take]) -> tuple[list[Take], list[Take]]:
    older, newest = [], []
    for person in dict.fromkeys(take.person for take in kept):
        theirs = [take for take in kept if take.person == person]
        cut = len(theirs) - len(theirs) // HELD_OUT_ONE_IN
        older += theirs[:cut]
        newest += theirs[cut:]
    return older, newest
