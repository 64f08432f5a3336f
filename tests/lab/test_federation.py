"""The lab's federation has the homes' own protection, and groups homes as a coordinator does."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.capture.recording import Radio
from hushwave_client.privacy.accountant import Budget, stage_noise
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.plan import RUN_SHARE, Plan, Stage
from hushwave_common.secagg.ring import MAX_COHORT, MAX_SUM, MIN_COHORT, STEPS_PER_UNIT, threshold
from hushwave_lab.evaluation.federation import cohorts, federated_models, pooled_models

SIZE = 20_000


class Counting:
    """A recipe whose shared model is the number of takes, in its first weight."""

    def plan(self, shape):
        return Plan((Stage(1, 0, SIZE, "sum"),))

    def learner(self, enrollment):
        return self

    def update(self, model, stage, chosen):
        return np.eye(1, SIZE, dtype=np.float32)[0] * len(chosen)


def homes(count, takes=1, width=2):
    take = Take("Ada", np.zeros((1, width), np.float32))
    return [Enrollment(Radio("array"), [take] * takes, bytes([number, width])) for number in range(count)]


@pytest.mark.parametrize(("count", "cohort"), [(3, 3), (40, 20)])
def test_a_federated_model_holds_every_homes_share_of_the_default_noise(count, cohort):
    (noise,) = stage_noise(Counting().plan(()), Budget(), RUN_SHARE)

    model = federated_models(Counting(), homes(count), Budget())[0]

    assert model[1:].std() == pytest.approx(noise * (count / (threshold(cohort) - 1)) ** 0.5, rel=0.03)
    assert np.array_equal(model * STEPS_PER_UNIT, np.rint(model * STEPS_PER_UNIT))


def test_a_home_counts_for_no_more_than_the_cap_but_the_pool_has_neither_cap_nor_noise():
    large = homes(3, takes=MAX_SUM)

    federated, pooled = federated_models(Counting(), large, Budget())[0], pooled_models(Counting(), large)[0]

    assert federated[0] == pytest.approx(MAX_SUM, abs=10)
    assert pooled[0] == 3 * MAX_SUM
    assert not pooled[1:].any()


def test_unlike_homes_federate_apart_and_too_few_work_alone():
    mixed = homes(3, takes=100, width=2) + homes(3, takes=200, width=4) + homes(2, width=6)

    models = federated_models(Counting(), mixed, Budget())

    assert [model[0] for model in models[:6]] == pytest.approx([300] * 3 + [600] * 3, abs=10)
    assert models[6:] == [None, None]


@given(st.integers(MIN_COHORT, 2000))
def test_cohorts_hold_everyone_once_and_keep_their_limits(count):
    assert [place for cohort in cohorts(count) for place in cohort] == list(range(count))
    assert all(MIN_COHORT <= len(cohort) <= MAX_COHORT for cohort in cohorts(count))
