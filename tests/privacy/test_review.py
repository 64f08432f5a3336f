"""A review of a model is a noised secure sum, paid from the budget, of what only the paying recordings show."""

from contextlib import suppress
from types import SimpleNamespace

import numpy as np
import pytest

from hushwave.v1 import home_pb2
from hushwave.v1 import round_pb2 as wire
from hushwave_client.federation.families import declarations, take_model
from hushwave_client.federation.reviewing import gain
from hushwave_client.federation.shard import Reviewer
from hushwave_client.privacy.accountant import Budget, round_cost, stage_noise
from hushwave_client.privacy.ledger import EVERYTHING, editing_ledger, read_ledger
from hushwave_client.recognition.recipe import Enrollment, Take, Verdict
from hushwave_common.review import REVIEW_PLAN, REVIEW_SHARE, opinion, review_of
from hushwave_common.secagg.ring import decode
from hushwave_common.wire import digest
from hushwave_server.training.aggregation import RoundFailed
from tests.privacy.cohort import replies_of, run_round


@pytest.fixture
def review(cohort):
    """Makes a round that reviews a model which all hold, and gives its sum and the refusals."""
    weights = bytes(4 * cohort.family.plan.size)
    for each in cohort.homes.values():
        take_model(each.home, home_pb2.Model(family=cohort.family.id, weights=weights))

    def make(**fields):
        usual, seen, opened = {"review": digest(weights), "share": REVIEW_SHARE, "model": bytes(8)}, [], None
        with suppress(RoundFailed):
            opened = run_round(cohort.homes, cohort.announce(**usual | fields), REVIEW_PLAN.size, seen=seen)
        return opened, set(replies_of(seen, "refusal").values())

    return make


def spent(cohort):
    return read_ledger(cohort.first.home).spent(cohort.family.recordings, Budget())


@pytest.mark.slow
def test_a_home_pays_a_twentieth_for_one_review_and_for_no_other(cohort, review):
    assert review(share=0.06) == (None, {wire.REFUSAL_MALFORMED})
    assert review(review="another") == (None, {wire.REFUSAL_UNAVAILABLE})
    assert set(spent(cohort)) == {0}

    opened, refusals = review()
    assert (len(opened.homes), refusals) == (4, set())
    assert Budget().part_spent(round_cost(1.0, opened.noise)) <= max(spent(cohort)) <= REVIEW_SHARE
    assert min(paid := spent(cohort)) > 0.99 * REVIEW_SHARE
    assert [family.reviewed for family in declarations(cohort.first.home, 0)] == [True]
    assert (review(), spent(cohort)) == ((None, {wire.REFUSAL_NO_GAIN}), paid)


@pytest.mark.slow
def test_only_recordings_that_pay_are_looked_at_and_noise_is_added(cohort, review, monkeypatch):
    home, family, looked_at = cohort.first.home, cohort.family, []
    recipe = type(family.rooms[0].setup.recipe)
    enroll = recipe.enroll
    monkeypatch.setattr(recipe, "enroll", lambda *given: looked_at.append(len(given[1].takes)) or enroll(*given))
    (noise,) = stage_noise(REVIEW_PLAN, Budget(), REVIEW_SHARE)

    def contribute():
        looked_at.clear()
        return decode(Reviewer(home, family).contribute(cohort.announce(), noise, 0))

    contribute()
    assert max(looked_at) == len(family.recordings)  # control
    for gone, left in ((family.recordings[:2], len(family.recordings) - 2), (family.recordings, 0)):
        with editing_ledger(home) as ledger:
            ledger.charge(gone, EVERYTHING)
        contribute()
        assert max(looked_at, default=0) == left
    assert np.std([contribute() for _ in range(60)]) == pytest.approx(noise / 2**0.5, rel=0.35)


def test_no_two_opinions_are_further_apart_than_the_accountant_assumes():
    opinions = [opinion(adopted, gained) for adopted in (-1, 0, 1, 2) for gained in (-1, 0, 1)]
    assert max(np.linalg.norm(one - other) for one in opinions for other in opinions) == pytest.approx(1)


def test_a_sum_is_read_as_a_count_and_a_mean_with_their_errors():
    review = review_of(opinion(1, 0.3) + opinion(1, 0.1) + opinion(0, 0) + opinion(0, 0), 4, noise=2**0.5)
    figures = review.adopted, review.adopted_error, review.gain, review.gain_error
    assert figures == pytest.approx((2, 2, 0.1, 0.5))


def test_the_gain_is_measured_on_each_residents_newest_takes_which_no_gallery_has_seen():
    def enroll(material, model):
        assert sorted(take.windows for take in material.takes) == ["Ada 0", "Ada 1", "Ben 0", "Ben 1"]
        return SimpleNamespace(judge=lambda windows: Verdict("resident", windows[:3] if model else "Ada"))

    takes = [Take(person, f"{person} {number}") for number in range(3) for person in ("Ada", "Ben")]
    assert gain(SimpleNamespace(enroll=enroll), Enrollment(None, takes, b""), "a model") == 0.5
