"""`hushwave audit`: the features file, the observers and the attacks, each beside its control."""

import re
from dataclasses import replace

import numpy as np
import pytest

from hushwave_client.privacy.accountant import Budget
from hushwave_client.privacy.release import release
from hushwave_client.recognition.catalog import find_recipe
from hushwave_common.chance import Chance
from hushwave_common.manifest import Manifest, manifest_text, read_manifest
from hushwave_lab.attacks.trial import attack
from hushwave_lab.evaluation.federation import shape_of
from hushwave_lab.leakage.figures import exposures, leakage_finding
from hushwave_lab.leakage.releases import released_features
from hushwave_lab.recipes.seeding import seeded
from hushwave_lab.report.charts import leakage_charts
from hushwave_lab.sets.recordings import Recordings
from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.sets import write_set
from tests.command import hushwave


@pytest.fixture(scope="module")
def recordings(wifi_set):
    return Recordings(read_manifest(wifi_set), find_recipe("hushwave"))


@pytest.mark.slow
def test_features_are_written_for_every_row_even_without_test_labels(own_set, tmp_path):
    manifest = read_manifest(own_set)
    entries = manifest.enroll + [replace(entry, person="", activity="") for entry in manifest.test]
    (own_set / "manifest.csv").write_text(manifest_text(entries))
    manifest.file(entries[-1]).write_bytes(b"")

    summary = hushwave("audit", own_set / "manifest.csv", "--features", tmp_path / "out.npz", "--planted", 10)

    written = np.load(tmp_path / "out.npz")
    assert written["path"].tolist() == [entry.path for entry in entries]
    assert np.isfinite(written["features"]).all()
    assert written["features"].any(axis=1).tolist() == [True] * (len(entries) - 1) + [False]
    assert "Cannot score" in summary
    assert "membership AUC, 10 planted" in summary


@pytest.mark.slow
def test_the_encoders_output_is_audited_beside_rfbp_nets_and_the_release(tmp_path):
    folder = write_set(tmp_path, Room(1).capture, takes=3, seconds=1)
    entries = [entry for entry in read_manifest(folder).entries if entry.person in ("Ada", "Ben")]
    (folder / "manifest.csv").write_text(manifest_text(entries))

    summary = hushwave("audit", folder, "--no-attacks", "--rfbp-epochs", 1, "--report", tmp_path / "report.html")

    rows = re.findall(r"^ (\S.*?)  +[01]\.\d{4} ", summary, re.MULTILINE)
    assert rows == ["input features", "RFBP-Net's output", "encoder output", "pure noise", "released features"]
    assert "share a sitting" in summary
    assert "share a sitting" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_release_depends_on_the_seed_and_on_no_other_test_row(recordings):
    manifest = recordings.manifest
    fewer = Recordings(Manifest(manifest.folder, (*manifest.enroll, manifest.entries[-1])), recordings.recipe)

    last = released_features(recordings)[-1]

    assert np.array_equal(released_features(fewer)[-1], last)
    assert not np.allclose(released_features(fewer, seed=1)[-1], last)


def test_each_provider_gets_the_same_distances_in_coordinates_of_its_own(recordings):
    home = recordings.enrollment(("Ada", "Ben"), seeded(0))
    gallery, windows = recordings.recipe.enroll(home, None), [take.windows for take in home.takes]

    def received(secret):
        return np.array([release(gallery, each, secret, Chance(seeded(0))) for each in windows])

    lock, care = received(b"lock"), received(b"care")
    plain = np.array([gallery.features(each, Chance(seeded(0))) for each in windows])

    assert np.array_equal(lock, received(b"lock"))
    assert lock @ lock.T == pytest.approx(plain @ plain.T, abs=1e-4 * float(np.sum(plain[0] ** 2)))
    assert np.linalg.norm(lock - care) > 0.5 * np.linalg.norm(lock)


@pytest.mark.slow
def test_observers_find_an_activity_only_where_it_is(recordings):
    entries, random = recordings.manifest.entries, np.random.default_rng(0)
    who, what = (
        np.unique([getattr(e, label) for e in entries], return_inverse=True)[1] for label in ("person", "activity")
    )
    noise = random.normal(0, 0.05, (len(entries), 2))

    leaky, tight = (exposures(recordings, np.c_[who, share * what] + noise)[-1] for share in (1, 0))

    assert (leaky.identity, leaky.activity, leaky.chance) == pytest.approx((1, 1, 1 / 3))
    assert tight.identity == 1
    assert tight.activity < 0.6


@pytest.mark.slow
def test_one_exposed_activity_shows_although_the_others_are_hidden(recordings):
    entries = recordings.manifest.entries
    noise = np.random.default_rng(0).normal(0, 0.05, (len(entries), 2))
    squats = np.array([[entry.activity == "squat", 0] for entry in entries])

    *_, pure_noise, leaky = found = exposures(recordings, squats + noise)

    assert (leaky.worst_activity, leaky.most_exposed) == (1, "squat")
    assert leaky.activity < 0.9
    assert pure_noise.worst_activity < 0.7
    assert "worst activity (F1)" in leakage_finding(found, recordings.manifest).columns
    [(_, chart)] = leakage_charts(found)
    assert "released features" in chart.axes[0].get_legend_handles_labels()[1]


@pytest.mark.slow
def test_both_attacks_succeed_without_protection_and_fail_by_default(real_set):
    recordings = Recordings(read_manifest(real_set("csinet")), find_recipe("hushwave"))
    source = recordings.enrollment(recordings.manifest.people, seeded(0))
    plan = recordings.recipe.plan(shape_of(source))

    off, default = (attack(recordings.recipe, plan, source, budget, 500) for budget in (None, Budget()))

    assert off.membership_auc >= 0.99
    assert default.membership_auc <= 0.90
    assert off.reconstruction.recovered > 0.9
    assert off.reconstruction.matched > 0.9
    assert default.reconstruction.recovered < 0.15  # the attacker sees the whole run
    assert default.reconstruction.matched < 0.06
