"""A researcher's own torch code: a bare module, a whole recipe, and the same result from the same seed."""

import json
import random

import numpy as np
import pytest
import torch
from torch import nn

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Household, manifest_text, read_manifest
from hushwave_lab.evaluation.figures import identity_figures
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.recipes.loading import load_recipe
from hushwave_lab.recipes.network import NetworkRecipe
from hushwave_lab.sets.recordings import open_set
from tests.command import hushwave
from tests.lab.conftest import NearestMean
from tests.needs import ROOT

pytestmark = pytest.mark.slow


class Jittering(NearestMean):
    def enroll(self, enrollment, model):
        gallery = super().enroll(enrollment, model)
        gallery.means += 0.01 * (float(torch.rand(())) + np.random.rand() + random.random())
        return gallery


def scores(recordings, seed):
    return [verdict.score for each in evaluate(recordings, seed=seed) for verdict in each.verdicts.values()]


def test_the_seed_settles_every_global_generator_and_leaves_the_callers_alone(wifi_set):
    recordings = open_set(wifi_set, Jittering())
    first = scores(recordings, 0)
    torch.rand(()), np.random.rand(), random.random()
    before = torch.get_rng_state(), random.getstate()

    assert first == scores(recordings, 0) != scores(recordings, 1)
    assert torch.equal(torch.get_rng_state(), before[0])
    assert random.getstate() == before[1]


def test_a_bare_module_is_trained_in_a_copy_and_federates(wifi_set):
    module = nn.Sequential(nn.LazyLinear(16), nn.Dropout(0.1), nn.Linear(16, 8))
    weights = module[2].weight.detach().clone()
    homes = [Household("0", pair[0], pair) for pair in (("Ada", "Ben"), ("Cleo", "Dev"), ("Eve", "Finn"))]
    trained, untrained = (open_set(wifi_set, NetworkRecipe(encoder=module, epochs=each)) for each in (1, 0))

    outcomes = evaluate(trained, homes)

    assert all(outcome.offered for outcome in outcomes)
    assert identity_figures(outcomes)["rank1"] > 0.8
    assert scores(trained, 0) == scores(trained, 0) != scores(untrained, 0)
    assert torch.equal(module[2].weight, weights)


def test_a_class_of_modules_is_found_by_name_and_made_from_the_seed(monkeypatch):
    monkeypatch.syspath_prepend(ROOT / "examples" / "recipe")

    first, again, other = (load_recipe("small_network:SmallNetwork", seed).network((5,)) for seed in (0, 0, 1))

    inputs = torch.ones(2, 5)
    assert first(inputs).shape == (2, 32)
    assert first(inputs).tolist() == again(inputs).tolist() != other(inputs).tolist()


def test_a_module_of_the_wrong_size_is_told_the_shape_of_its_input(wifi_set):
    with pytest.raises(HushwaveError, match=r"each of shape \(\d+,\)"):
        evaluate(open_set(wifi_set, nn.Linear(3, 2)))


def test_a_module_that_returns_several_tensors_is_told_to_return_one(wifi_set):
    class Both(nn.Module):
        def forward(self, windows):
            return windows, windows

    with pytest.raises(HushwaveError, match="embeddings alone"):
        evaluate(open_set(wifi_set, Both))


def test_a_module_with_nothing_to_train_is_measured_as_it_is(wifi_set):
    homes = [Household("0", pair[0], pair) for pair in (("Ada", "Ben"), ("Cleo", "Dev"), ("Eve", "Finn"))]

    for module in (nn.Identity(), nn.PReLU().requires_grad_(False)):
        assert identity_figures(evaluate(open_set(wifi_set, module), homes))["rank1"] > 0.8


def test_the_command_compares_recipes_and_repeats_itself(own_set, tmp_path):
    entries = [entry for entry in read_manifest(own_set).entries if entry.person in ("Ada", "Ben")]
    (own_set / "manifest.csv").write_text(manifest_text(entries))
    (tmp_path / "mine.py").write_text(
        "from torch import nn\n"
        "from hushwave_lab.recipes.network import NetworkRecipe\n"
        "print('imported')\n"
        "net = NetworkRecipe(encoder=nn.Sequential(nn.LazyLinear(8), nn.Linear(8, 4)), epochs=1)\n"
    )
    recipes = ["mine:net", "nearest_mean:NearestMean"]
    command = "evaluate", own_set, "--json", *(f"--recipe={recipe}" for recipe in recipes)
    options = {"cwd": tmp_path, "env": {"PYTHONPATH": ROOT / "examples" / "recipe"}}

    first, second = hushwave(*command, **options), hushwave(*command, "--report", "report.html", **options)

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert first == second
    assert list(json.loads(first)["recipes"]) == recipes
    assert "".join(f"<th>{recipe}</th>" for recipe in recipes) in page
    assert page.count("<figcaption>Confusion matrix") == 2
