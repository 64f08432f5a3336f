"""What the accountant relies on in the default recipe's updates, and what homes do with the model."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.default.shared import WEIGHTS, Shared, code_of, forward
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.plan import Progress
from hushwave_lab.evaluation.federation import federated_models, pooled_models
from hushwave_lab.simulator.room import Room
from tests.recognition.visits import ADA, BEN, CLEO, RADIO, RECIPE, enrollment, visits

WIDTH = 12
PLAN = RECIPE.plan((WIDTH,))


def home_of(random, lengths, scale=1.0):
    takes = [Take("ab"[length % 2], random.normal(0, scale, (length, WIDTH)).astype("f4")) for length in lengths]
    return Enrollment(RADIO, takes, b"secret")


def noise_like_a_model(random, scale=1.0):
    return random.normal(0, scale, PLAN.size).astype(np.float32)


@given(
    st.lists(st.integers(1, 200), min_size=1, max_size=6),
    st.sampled_from([0, 1e-3, 1, 1e4]),
    st.sampled_from([0, 1, 1e3]),
    st.sampled_from(range(len(PLAN.stages))),
)
def test_an_update_is_a_sum_of_short_terms_that_each_depend_on_one_take(lengths, scale, model_scale, stage):
    random = np.random.default_rng(len(lengths))
    home, model = home_of(random, lengths, scale), noise_like_a_model(random, model_scale)

    terms = [RECIPE.learner(replace(home, takes=[take])).update(model, stage, np.array([0])) for take in home.takes]
    learner = RECIPE.learner(home)

    assert np.linalg.norm(terms, axis=1).max() <= 1 + 1e-5
    assert terms[0].shape == (PLAN.stages[stage].size,)
    assert np.allclose(learner.update(model, stage, np.arange(len(lengths))), np.sum(terms, axis=0), atol=1e-4)
    assert np.allclose(learner.update(model, stage, np.array([len(lengths) - 1])), terms[-1], atol=1e-5)


def test_a_term_is_the_gradient_of_the_cosine_to_the_code_and_would_be_longer_unclipped():
    home, model = home_of(np.random.default_rng(0), [1]), np.zeros(PLAN.size, np.float32)
    shared, take = Shared.of(model, WIDTH), home.takes[0]
    layers = [torch.tensor(layer, requires_grad=True) for layer in (shared.first, shared.second)]
    output = forward(torch.tensor(shared.inputs(take.windows)), *layers)[1][0]
    cosine = torch.cosine_similarity(output, torch.tensor(code_of(home.secret, take.person)), dim=0)
    slopes = torch.autograd.grad(2 * output.norm().item() * cosine, layers)
    gradient = torch.cat([slope.ravel() for slope in slopes]).numpy()

    term = RECIPE.learner(home).update(model, WEIGHTS, np.array([0]))

    assert np.linalg.norm(gradient) > 1.5
    assert np.allclose(term, gradient / np.linalg.norm(gradient), atol=1e-5)


def test_training_pulls_all_of_a_residents_activities_to_a_code_that_only_their_home_knows():
    home = enrollment(ADA, BEN)
    (model,) = pooled_models(RECIPE, [replace(home, takes=list(home.takes) * 20)])

    def cosines(model, secret):
        seen = np.array([windows.mean(axis=0) for windows in visits(ADA)])
        return Shared.of(model, seen.shape[1]).encode(seen) @ code_of(secret, "Ada")

    assert cosines(model, home.secret).min() > 0.8
    assert cosines(model, b"another home").max() < 0.5
    assert cosines(0 * model, home.secret).max() < 0.5


def test_a_run_on_nothing_but_noise_hardly_moves_the_weights():
    def moved(plan):
        random, progress = np.random.default_rng(0), Progress.starting_from(np.zeros(PLAN.size, np.float32))
        for number in range(plan.rounds):
            size = plan.stages[plan.locate(number)[0]].size
            progress = progress.advance(plan, random.normal(0, 5, size).astype(np.float32), 3)
        return progress.model[PLAN.stages[WEIGHTS].span].std()

    assert moved(PLAN) < 0.2 * moved(replace(PLAN, private=False))


def test_homes_that_federate_adopt_the_model_and_still_refuse_strangers():
    rooms = [Room(1), Room(2), Room(5)]
    homes = [enrollment(ADA, BEN, room=room) for room in rooms]

    for room, home, model in zip(rooms, homes, federated_models(RECIPE, homes, Budget()), strict=True):
        gallery = RECIPE.enroll(home, model)
        assert gallery.adopted
        for body, name in ((ADA, "Ada"), (BEN, "Ben"), (CLEO, None)):
            assert {gallery.judge(each).name for each in visits(body, room=room)} == {name}


def test_a_model_that_is_worse_on_a_homes_later_takes_is_not_adopted():
    """The takes drift a little towards a place where this model sees a crowd, and so doubts them."""
    random, drift = np.random.default_rng(0), np.eye(WIDTH)[0] * np.linspace(0, 1, 200)[:, None]
    windows = (drift + random.normal(0, 0.1, drift.shape)).astype(np.float32)
    home = Enrollment(RADIO, [Take("Ada", window[None]) for window in windows], b"secret")
    harmless, harmful = np.zeros((2, PLAN.size), np.float32)
    groups = harmful[PLAN.stages[1].span].reshape(-1, WIDTH + 1)
    groups[:, :-1], groups[:, -1] = 100 * windows[100::6][: len(groups)] / (0.125 * WIDTH**0.5), 100

    gallery = RECIPE.enroll(home, harmful)

    assert RECIPE.enroll(home, harmless).adopted
    assert not gallery.adopted
    assert gallery.judge(windows[-3:]) == RECIPE.enroll(home, None).judge(windows[-3:])


@pytest.mark.parametrize("model", [np.zeros(7), np.full(PLAN.size, np.nan), np.full(PLAN.size, 1e30)])
def test_a_model_for_another_radio_or_a_broken_one_is_not_adopted(model):
    assert not RECIPE.enroll(home_of(np.random.default_rng(0), [9, 10]), model.astype(np.float32)).adopted
