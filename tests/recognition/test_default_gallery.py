"""The default recipe's verdicts. The simulator shows that the rules hold, and nothing about accuracy."""

import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushwave_client.recognition.recipe import Enrollment, Take
from hushwave_common.chance import Chance
from tests.recognition.visits import (
    ADA,
    BEN,
    CLEO,
    DEV,
    RADIO,
    RECIPE,
    ROOM,
    WIDTH,
    around,
    enrollment,
    made_up,
    visit,
    visits,
)


def names(gallery, seen, windows=None):
    return {gallery.judge(each[:windows]).name for each in seen}


def share_named(gallery, seen, name):
    return np.mean([gallery.judge(each).name == name for each in seen])


def stored(gallery):
    file = io.BytesIO()
    np.savez(file, **gallery.arrays())
    file.seek(0)
    return RECIPE.restore(dict(np.load(file, allow_pickle=False)))


@pytest.mark.parametrize("residents", [[ADA], [ADA, BEN]])
def test_residents_are_named_and_strangers_are_not_even_from_a_glimpse(residents):
    gallery = RECIPE.enroll(enrollment(*residents), None)

    for body in residents:
        assert share_named(gallery, visits(body), body.name) >= 0.9
        assert names(gallery, visits(body), 1) <= {body.name, None}
    seen = [each[:windows] for each in visits(CLEO) + visits(DEV) for windows in (1, 2, 6, None)]
    assert {gallery.judge(each).kind for each in seen} == {"unknown"}


def test_one_odd_stretch_of_a_long_visit_does_not_outweigh_the_rest():
    random, (ada, ben) = np.random.default_rng(0), np.outer([-0.3, 0.3], np.eye(WIDTH)[0])
    takes = [Take(name, around(random, body)) for name, body in (("Ada", ada), ("Ben", ben)) for _ in range(20)]
    windows = np.concatenate([around(random, body) for body in (ada, ada, 10 * ben, ada)])

    assert RECIPE.enroll(made_up(takes), None).judge(windows).best == "Ada"


def test_on_an_ordinary_board_a_residents_glimpse_is_at_least_a_near_miss_and_a_strangers_is_not():
    room = replace(ROOM, noise=0.05)
    gallery = RECIPE.enroll(enrollment(ADA, BEN, room=room), None)

    def borne_out(body):
        verdicts = [gallery.judge(each[:4]) for each in visits(body, room=room)]
        return np.mean([each.best == "Ada" and bool(each.name or each.near) for each in verdicts])

    assert share_named(gallery, [each[:4] for each in visits(ADA, room=room)], "Ada") < 0.8 <= borne_out(ADA)
    assert borne_out(DEV) == 0


def test_one_long_take_of_one_resident_is_enough():
    minute = np.concatenate([take.windows for take in enrollment(ADA).takes])
    gallery = RECIPE.enroll(made_up([Take("Ada", minute)]), None)

    assert share_named(gallery, visits(ADA), "Ada") >= 0.5
    assert names(gallery, visits(BEN)) == {None}


@pytest.mark.parametrize(("recorded", "kind"), [(True, "nobody"), (False, "unknown")])
def test_the_empty_room_has_no_name(recorded, kind):
    gallery = RECIPE.enroll(enrollment(ADA, BEN, empty=recorded), None)

    assert {gallery.judge(each[:windows]).kind for each in visits() for windows in (1, 6)} == {kind}


def test_seconds_before_someone_reaches_the_spot_are_not_taken_for_them():
    home = enrollment(ADA)
    late = [replace(take, windows=np.concatenate([visit(take=7), take.windows])) for take in home.takes]
    gallery = RECIPE.enroll(replace(home, takes=late), None)

    assert share_named(gallery, visits(ADA), "Ada") >= 0.7
    assert {gallery.judge(each).kind for each in visits()} == {"nobody"}


def test_a_moved_radio_gives_unknown():
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)

    assert {gallery.judge(each).kind for body in (ADA, BEN) for each in visits(body, room=ROOM.moved())} == {"unknown"}


def test_two_residents_who_cannot_be_told_apart_get_no_name():
    home = enrollment(ADA)
    twins = replace(home, takes=[*home.takes, *(replace(take, person="Twin") for take in home.takes)])

    verdicts = list(map(RECIPE.enroll(twins, None).judge, visits(ADA)))

    assert {(verdict.name, verdict.probability) for verdict in verdicts} == {(None, 0.5)}


@pytest.mark.parametrize("dated", ["session", "time"])
def test_where_days_differ_and_people_do_not_a_new_day_gets_about_chance(dated):
    """On each day, each person has a place of their own by accident. Only leaving out whole days shows that."""
    random = np.random.default_rng(0)
    takes = [
        Take(name, around(random, place), **{dated: str(day) if dated == "session" else 86_400.0 * (day + 1)})
        for day in range(12)
        for name, place in zip("ab", random.normal(0, 0.02, (2, WIDTH)), strict=True)
        for _ in range(4)
    ]
    seen = [around(random, place) for place in random.normal(0, 0.02, (50, WIDTH))]

    def claimed(takes):
        gallery = RECIPE.enroll(made_up(takes), None)
        return np.mean([gallery.judge(each).probability for each in seen])

    assert claimed(takes) < 0.56
    assert claimed([replace(take, session="", time=None) for take in takes]) > 0.6


