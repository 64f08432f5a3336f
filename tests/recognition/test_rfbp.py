"""RFBP-Net against its paper, and as a recipe that homes federate."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch

from hushwave_client.capture.recording import Radio, TagReads
from hushwave_client.privacy.accountant import Budget
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_client.recognition.rfbp.network import MARGIN, contrastive_loss, extract
from hushwave_client.recognition.rfbp.pairs import DIFFERENT_PEOPLE, draw_pairs
from hushwave_client.recognition.rfbp.recipe import RfbpNet
from hushwave_common.manifest import read_manifest
from hushwave_lab.evaluation.federation import federated_models
from hushwave_lab.evaluation.figures import identity_figures
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.sets.recordings import Recordings

QUICK = RfbpNet(pairs=100, epochs=20)
SHAPE = (1, 10, 12)


def pairs_of(person, activity, count=4000):
    return draw_pairs(np.array(list(person)), np.array(list(activity)), count, np.random.default_rng(0))


def home(people, activities=("stand", "wave"), scale=1.0):
    """Each take is its person's pattern plus its activity's, plus noise."""

    def pattern(label):
        return np.random.default_rng(list(label.encode())).normal(size=(1, *SHAPE))

    takes = [
        Take(
            who,
            (scale * (5 + pattern(who) + pattern(what) + 0.1 * pattern(f"{who}{what}{n}"))).astype(np.float32),
            what,
        )
        for who, what, n in product(people, activities, range(3))
    ]
    return Enrollment(Radio("array"), takes, "".join(people).encode())


def test_pairs_are_uniform_over_those_that_algorithm_1_keeps():
    person, activity = "AAABBC", "xxyxzy"
    kept = {(j, k) for j, k in product(range(6), repeat=2) if (person[j] == person[k]) != (activity[j] == activity[k])}

    pairs = pairs_of(person, activity)

    counts = Counter(map(tuple, pairs.members.tolist()))
    assert set(counts) == kept
    assert list(counts.values()) == pytest.approx([4000 / len(kept)] * len(kept), rel=0.2)
    assert pairs.identity.tolist() == [
        "ABC".index(person[j]) if person[j] == person[k] else DIFFERENT_PEOPLE for j, k in pairs.members
    ]
    assert np.array_equal(pairs_of(person, activity, 100).members, pairs.members[:100])


def test_pairs_where_the_algorithm_would_never_end_or_has_no_labels():
    assert not len(pairs_of("AA", "xx").members)
    assert set(pairs_of("AABB", [""] * 4).identity) == {0, 1, DIFFERENT_PEOPLE}


def test_the_contrastive_loss_is_equation_5():
    first, second = torch.zeros(3, 2), torch.tensor([[0.0, 2.0], [0.0, 2.0], [3.0, 4.0]])

    loss = contrastive_loss(first, second, torch.tensor([False, True, True]))

    assert float(loss) == pytest.approx((2**2 + (3 - 2) ** 2 + 0) / 3, abs=1e-4)


def test_training_draws_activities_together_and_people_a_margin_apart():
    enrollment = home(["Ada", "Ben"])
    samples = np.concatenate([enrollment.takes[place].windows for place in (0, 3, 6)])

    def distances(network):
        ada_stands, ada_waves, ben_stands = extract(network, samples)
        return np.linalg.norm(ada_stands - ada_waves), np.linalg.norm(ada_stands - ben_stands)

    (activities, people), before = (
        distances(QUICK.trained(enrollment.takes, b"secret")),
        distances(QUICK.network(SHAPE)),
    )

    assert before[0] > 0.3 * before[1]
    assert activities < 0.1 * people
    assert people > 0.9 * MARGIN


def test_an_rfid_sample_holds_each_tags_latest_read():
    radio, time = Radio("rfid", tags=("a", "b", "silent")), np.array([0.0, 1.0, 1.5, 3.0])
    rssi, phase = np.float32([-50, -70, -60, -70]), np.float32([1, np.nan, 2, np.nan])

    (sample,) = QUICK.describe(TagReads(radio, time, np.array([0, 1, 0, 1]), rssi, phase, phase))

    assert sample.shape == (2, 30, 3)
    assert sample[0].T.tolist() == [[-50] * 15 + [-60] * 15, [-70] * 30, [-90] * 30]
    assert sample[1].T.tolist() == [[1] * 15 + [2] * 15, [0] * 30, [0] * 30]


@pytest.mark.parametrize(("people", "activities"), [(["Ada"], ["stand"]), (["Ada"], [""]), (["Ada", "Ben"], [""])])
def test_a_home_of_one_or_without_labels_enrolls_and_restores(tmp_path, people, activities):
    enrollment = home(people, activities)
    gallery = replace(QUICK, epochs=2).enroll(enrollment, None)
    np.savez(tmp_path / "gallery.npz", **gallery.arrays())

    restored = QUICK.restore(np.load(tmp_path / "gallery.npz"))

    for take in enrollment.takes:
        assert restored.judge(take.windows).best == take.person
        assert restored.judge(take.windows).score == pytest.approx(gallery.judge(take.windows).score, abs=1e-4)


def test_homes_federate_one_network_whatever_their_radios_units():
    homes = [home(people, scale=1e4) for people in (["Ada", "Ben"], ["Cleo", "Dev"], ["Eve"])]

    model = federated_models(QUICK, homes, Budget())[0]

    assert not QUICK.plan(SHAPE).private
    ada, ben = extract(QUICK.network(SHAPE, model), np.concatenate([homes[0].takes[place].windows for place in (0, 6)]))
    assert np.linalg.norm(ada - ben) > MARGIN / 2
    assert QUICK.enroll(homes[2], model).adopted


@pytest.mark.parametrize("fault", [-1.0, 1000.0])
def test_a_useless_or_overflowing_shared_model_is_not_adopted(fault):
    model = np.full(QUICK.plan(SHAPE).size, fault, np.float32)

    assert not QUICK.enroll(home(["Ada", "Ben"]), model).adopted


def test_it_reaches_the_papers_identity_on_wiar_within_a_point(real_set):
    """A fifth of the paper's epochs is enough."""
    recordings = Recordings(read_manifest(real_set("wiar")), RfbpNet(epochs=40))

    assert identity_figures(evaluate(recordings))["rank1"] >= 0.985
