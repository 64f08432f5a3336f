"""Random ways to place a set's people in homes."""

from collections.abc import Sequence

import numpy as np

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Household


def draw_households(people: Sequence[str], homes: int, size: int = 2, draws: int = 3, seed: int = 0) -> list[Household]:
    """Each draw fills `homes` homes with `size` people each. Whoever is left over is a stranger in it."""
    if homes * size > len(people):
        raise HushwaveError(
            f"{homes} homes of {size} take {homes * size} people, and {len(people)} have enroll rows. "
            "Lower --homes or --home-size."
        )
    random, households = np.random.default_rng(seed), []
    for draw in range(1, draws + 1):
        places = random.permutation(len(people))[: homes * size].reshape(homes, size)
        for home, chosen in enumerate(places, 1):
            households.append(Household(str(draw), f"home-{home}", tuple(sorted(people[place] for place in chosen))))
    return households
