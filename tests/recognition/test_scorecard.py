"""The scorecard, what it corrects, and several receivers' verdicts as one."""

import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.correction import Correction, most_probable
from hushwave_client.recognition.fusion import fuse
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.recognition.scorecard import DAY, Judgement, Outcome, score, wilson

HOME = ("Ada", "Ben")
NAMED, MISSED = Judgement("resident", "Ada", 0.5, 0.99), Judgement("unknown", "Ada", -0.5, 0.8)


def outcomes(count, person, judgement, days_ago=0):
    return [Outcome(person, judgement, -days_ago * DAY)] * count


def verdict(ada, ben, probability=0.95):
    best, top = max((("Ada", ada), ("Ben", ben)), key=lambda pair: pair[1])
    kind = "resident" if top > 0 else "unknown"
    return Verdict(kind, best, top, probability=probability, scores={"Ada": ada, "Ben": ben})


def test_wilsons_interval_is_newcombes():
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)


def test_the_interval_covers_the_truth_although_a_tenth_of_labels_is_wrong():
    chance, covered, plainly = random.Random(0), 0, 0
    for _ in range(100):
        labels = chance.choices(HOME, (9, 1), k=200)
        card = score([Outcome(label, NAMED if chance.random() < 0.8 else MISSED, 0) for label in labels], HOME, 0)
        covered += card.overall.interval[0] <= 0.8 <= card.overall.interval[1]
        plainly += wilson(card.overall.named, 200)[1] >= 0.8
    assert covered >= 95
    assert plainly < 50


@pytest.mark.parametrize(
    ("named", "missed", "wrong", "grade"),
    [(9, 0, 0, "unmeasured"), (18, 2, 2, "good"), (5, 5, 0, "fair"), (2, 18, 0, "poor"), (10, 0, 5, "wrong")],
)
def test_grades(named, missed, wrong, grade):
    seen = outcomes(named, "Ada", NAMED) + outcomes(missed, "Ada", MISSED) + outcomes(wrong, "Ben", NAMED)
    figures = score(seen + outcomes(50, "Ben", NAMED, days_ago=29), HOME, 0).overall
    assert (figures.named, figures.unknown, figures.wrong, figures.grade) == (named, missed, wrong, grade)


@pytest.mark.parametrize(("then", "now", "trend"), [(MISSED, NAMED, "better"), (NAMED, MISSED, "worse")])
def test_the_trend(then, now, trend):
    early, late = outcomes(10, "Ada", then, days_ago=10), outcomes(10, "Ada", now)
    assert [score(seen, HOME, 0).overall.trend for seen in (early + late, late)] == [trend, ""]


def test_strangers_who_were_named_raise_that_residents_threshold():
    barely = Judgement("resident", "Ada", 0.2, 0.99)
    for strangers, name in ((1, "Ada"), (4, None)):
        correction = Correction.fit(outcomes(6, "Ada", NAMED) + outcomes(strangers, None, barely), HOME)
        assert correction.apply(verdict(0.1, -1), 2).name == name
        assert [correction.apply(each, 2).name for each in (verdict(0.5, -1), verdict(-1, 0.1))] == ["Ada", "Ben"]


@pytest.mark.parametrize(("right", "least", "most"), [(45, 0.93, 0.95), (25, 0.5, 0.56)])
def test_probabilities_fall_to_chance_where_the_closest_resident_is_a_guess(right, least, most):
    sure = Judgement("unknown", "Ada", -0.5, 0.95)
    correction = Correction.fit(outcomes(right, "Ada", sure) + outcomes(50 - right, "Ben", sure), HOME)
    assert least <= correction.apply(verdict(-0.5, -1), 2).probability <= most


def test_being_away_tips_a_guess_but_no_name():
    assert most_probable(verdict(-0.5, -0.6, 0.6), {"Ada"}) == ("Ben", pytest.approx(0.4 / 0.52))
    assert most_probable(verdict(0.5, -0.6, 0.6), {"Ada"}) == ("Ada", pytest.approx(0.12 / 0.52))


SCORES = st.floats(-2, 2)


@given(st.lists(st.builds(verdict, SCORES, SCORES), min_size=1, max_size=4))
def test_receivers_together_give_only_a_name_that_one_gives_and_none_contradicts(verdicts):
    names, together = {each.name for each in verdicts}, fuse([*verdicts, Verdict("nobody", "Ben", -1)])
    assert together.name is None or names - {None} == {together.name}
    assert together.name in names or len(names) > 1


def test_a_lucky_receiver_is_outweighed():
    assert [fuse([verdict(0.1, -1), verdict(other, -2)]).name for other in (-0.05, -0.5)] == ["Ada", None]
