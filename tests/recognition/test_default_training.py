"""What the accountant relies on in the default recipe's updates, and what homes do with the model."""

from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.default.encoder import CENTRE, HEAD, WHITENING, SharedLayers
from hushwave_client.recognition.recipe import Take
from hushwave_lab.evaluation.federation import federated_models
from tests.recognition.visits import RECIPE, WIDTH, around, made_up

PLAN = RECIPE.plan((WIDTH,))


def home_of(random, lengths, scale=1.0):
    return made_up([Take("ab"[n % 2], random.normal(0, scale, (n, WIDTH)).astype("f4")) for n in lengths])


@settings(deadline=None, derandomize=True, max_examples=60)
@given(
    st.lists(st.integers(1, 200), min_size=1, max_size=6),
    st.sampled_from([0, 1e-7, 1e-3, 1, 1e4]),
    st.sampled_from([0, 1, 1e3, 1e30]),
    st.sampled_from(range(len(PLAN.stages))),
)
def test_an_update_is_a_sum_of_short_terms_that_each_depend_on_one_take(lengths, scale, model_scale, stage):
    random = np.random.default_rng(len(lengths))
    home, model = home_of(random, lengths, scale), random.normal(0, model_scale, PLAN.size).astype(np.float32)

    terms = [RECIPE.learner(replace(home, takes=[take])).update(model, stage, np.array([0])) for take in home.takes]
    learner = RECIPE.learner(home)

    assert np.linalg.norm(terms, axis=1).max() <= 1 + 1e-5
    assert terms[0].shape == (PLAN.stages[stage].size,)
    assert np.allclose(learner.update(model, stage, np.arange(len(lengths))), np.sum(terms, axis=0), atol=1e-4)
    assert np.allclose(learner.update(model, stage, np.array([len(lengths) - 1])), terms[-1], atol=1e-5)


@pytest.mark.parametrize("stage", [CENTRE, WHITENING, HEAD])
def test_a_take_uses_its_whole_allowance_unless_it_has_too_few_features(stage):
    home, model = home_of(np.random.default_rng(0), [5]), np.zeros(PLAN.size, np.float32)
    older = replace(home, takes=[replace(take, windows=take.windows[:, :-1]) for take in home.takes])

    lengths = [np.linalg.norm(RECIPE.learner(each).update(model, stage, np.array([0]))) for each in (home, older)]

    assert lengths == pytest.approx([1, 0], abs=1e-5)


class Town:
    """People differ a little in six features, and one person's visits differ a lot in the other six."""

    def __init__(self):
        self.random = np.random.default_rng(0)
        self.bodies = 0.25 + np.c_[self.random.normal(0, 0.01, (12, 6)), np.zeros((12, 6))]

    def visit(self, person, moving=0.03):
        movement = np.r_[np.zeros(6), self.random.normal(0, moving, 6)]
        return around(self.random, self.bodies[person] + movement, 0.004, windows=2)

    def home(self, people, visits, moving=0.03):
        takes = [Take(str(person), self.visit(person, moving)) for person in people for _ in range(visits)]
        return replace(made_up(takes), secret=bytes(people))


@pytest.fixture(scope="module")
def trained():
    town = Town()
    return town, federated_models(RECIPE, [town.home([n, n + 1], 400) for n in range(2, 12, 2)], Budget())[0]


def test_a_home_that_enrolled_standing_still_learns_from_others_what_moving_does(trained):
    town, model = trained
    home, seen = town.home([0, 1], 20, moving=0), [(str(n % 2), town.visit(n % 2)) for n in range(200)]

    def rank1(gallery):
        return np.mean([gallery.judge(windows).best == person for person, windows in seen])

    assert rank1(RECIPE.enroll(home, model)) > rank1(RECIPE.enroll(home, None)) + 0.05


def test_the_head_brings_back_the_directions_in_which_people_differ(trained):
    layers = SharedLayers.of(trained[1], WIDTH)

    of_people, of_movements = np.linalg.norm(layers.head.reshape(2, -1), axis=1)

    assert of_people > 3 * of_movements


def test_a_model_says_whether_it_is_mostly_noise(trained):
    town, model = trained
    (scant, *_) = federated_models(RECIPE, [town.home([n, n + 1], 3) for n in range(2, 8, 2)], Budget())

    assert [SharedLayers.of(each, WIDTH).precise for each in (model, scant)] == [True, False]


def test_a_model_that_makes_housemates_look_alike_is_not_adopted():
    """It shrinks the one direction in which they differ."""
    random, (ada, ben) = np.random.default_rng(0), np.outer([0, 0.01], np.eye(WIDTH)[0])
    home = made_up([Take(name, around(random, body)) for name, body in (("Ada", ada), ("Ben", ben)) for _ in range(40)])
    harmless, harmful = np.zeros((2, PLAN.size), np.float32)
    harmful[PLAN.stages[WHITENING].start] = 1000

    gallery = RECIPE.enroll(home, harmful)

    assert RECIPE.enroll(home, harmless).adopted
    assert not gallery.adopted
    assert gallery.judge(windows := around(random, ada)) == RECIPE.enroll(home, None).judge(windows)


def test_a_model_that_names_as_many_residents_but_accepts_more_of_others_is_not_adopted():
    """Too noisy for a name either way, so that only the housemates' visits tell the two encoders apart."""
    random, (ada, ben) = np.random.default_rng(0), np.outer([0, 0.2], np.eye(WIDTH)[0])
    takes = [Take(n, around(random, body, 0.03)) for n, body in (("Ada", ada), ("Ben", ben)) for _ in range(40)]
    harmful = np.zeros(PLAN.size, np.float32)
    harmful[PLAN.stages[WHITENING].start] = 1000
    alone = RECIPE.enroll(made_up(takes), None)

    assert not any(alone.judge(around(random, ada, 0.03)).name for _ in range(40))
    assert RECIPE.enroll(made_up(takes), 0 * harmful).adopted
    assert not RECIPE.enroll(made_up(takes), harmful).adopted


@pytest.mark.parametrize("model", [np.zeros(0), np.zeros(7), np.full(PLAN.size, np.nan), np.full(PLAN.size, 1e30)])
def test_a_model_for_another_radio_or_a_broken_one_is_not_adopted(model):
    assert not RECIPE.enroll(home_of(np.random.default_rng(0), [9, 10, 11]), model.astype(np.float32)).adopted
