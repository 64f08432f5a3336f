"""A home pays only for a run that can gain, whatever the coordinator asks, and gives a lost model back."""

from contextlib import suppress

import numpy as np
import pytest

from hushwave.v1 import home_pb2
from hushwave.v1 import round_pb2 as wire
from hushwave.v1.replica_pb2 import FamilyRecord
from hushwave_client.federation.families import families, is_fresh, take_model
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_files
from hushwave_common.wire import digest
from hushwave_server.cluster.roster import Part
from hushwave_server.training.aggregation import RoundFailed
from hushwave_server.training.policy import lost_model
from tests.home.simulated import recording
from tests.privacy.cohort import replies_of
from tests.privacy.conftest import PEOPLE


def refusals(cohort, **fields):
    seen = []
    with suppress(RoundFailed):
        cohort.round(cohort.announce(**fields), seen=seen)
    return set(replies_of(seen, "refusal").values())


def add_recordings(cohort, folder, homes, takes):
    for each, person in list(zip(cohort.homes.values(), PEOPLE, strict=True))[:homes]:
        files = [recording(folder, person, take=take) for take in takes]
        enrolling.enroll(each.home, person, describe_files(each.home, "main", files))


def fresh(cohort):
    return [is_fresh(each.home, families(each.home)[cohort.family.id]) for each in cohort.homes.values()]


@pytest.mark.slow
def test_a_second_run_is_paid_for_only_once_homes_have_doubled_their_recordings(cohort, tmp_path):
    assert not refusals(cohort, run="first", number=cohort.family.plan.rounds - 1, share=0.1)
    add_recordings(cohort, tmp_path, 3, [50])
    paid = read_ledger(cohort.first.home).accounts
    assert refusals(cohort, run="second") == {wire.REFUSAL_NO_GAIN}
    assert read_ledger(cohort.first.home).accounts == paid

    add_recordings(cohort, tmp_path, 2, range(51, 50 + len(cohort.family.recordings)))
    assert fresh(cohort) == [True, True, False, False]
    assert not refusals(cohort, run="second")


def test_a_run_that_was_cut_off_can_be_made_again_but_one_that_ended_cannot(cohort):
    with suppress(RoundFailed):
        cohort.round(cohort.announce(share=0.1), bend=lambda _, step: None if step.HasField("survivors") else step)
    assert all(fresh(cohort))
    for each in cohort.homes.values():
        take_model(each.home, home_pb2.Model(family=cohort.family.id, weights=bytes(4 * cohort.family.plan.size)))
    assert not any(fresh(cohort))


def test_a_home_gives_back_the_model_that_it_holds_unless_paused(cohort):
    def recall(model):
        return cohort.first(wire.RoundStep(serial=1, recall=wire.Recall(family=cohort.family.id, model=model)))

    weights = np.zeros(cohort.family.plan.size, "<f4").tobytes()
    take_model(cohort.first.home, home_pb2.Model(family=cohort.family.id, weights=weights))
    assert recall(digest(weights)).model == weights
    assert recall("another").HasField("refusal")
    cohort.first.home.switch(paused=True)
    assert recall(digest(weights)).HasField("refusal")


@pytest.mark.parametrize(("held", "lost"), [("aa", None), ("aaa", ("a", 3)), ("aaa    ", None), ("abbb ", ("b", 3))])
def test_a_few_homes_cannot_plant_a_model(held, lost):
    online = [Part(True, False, model.strip(), ()) for model in held]
    assert lost_model(online, FamilyRecord()) == lost
    assert lost_model(online, FamilyRecord(model="c")) is None
