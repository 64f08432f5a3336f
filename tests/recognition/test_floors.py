"""Real recordings, with floors a little short of docs/accuracy.md, so that a regression shows."""

from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import combinations

import numpy as np
import pytest

from hushwave_common.manifest import read_households, read_manifest
from hushwave_lab.evaluation.figures import identity_figures
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.leakage.figures import exposures
from hushwave_lab.leakage.releases import released_features
from hushwave_lab.sets.households import draw_households
from hushwave_lab.sets.recordings import Recordings
from tests.recognition.visits import RECIPE

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def recordings(real_set):
    return cache(lambda name: Recordings(read_manifest(real_set(name)), RECIPE))


@pytest.fixture(scope="module")
def in_households(real_set, recordings):
    @cache
    def outcomes(name, draws, mode="federated"):
        households = read_households(real_set(name) / "households.csv", recordings(name).manifest)
        return evaluate(recordings(name), [home for home in households if home.draw in draws], mode)

    return outcomes


def beyond(figures, **ceilings):
    return {name: figures[name] for name, ceiling in ceilings.items() if figures[name] > ceiling}


@pytest.mark.parametrize(
    ("name", "rank1", "missed", "wrong_name"),
    [("wiar", 0.995, 0.05, 0.005), ("csinet", 0.99, 0.07, 0.01)],
)
def test_everyone_in_one_home(recordings, name, rank1, missed, wrong_name):
    figures = identity_figures(evaluate(recordings(name)))

    assert figures["rank1"] >= rank1
    assert not beyond(figures, missed=missed, wrong_name=wrong_name)


def test_months_later_nobody_gets_a_wrong_name(recordings):
    assert not beyond(identity_figures(evaluate(recordings("wibasl"))), wrong_name=0.02)


@pytest.mark.parametrize(
    ("name", "draws", "eer", "missed", "strangers_named"),
    [("csinet", "012", 0.015, 0.06, 0.03), ("cwnu", "012", 0.115, 0.3, 0.05), ("wifall", "012", 0.35, 0.9, 0.06)],
)
def test_federated_households(in_households, name, draws, eer, missed, strangers_named):
    figures = identity_figures(in_households(name, draws))

    assert not beyond(figures, eer=eer, missed=missed, strangers_named=strangers_named, wrong_name=0.02)


def test_a_federation_too_small_to_learn_from_lets_no_strangers_in(recordings):
    manifest, counts = recordings("csinet").manifest, Counter()

    def early(entry):
        counts[entry.person] += 1
        return counts[entry.person] <= 6

    few = recordings("csinet").split_as(replace(manifest, entries=(*filter(early, manifest.enroll), *manifest.test)))
    figures = identity_figures(evaluate(few, draw_households(manifest.people, 3, 2, 5, 0), "federated"))

    assert not beyond(figures, strangers_named=0.01, missed=0.3)


def test_federating_beats_working_alone_on_rfid(in_households):
    together, alone = in_households("cwnu", "012"), in_households("cwnu", "012", "alone")

    assert sum(outcome.adopted for outcome in together) >= 9
    assert identity_figures(together)["eer"] < identity_figures(alone)["eer"] - 0.01


def test_released_features_name_people_and_hide_activities(recordings):
    wiar = recordings("wiar")
    *_, released = exposures(wiar, released_features(wiar))

    assert released.identity >= 0.995
    assert released.activity <= 0.11


def trials(folder, kind=""):
    for path in sorted(folder.glob(f"{kind}*/manifest.csv")):
        recordings = Recordings(read_manifest(path), RECIPE)
        yield recordings, read_households(path.with_name("households.csv"), recordings.manifest)


def in_trials(trials, mode="federated"):
    """The figures of each trial, as a dictionary of arrays."""
    figures = [identity_figures(evaluate(*trial, mode)) for trial in trials]
    return {key: np.array([each[key] for each in figures if key in each]) for key in set().union(*figures)}


def test_people_who_take_turns_do_not_get_each_others_names(real_set):
    figures = in_trials(trials(real_set("turns")))

    assert figures["strangers_named"].mean() <= 0.02
    assert figures["strangers_named"].max() <= 0.125
    assert figures["wrong_name"].max() <= 0.03
    assert in_trials(trials(real_set("turns"), "next"))["missed"].mean() <= 0.55


def test_on_a_later_day_a_new_home_gains_from_the_others(real_set):
    real_set("cwnu")
    later = list(trials(real_set("later")))
    together, alone = (in_trials(later, mode) for mode in ("federated", "alone"))

    assert together["rank1"].mean() >= 0.86
    assert together["eer"].mean() <= min(0.34, alone["eer"].mean() - 0.02)
    assert together["missed"].mean() <= min(0.88, alone["missed"].mean() - 0.05)
    assert together["strangers_named"].mean() <= 0.06
    assert together["wrong_name"].mean() <= 0.02


def test_one_take_of_each_movement_lets_no_look_alike_in(recordings):
    wiar = recordings("wiar")
    for residents in [*combinations(wiar.manifest.people, 1), *combinations(wiar.manifest.people, 2)]:
        home = wiar.enrollment(residents, b"secret")
        once = {(take.person, take.activity): take for take in reversed(home.takes)}
        gallery = RECIPE.enroll(replace(home, takes=[*reversed(once.values())]), None)
        named = np.array([bool(gallery.judge(each).name) for each in wiar.describe(wiar.manifest.test, home.radio)])
        resident = np.isin([entry.person for entry in wiar.manifest.test], residents)

        assert named[~resident].mean() <= 0.02
        assert named[resident].mean() >= 0.4


def test_after_a_short_enrollment_housemates_who_look_alike_keep_their_own_names(recordings):
    assert identity_figures(evaluate(recordings("wifall")))["wrong_name"] <= 0.01
