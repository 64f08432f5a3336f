"""The open-set figures, on verdicts whose figures can be counted by hand."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.recipe import Verdict
from hushwave_common.manifest import Entry, Household
from hushwave_lab.evaluation.figures import error_curve, identity_figures
from hushwave_lab.evaluation.intervals import wilson
from hushwave_lab.evaluation.judging import Outcome
from hushwave_lab.evaluation.summary import summarise


def outcome(home, residents, answers):
    verdicts = {Entry(str(number), person, split="test"): said for number, (person, said) in enumerate(answers)}
    return Outcome(Household("0", home, residents), False, False, verdicts)


def test_figures_of_one_home_among_neighbours_and_strangers():
    answers = [
        ("Ada", Verdict("resident", "Ada", 9.0)),
        ("Ada", Verdict("resident", "Ben", 8.0)),
        ("Ben", Verdict("unknown", "Ben", 5.0)),
        ("Ben", Verdict("no_signal")),
        ("Cleo", Verdict("resident", "Ada", 7.0)),
        ("Gus", Verdict("resident", "Ada", 6.0)),
        *(("Gus", Verdict("unknown", "Ada", score)) for score in (3.0, 2.0, 1.0)),
        ("", Verdict("resident", "Ada", 9.0)),
    ]

    figures = identity_figures([outcome("north", ("Ada", "Ben"), answers), outcome("east", ("Cleo",), [])])

    expected = {"rank1": 0.5, "missed": 0.75, "wrong_name": 0.25, "strangers_named": 0.25, "neighbours_named": 1}
    assert figures == pytest.approx(expected | {"eer": 0.25, "fnir_at_fpir_5": 0.75})


def test_a_home_of_one_cannot_lift_rank1():
    pair = outcome("north", ("Ada", "Ben"), [("Ada", Verdict("unknown", "Ben", 0.0))])
    single = outcome("east", ("Cleo",), [("Cleo", Verdict("resident", "Cleo", 1.0))])

    assert identity_figures([pair, single]) == {"rank1": 0, "missed": 0.5, "wrong_name": 0}


def test_a_home_that_only_trains_cannot_lower_the_share_of_strangers_named():
    answers = [("Ada", Verdict("resident", "Ada", 1.0)), ("Gus", Verdict("resident", "Ada", 1.0))]
    idle = [(person, Verdict("unknown", "Cleo", 0.0)) for person, _ in answers]

    figures = identity_figures([outcome("north", ("Ada",), answers), outcome("east", ("Cleo",), idle)])

    assert figures["strangers_named"] == 1


def test_calibration_of_probabilities_that_can_be_counted_by_hand():
    answers = [
        (person, Verdict("unknown", "Ada", 0.0, probability=probability))
        for person, probability in [("Ada", 1.0), ("Ada", 0.9), ("Ada", 0.5), ("Ben", 0.5), ("Gus", 1.0)]
    ]

    summary = summarise([outcome("north", ("Ada", "Ben"), answers)])

    figures = {name: summary.figures[name].value for name in ("overconfidence", "brier", "brier_skill")}
    assert figures == pytest.approx({"overconfidence": -0.025, "brier": 0.1275, "brier_skill": 1 - 0.1275 / 0.1875})
    assert [(each.low, each.trials, each.rank1) for each in summary.reliability] == [(0.5, 2, 0.5), (0.9, 2, 1)]
    assert (summary.figures["rank1"].chance, summary.figures["brier"].chance) == (0.5, 0.25)
    assert {name: group.figures.get("rank1") for name, group in summary.by["person"].items()} == {
        "Ada": 1,
        "Ben": 0,
        "Gus": None,
    }


def test_no_error_in_a_few_recordings_is_no_certainty_however_many_homes_judge_them():
    answers = [("Ada", Verdict("resident", "Ada", 1.0)), *[("Gus", Verdict("unknown", "Ada", 0.0))] * 10]
    one = outcome("north", ("Ada",), answers)
    draws = [replace(one, household=replace(one.household, draw=str(draw))) for draw in range(5)]

    named = summarise(draws).figures["strangers_named"]

    assert (named.value, named.low, named.recordings, named.people) == (0, 0, 10, 1)
    assert named.high == pytest.approx(0.2775, abs=1e-4)


def test_an_interval_is_wider_where_the_errors_are_all_of_a_few_people():
    people = ("Ada", "Ben", "Cleo", "Dev")

    def missed(named):
        answers = [
            (person, Verdict("resident" if named(place, take) else "unknown", person, 0.0))
            for place, person in enumerate(people)
            for take in range(100)
        ]
        return summarise([outcome("north", people, answers)]).figures["missed"]

    spread, gathered = missed(lambda place, take: take % 2), missed(lambda place, take: place % 2)

    assert spread.value == gathered.value == 0.5
    assert (spread.low, spread.high) == pytest.approx(wilson(0.5, 400))
    assert gathered.high - gathered.low > 0.7


scores = st.lists(st.floats(-3, 3) | st.just(-np.inf), min_size=1).map(np.array)


@given(scores, scores)
def test_the_error_curve_runs_from_refusing_all_to_naming_all(residents, strangers):
    let_in, kept_out = error_curve(residents, strangers)

    assert (let_in[0], kept_out[0], let_in[-1], kept_out[-1]) == (0, 1, 1, 0)
    assert (np.diff(let_in) >= 0).all()
    assert (np.diff(kept_out) <= 0).all()
