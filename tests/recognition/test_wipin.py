"""WiPIN, step by step against its paper."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import stats

from hushwave_client.capture.recording import Packets, Radio
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_client.recognition.wipin import Matcher, WiPin, cut, low_pass, mitigate, profile_features
from hushwave_common.manifest import read_households, read_manifest
from hushwave_lab.bench.peers.plain_wipin import PlainWiPin
from hushwave_lab.bench.verdicts import ESP32
from hushwave_lab.evaluation.figures import identity_figures
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.sets.recordings import Recordings

profiles = arrays(np.float64, 30, elements=st.floats(0, 100))


def test_the_filter_keeps_breathing_and_removes_jitter():
    time = np.arange(2500) / 500
    slow, fast = np.sin(2 * np.pi * time), np.sin(2 * np.pi * 40 * time)

    assert low_pass(slow + fast, 10 / 250)[200:-200] == pytest.approx(slow[200:-200], abs=0.01)


@given(profiles)
def test_mitigation_shrinks_a_packet_a_thousandfold_towards_its_mean(packet):
    assert mitigate(packet) == pytest.approx(packet.mean() + (packet - packet.mean()) / 1000, abs=1e-9)


def test_the_nine_statistics_agree_with_scipy():
    profile = np.random.default_rng(0).gamma(2, size=30)
    spreads = (
        profile.std(),
        stats.median_abs_deviation(profile),
        np.abs(profile - profile.mean()).mean(),
        stats.iqr(profile),
    )
    shape = stats.skew(profile), stats.kurtosis(profile, fisher=False), stats.entropy(np.histogram(profile, 10)[0])

    assert profile_features(profile) == pytest.approx(
        [*profile, profile.mean(), *spreads, stats.pmean(profile, 2), *shape]
    )


@given(profiles, st.lists(st.floats(0, 10), max_size=40), st.sampled_from([1, 30, 52]))
def test_any_recording_gives_39_finite_features_for_each_window(profile, steps, tones):
    time = np.cumsum(np.round(steps, 3))
    csi = np.broadcast_to(np.resize(profile, tones), (len(time), 1, tones)).astype(np.float32)

    windows = WiPin().describe(Packets(Radio("array", 1, tones), time, csi))

    assert windows.shape == (len(cut(time)), 39)
    assert np.isfinite(windows).all()


def clusters(people):
    person = np.repeat(people, 50)
    centres = np.repeat(np.eye(len(people), 39), 50, axis=0)
    return (centres + np.random.default_rng(0).normal(0, 0.05, centres.shape)).astype(np.float32), person


def test_the_threshold_refuses_a_twentieth_of_the_training_set():
    features, person = clusters(["Ada", "Ben", "Cleo", "Dev"])

    matcher = Matcher.fit(features, person)

    best, confidence = matcher.match(features)
    assert np.array_equal(best, person)
    assert np.mean(confidence < matcher.threshold) == 0.05
    assert matcher.normalise(features).min(axis=0) == pytest.approx(-1)
    assert matcher.normalise(features).max(axis=0) == pytest.approx(1)


@pytest.mark.parametrize("people", [["Ada"], ["Ada", "Zoë"]])
def test_a_restored_gallery_gives_the_same_verdicts(tmp_path, people):
    takes = [Take(str(who), row[None]) for row, who in zip(*clusters(people), strict=True)]
    gallery = WiPin().enroll(Enrollment(Radio("array"), takes, b"secret"), None)
    np.savez(tmp_path / "gallery.npz", **gallery.arrays())

    restored = WiPin().restore(np.load(tmp_path / "gallery.npz"))

    assert [restored.judge(take.windows) for take in takes] == [gallery.judge(take.windows) for take in takes]
    assert {restored.judge(take.windows).name for take in takes} >= set(people)


def test_on_its_authors_recordings_it_tells_residents_apart_and_names_most_strangers(real_set):
    manifest = read_manifest(real_set("csinet"))
    homes = read_households(manifest.folder / "households.csv", manifest)

    figures = identity_figures(evaluate(Recordings(manifest, WiPin()), homes))

    assert figures["rank1"] > 0.93
    assert figures["strangers_named"] > 0.7


def test_the_benchmarks_plain_peer_does_the_recipes_work():
    home, visit = ESP32.enrollment(WiPin(), 3, 5), ESP32.record(1, 9, 3)
    plain, windows = PlainWiPin(home.takes, ESP32.rate), WiPin().describe(visit)
    verdict = WiPin().enroll(home, None).judge(windows)

    assert plain.describe(visit) == pytest.approx(windows[0], rel=0.01, abs=0.01)
    assert plain.closest(visit) == (verdict.best, pytest.approx(verdict.score, abs=0.02))
