"""Real recordings, with floors a little short of docs/accuracy.md, so that a regression shows."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from hushwave_common.manifest import read_households, read_manifest
from hushwave_lab.evaluation.figures import identity_figures
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.leakage.figures import exposures
from hushwave_lab.leakage.releases import released_features
from hushwave_lab.sets.recordings import Recordings
from tests.recognition.visits import RECIPE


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
    [("wiar", 0.995, 0.04, 0.005), ("csinet", 0.99, 0.07, 0.01)],
)
def test_everyone_in_one_home(recordings, name, rank1, missed, wrong_name):
    figures = identity_figures(evaluate(recordings(name)))

    assert figures["rank1"] >= rank1
    assert not beyond(figures, missed=missed, wrong_name=wrong_name)


def test_months_later_nobody_gets_a_wrong_name(recordings):
    assert not beyond(identity_figures(evaluate(recordings("wibasl"))), wrong_name=0.02)


@pytest.mark.parametrize(
    ("name", "draws", "eer", "missed", "strangers_named"),
    [("csinet", "012", 0.015, 0.06, 0.03), ("cwnu", "1", 0.11, 0.25, 0.05), ("wifall", "012", 0.36, 0.87, 0.07)],
)
def test_federated_households(in_households, name, draws, eer, missed, strangers_named):
    figures = identity_figures(in_households(name, draws))

    assert not beyond(figures, eer=eer, missed=missed, strangers_named=strangers_named, wrong_name=0.02)


def test_federating_beats_working_alone_on_rfid(in_households):
    together, alone = in_households("cwnu", "1"), in_households("cwnu", "1", "alone")

    assert sum(outcome.adopted for outcome in together) >= 3
    assert identity_figures(together)["eer"] < identity_figures(alone)["eer"] - 0.003


def test_released_features_name_people_and_hide_activities(recordings):
    wiar = recordings("wiar")
    *_, released = exposures(wiar, released_features(wiar))

    assert released.identity >= 0.995
    assert released.activity <= 0.11


def enrolled_once(recordings, residents):
    """A gallery from the first take of each movement."""
    home = recordings.enrollment(residents, b"secret")
    once = {(take.person, take.activity): take for take in reversed(home.takes)}
    return RECIPE.enroll(replace(home, takes=[*reversed(once.values())]), None)


def share_named(recordings, gallery, residents, people):
    entries = [entry for entry in recordings.manifest.test if entry.person in people]
    described = recordings.describe(entries, recordings.radio(residents))
    return np.mean([bool(gallery.judge(windows).name) for windows in described])


@pytest.mark.parametrize(("residents", "alike"), [(["p07", "p08"], "p09"), (["p07", "p09"], "p08"), (["p08"], "p09")])
def test_one_take_of_each_movement_does_not_let_a_look_alike_in(recordings, residents, alike):
    wiar = recordings("wiar")
    gallery = enrolled_once(wiar, residents)

    assert share_named(wiar, gallery, residents, [alike]) <= 0.02
    assert share_named(wiar, gallery, residents, residents) >= 0.7


def test_the_lean_keeps_out_a_look_alike_who_is_within_reach(recordings, monkeypatch):
    monkeypatch.setattr(thresholds, "BEYOND_GLIMPSE", np.inf)
    wiar = recordings("wiar")
    gallery = enrolled_once(wiar, ["p08"])

    assert share_named(wiar, gallery, ["p08"], ["p09"]) <= 0.1
    assert share_named(wiar, replace(gallery, tests_lean=False), ["p08"], ["p09"]) > 0.2


def test_takes_from_a_room_that_changed_meanwhile_do_not_widen_a_residents_reach(recordings, monkeypatch):
    """This resident was recorded on two days."""

    def strangers_named():
        gallery = RECIPE.enroll(wifall.enrollment(["p02"], b"secret"), None)
        return share_named(wifall, gallery, ["p02"], set(wifall.manifest.people) - {"p02"})

    wifall = recordings("wifall")
    assert strangers_named() <= 0.07
    monkeypatch.setattr(thresholds, "BEYOND_GLIMPSE", np.inf)
    assert strangers_named() > 0.1


def test_after_a_short_enrollment_housemates_who_look_alike_keep_their_own_names(recordings):
    assert identity_figures(evaluate(recordings("wifall")))["wrong_name"] <= 0.01


def test_a_housemates_long_enrollment_does_not_excuse_a_short_one(recordings):
    wiar, residents = recordings("wiar"), ["p07", "p08"]
    home = wiar.enrollment(residents, b"secret")
    once = {take.activity: take for take in reversed(home.takes) if take.person == "p08"}
    takes = [*(take for take in home.takes if take.person == "p07"), *reversed(once.values())]

    assert share_named(wiar, RECIPE.enroll(replace(home, takes=takes), None), residents, ["p09"]) <= 0.05
