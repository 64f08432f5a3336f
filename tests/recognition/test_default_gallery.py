"""The default recipe's verdicts. The simulator shows that the rules hold, and nothing about accuracy."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.recognition.default import release
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.chance import Chance
from tests.recognition.visits import ADA, BEN, CLEO, DEV, RADIO, RECIPE, ROOM, enrollment, visit, visits


def names(gallery, seen, windows=None):
    return {gallery.judge(each[:windows]).name for each in seen}


def stored(gallery):
    file = io.BytesIO()
    np.savez(file, **gallery.arrays())
    file.seek(0)
    return RECIPE.restore(dict(np.load(file, allow_pickle=False)))


@pytest.mark.parametrize("windows", [1, 2, 6, None])
@pytest.mark.parametrize("residents", [[ADA], [ADA, BEN]])
def test_residents_are_named_and_strangers_are_not_from_a_glimpse_or_a_long_look(residents, windows):
    gallery = RECIPE.enroll(enrollment(*residents), None)

    for body in residents:
        assert names(gallery, visits(body), windows) == {body.name}
    assert {gallery.judge(each[:windows]).kind for each in visits(CLEO) + visits(DEV)} == {"unknown"}


def test_one_take_of_one_resident_is_enough():
    minute = np.concatenate([take.windows for take in enrollment(ADA).takes])
    gallery = RECIPE.enroll(Enrollment(RADIO, [Take("Ada", minute)], b"secret"), None)

    assert names(gallery, visits(ADA)) == {"Ada"}
    assert names(gallery, visits(BEN)) == {None}


@pytest.mark.parametrize(("recorded", "kind"), [(True, "nobody"), (False, "unknown")])
def test_the_empty_room_has_no_name(recorded, kind):
    gallery = RECIPE.enroll(enrollment(ADA, BEN, empty=recorded), None)

    assert {gallery.judge(each[:windows]).kind for each in visits() for windows in (1, 6)} == {kind}


def test_seconds_before_someone_reaches_the_spot_are_not_taken_for_them():
    home = enrollment(ADA)
    late = [replace(take, windows=np.concatenate([visit(take=7), take.windows])) for take in home.takes]
    gallery = RECIPE.enroll(replace(home, takes=late), None)

    assert names(gallery, visits(ADA)) == {"Ada"}
    assert {gallery.judge(each).kind for each in visits()} == {"nobody"}


def test_a_moved_radio_gives_unknown():
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)

    assert {gallery.judge(each).kind for body in (ADA, BEN) for each in visits(body, room=ROOM.moved())} == {"unknown"}


def test_two_residents_who_cannot_be_told_apart_get_no_name():
    home = enrollment(ADA)
    twins = replace(home, takes=[*home.takes, *(replace(take, person="Twin") for take in home.takes)])

    assert names(RECIPE.enroll(twins, None), visits(ADA)) == {None}


def test_activity_labels_and_storage_change_no_verdict():
    home, seen = enrollment(ADA, BEN), visits(ADA) + visits(CLEO) + visits()
    unlabelled = replace(home, takes=[replace(take, activity="") for take in home.takes])
    model = np.full(RECIPE.plan(seen[0].shape[1:]).size, 0.01, np.float32)

    for offered in (None, model):
        gallery, other = RECIPE.enroll(home, offered), stored(RECIPE.enroll(unlabelled, offered))
        assert list(map(other.judge, seen)) == list(map(gallery.judge, seen))
        assert other.adopted == gallery.adopted == (offered is not None)


TAKES = st.lists(
    st.tuples(st.sampled_from("abc"), st.integers(1, 20), st.sampled_from(["enrolled", "confirmed", "refreshed"])),
    min_size=1,
    max_size=14,
)


@pytest.mark.filterwarnings("error")
@given(TAKES, st.integers(0, 3), st.sampled_from([0, 0.01, 1]), st.integers(1, 30), st.booleans())
def test_any_enrollment_gives_a_finite_score_that_agrees_with_the_verdict(takes, empty, spread, count, offered):
    random = np.random.default_rng(0)

    def windows(count):
        return random.normal(0.5, spread, (count, 6)).astype(np.float32)

    home = Enrollment(RADIO, [Take(name, windows(size), "", origin) for name, size, origin in takes], b"secret")
    model = random.normal(0, 20, RECIPE.plan((6,)).size).astype(np.float32) if offered else None
    gallery = stored(RECIPE.enroll(replace(home, empty=windows(empty) if empty else None), model))

    verdict = gallery.judge(windows(count))
    assert verdict.best in {name for name, _, _ in takes}
    assert np.isfinite(verdict.score)
    assert (verdict.score > 0) == (verdict.kind == "resident")
    assert np.isfinite(gallery.features(windows(count), Chance())).all()
    assert gallery.judge(windows(count) + 1000).kind == "unknown"


def test_released_features_show_who_and_next_to_nothing_else(monkeypatch):
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)

    def widest(seen):
        """With the same noise on each, so that only the signal's part differs."""
        vectors = np.array([gallery.features(each, Chance(bytes(32))) for each in seen])
        return np.linalg.norm(vectors[:, None] - vectors, axis=2).max()

    noise = np.std([gallery.features(visit(ADA), Chance(bytes([key]) * 32)) for key in range(200)], axis=0)
    assert noise.mean() == pytest.approx(0.1, rel=0.05)
    assert widest(visits(ADA)) <= 0.02 + 1e-6
    assert widest(visits(ADA) + visits(BEN)) > 1

    monkeypatch.setattr(release, "CLIP", np.inf)
    assert widest(visits(ADA)) > 0.03


def test_enrolling_and_judging_need_only_numpy():
    script = """
import sys, numpy as np
from hushwave_client.capture.recording import Radio
from hushwave_client.recognition.default.recipe import DefaultRecipe
from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.chance import Chance
recipe, windows = DefaultRecipe(), np.eye(9, dtype="f4")
home = Enrollment(Radio("array"), [Take("Ada", windows)], b"secret")
gallery = recipe.enroll(home, np.zeros(recipe.plan((9,)).size, "f4"))
gallery = recipe.restore(gallery.arrays())
gallery.judge(windows), gallery.features(windows, Chance())
assert not {"torch", "scipy", "sklearn"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_among_more_residents_than_the_trial_compares_in_full_each_is_named_and_a_stranger_is_not():
    random = np.random.default_rng(0)
    stranger, *bodies = random.normal(size=(61, 20))

    def seen(body, windows):
        return random.normal(body, 0.1, (windows, 20)).astype(np.float32)

    takes = [Take(str(number), seen(body, 10)) for number, body in enumerate(bodies) for _ in range(40)]
    gallery = RECIPE.enroll(Enrollment(RADIO, takes, b"secret"), None)

    assert np.mean([gallery.judge(seen(body, 6)).name == str(number) for number, body in enumerate(bodies)]) >= 0.8
    assert all(np.isfinite(matcher.housemates).all() for matcher in gallery.matchers)
    assert gallery.judge(seen(stranger, 6)).kind == "unknown"


def test_a_recording_of_hours_is_judged_by_all_its_parts():
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)
    ada, cleo = (np.tile(np.concatenate(visits(body)), (200, 1)) for body in (ADA, CLEO))

    assert gallery.judge(ada).name == "Ada"
    assert gallery.judge(np.concatenate([ada[:1000], cleo])).kind == "unknown"
