"""The open-set figures, on verdicts whose figures can be counted by hand."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.recipe import Verdict
from hushwave_common.manifest import Entry, Household
from hushwave_lab.evaluation.figures import error_curve, identity_figures
from hushwave_lab.evaluation.judging import Outcome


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


scores = st.lists(st.floats(-3, 3) | st.just(-np.inf), min_size=1).map(np.array)


@given(scores, scores)
def test_the_error_curve_runs_from_refusing_all_to_naming_all(residents, strangers):
    let_in, kept_out = error_curve(residents, strangers)

    assert (let_in[0], kept_out[0], let_in[-1], kept_out[-1]) == (0, 1, 1, 0)
    assert (np.diff(let_in) >= 0).all()
    assert (np.diff(kept_out) <= 0).all()
