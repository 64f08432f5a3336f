"""A home's recordings in one round: charged to the ledger, then turned into a protected update."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import compress

import numpy as np
from numpy.typing import NDArray

from hushwave.v1.round_pb2 import Announcement
from hushwave_client.federation.families import Family
from hushwave_client.federation.participation import keep_participation, participation
from hushwave_client.federation.reviewing import home_opinion
from hushwave_client.privacy.accountant import Budget, Cost, round_cost
from hushwave_client.privacy.ledger import EVERYTHING, Ledger, editing_ledger
from hushwave_client.privacy.update import protected_update
from hushwave_client.recognition.recipe import Learner
from hushwave_client.storage.folder import Home
from hushwave_client.storage.models import models
from hushwave_client.storage.rooms import enrollment, takes
from hushwave_common.chance import Chance
from hushwave_common.plan import Vector
from hushwave_common.review import REVIEW_PLAN
from hushwave_common.secagg.ring import Words
from hushwave_common.wire import weights_of


class Shard:
    """The takes that may train, of all a family's rooms, as one learner."""

    def __init__(self, home: Home, family: Family) -> None:
        self.home, self.family = home, family
        self.recordings: list[str] = []
        self._learners: list[tuple[Learner, int, int]] = []
        allowed = set(family.recordings)
        for room in family.rooms:
            kept = {found: take for found, take in takes(home, room.setup.name).items() if found in allowed}
            learner = room.setup.recipe.learner(enrollment(home, room.setup, list(kept.values())))
            self._learners.append((learner, len(self.recordings), len(self.recordings) + len(kept)))
            self.recordings += kept

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        parts = [
            learner.update(model, stage, mine)
            for learner, start, stop in self._learners
            if len(mine := chosen[(start <= chosen) & (chosen < stop)] - start)
        ]
        total = reduce(np.add, parts)
        return np.asarray(total if self.family.plan.private else total / len(parts), np.float32)

    def contribute(self, announcement: Announcement, noise: float, now: float) -> Words:
        """Every recording with budget left pays, sampled or not. With none left, the home still adds its noise."""
        plan, budget = self.family.plan, Budget.of(self.home.settings().privacy)
        stage, _ = plan.locate(announcement.number)
        cost = round_cost(plan.stages[stage].sample_rate, noise) if plan.private else EVERYTHING
        with editing_ledger(self.home) as ledger:
            eligible = _charge(ledger, self.recordings, budget, cost, regardless=not plan.private)
            ledger.begin_round(announcement.serial, now)
            payers = list(compress(self.recordings, eligible))
            paid = participation(self.home, self.family.id).after_paying(announcement.run, announcement.number, payers)
            keep_participation(self.home, self.family.id, paid)
        model, cohort = weights_of(announcement.model, plan), len(announcement.cohort)
        return protected_update(
            self, plan, stage, model, eligible=eligible, noise=noise, cohort=cohort, chance=Chance()
        )


@dataclass(frozen=True)
class Reviewer:
    """A shard for a review, whose update is the home's opinion of the shared model that it holds."""

    home: Home
    family: Family

    def update(self, model: Vector, stage: int, chosen: NDArray[np.intp]) -> Vector:
        recordings = self.family.recordings
        return home_opinion(self.home, self.family, {recordings[place] for place in chosen}, model)

    def contribute(self, announcement: Announcement, noise: float, now: float) -> Words:
        home, family = self.home, self.family
        budget, model = Budget.of(home.settings().privacy), weights_of(models(home)[family.id].weights, family.plan)
        with editing_ledger(home) as ledger:
            eligible = _charge(ledger, family.recordings, budget, round_cost(1.0, noise))
            ledger.begin_round(announcement.serial, now)
            keep_participation(home, family.id, replace(participation(home, family.id), reviewed=True))
        cohort = len(announcement.cohort)
        return protected_update(
            self, REVIEW_PLAN, 0, model, eligible=eligible, noise=noise, cohort=cohort, chance=Chance()
        )


def _charge(
    ledger: Ledger, recordings: list[str], budget: Budget, cost: Cost, *, regardless: bool = False
) -> NDArray[np.bool_]:
    """Charges the recordings that can afford it, and marks them."""
    eligible = (np.array(ledger.spent(recordings, budget, after=cost)) <= 1) | regardless
    ledger.charge(list(compress(recordings, eligible)), cost)
    return eligible