def test_visits_from_several_days_allow_for_another_day():
    random, (ada, ben) = np.random.default_rng(0), 0.2 * np.eye(WIDTH)[:2]
    days = random.normal(0, 0.005, (80, WIDTH))
    takes = [
        Take(name, around(random, body + day, 0.0003), session=str(number))
        for number, day in enumerate(days[:30])
        for name, body in (("Ada", ada), ("Ben", ben))
        for _ in range(4)
    ]
    later = [around(random, ada + day, 0.0003) for day in days[30:]]

    dated, undated = (RECIPE.enroll(made_up(each), None) for each in (takes, [replace(t, session="") for t in takes]))

    assert share_named(dated, later, "Ada") > share_named(undated, later, "Ada") + 0.3


@pytest.mark.parametrize("spread", [0.02, 0.1, 1])
def test_a_noisy_enrollment_does_not_widen_what_is_accepted(spread):
    random, body = np.random.default_rng(0), np.zeros(WIDTH)
    gallery = RECIPE.enroll(made_up([Take("Ada", around(random, body, spread)) for _ in range(40)]), None)

    assert share_named(gallery, [around(random, body, spread) for _ in range(100)], "Ada") <= 0.02


def test_a_housemates_long_enrollment_does_not_excuse_a_short_one():
    random, bodies = np.random.default_rng(0), 0.1 * np.eye(WIDTH)
    takes = [Take("Long", around(random, bodies[0], 0.0035)) for _ in range(100)]
    takes += [Take("Short", around(random, bodies[1], 0.0035)) for _ in range(14)]

    long, short = RECIPE.enroll(made_up(takes), None).calibration.thresholds

    assert short < long - 0.1


def test_takes_of_an_older_and_narrower_version_are_used_beside_new_ones():
    random, (ada, ben, stranger) = np.random.default_rng(0), 0.1 * np.eye(WIDTH)[:3]
    takes = [Take("Ada", around(random, ada)[:, :10]) for _ in range(9)]
    takes += [Take("Ben", around(random, ben), version=2) for _ in range(9)]

    for model in (None, np.zeros(RECIPE.plan((WIDTH,)).size, np.float32)):
        gallery = RECIPE.enroll(made_up(takes), model)
        assert [gallery.judge(around(random, body)).name for body in (ada, ben, stranger)] == ["Ada", "Ben", None]
        assert gallery.adopted == (model is not None)


def test_activity_labels_and_storage_change_no_verdict():
    home, seen = enrollment(ADA, BEN), visits(ADA) + visits(CLEO) + visits()
    unlabelled = replace(home, takes=[replace(take, activity="") for take in home.takes])
    model = np.zeros(RECIPE.plan(seen[0].shape[1:]).size, np.float32)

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
@settings(deadline=None, derandomize=True, max_examples=40)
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
    assert verdict.score == verdict.scores[verdict.best] == max(verdict.scores.values())
    assert 1 / len(verdict.scores) - 1e-9 <= verdict.probability <= 1
    assert verdict.kind != "resident" or (verdict.score > 0 and verdict.probability >= 0.9)
    assert np.isfinite(gallery.features(windows(count), Chance())).all()
    assert gallery.judge(windows(count) + 1000).kind == "unknown"


def test_released_features_show_who_and_next_to_nothing_else():
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)

    def widest(seen):
        """With the same noise on each, so that only the signal's part differs."""
        vectors = np.array([gallery.features(each, Chance(bytes(32))) for each in seen])
        return np.linalg.norm(vectors[:, None] - vectors, axis=2).max()

    noise = np.std([gallery.features(visit(ADA), Chance(bytes([key]) * 32)) for key in range(200)], axis=0)
    assert noise.mean() == pytest.approx(0.1, rel=0.05)
    assert widest(visits(ADA)) <= 0.02 + 1e-6
    assert widest(visits(ADA) + visits(BEN)) > 1

    unprotected = np.array([gallery.embed(each) for each in visits(ADA)])
    assert np.linalg.norm(unprotected[:, None] - unprotected, axis=2).max() > 0.03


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


def test_among_sixty_residents_each_is_named_and_a_stranger_is_not():
    random = np.random.default_rng(0)
    stranger, *bodies = random.normal(0, 0.05, (61, WIDTH))
    takes = [Take(str(number), around(random, body)) for number, body in enumerate(bodies) for _ in range(20)]
    gallery = RECIPE.enroll(made_up(takes), None)

    assert [gallery.judge(around(random, body)).name for body in bodies] == list(map(str, range(60)))
    assert gallery.judge(around(random, stranger)).kind == "unknown"


def test_a_recording_of_hours_is_judged_by_all_its_parts():
    gallery = RECIPE.enroll(enrollment(ADA, BEN), None)
    ada, cleo = (np.tile(np.concatenate(visits(body)), (200, 1)) for body in (ADA, CLEO))

    assert gallery.judge(ada).name == "Ada"
    assert gallery.judge(np.concatenate([ada[:1000], cleo])).kind == "unknown"
