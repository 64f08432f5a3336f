import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hushwave_common.errors import HushwaveError
from hushwave_common.secagg import ring
from hushwave_common.secagg.shamir import combine, split
from hushwave_common.secagg.terms import Round
from hushwave_server.training.aggregation import RoundFailed
from hushwave_server.training.strategy import combined
from tests.privacy.cohort import STEPS, PlainHome, announce, names, replies_of, run_round

SIZE = 50
STAYS = len(STEPS)


def plain_homes(count, seed=0, size=SIZE):
    updates = np.random.default_rng(seed).normal(0, 30 / size**0.5, (count, size))
    return {name: PlainHome(name, update) for name, update in zip(names(count), updates, strict=True)}


@st.composite
def dropouts(draw):
    """For each home, the step that it is the first not to answer. Losses stay near what the threshold allows."""
    count = draw(st.integers(ring.MIN_COHORT, ring.MAX_COHORT))
    lost = draw(st.lists(st.integers(0, STAYS - 1), max_size=count - ring.threshold(count) + 2))
    return draw(st.permutations(lost + [STAYS] * (count - len(lost))))


@settings(max_examples=60)
@given(dropouts(), st.integers(0, 2**32))
def test_the_sum_opens_exactly_when_the_threshold_remains(lost_at, seed):
    homes, seen = plain_homes(len(lost_at), seed), []
    gone = dict(zip(homes, lost_at, strict=True))

    def lose(home, step):
        return step if STEPS.index(step.WhichOneof("step")) < gone[home] else None

    if lost_at.count(STAYS) >= ring.threshold(len(homes)):
        opened = run_round(homes, announce(list(homes)), SIZE, lose)
        survivors = [home for home in homes if gone[home] > STEPS.index("shares")]
        assert list(opened.homes) == survivors
        expected = sum(homes[home].update for home in survivors)
        np.testing.assert_allclose(opened.total, expected, rtol=1e-6, atol=len(homes) / ring.STEPS_PER_UNIT)
    else:
        with pytest.raises(RoundFailed):
            run_round(homes, announce(list(homes)), SIZE, lose, seen)
        assert len(replies_of(seen, "revealed")) < ring.threshold(len(homes))


@given(st.binary(min_size=32, max_size=32), st.integers(2, 22), st.randoms())
def test_a_secret_needs_the_threshold_of_shares(secret, threshold, random):
    places = {name: place for place, name in enumerate(names(32), 1)}
    shares = [(places[name], share) for name, share in split(secret, threshold, places).items()]
    random.shuffle(shares)
    assert combine(dict(shares[:threshold])) == secret
    assert combine(dict(shares[: threshold - 1])) != secret


def likeness_of_what_is_sent():
    homes, seen = plain_homes(3, size=1000), []
    run_round(homes, announce(list(homes)), 1000, seen=seen)
    sent = replies_of(seen, "update")["home-00"].words
    assert len(sent) == 4 * 1000
    return abs(np.corrcoef(ring.decode(ring.unpack(sent, 1000)), homes["home-00"].update)[0, 1])


def test_a_masked_update_is_unlike_the_update():
    assert likeness_of_what_is_sent() < 0.2


def test_control_without_masks_it_is_the_update(monkeypatch):
    for mask in ("own_mask", "pair_mask"):
        monkeypatch.setattr(Round, mask, lambda *given: np.zeros(given[-1], np.uint32))
    assert likeness_of_what_is_sent() > 0.999


@pytest.mark.parametrize("sign", [1, -1])
def test_the_largest_cohort_at_the_largest_value_does_not_wrap(sign):
    largest = sign * (ring.MAX_VALUE - 1 / ring.STEPS_PER_UNIT)
    total = np.sum([ring.encode(np.array([largest]))] * ring.MAX_COHORT, axis=0, dtype=np.uint32)
    assert ring.decode(total)[0] == pytest.approx(ring.MAX_COHORT * largest)


@given(st.floats().filter(lambda value: not abs(value) < ring.MAX_VALUE))
def test_a_value_that_could_wrap_is_refused(value):
    with np.errstate(over="ignore"), pytest.raises(HushwaveError, match="not a number between"):
        ring.encode(np.array([0.0, value]))


@pytest.mark.parametrize("noise", [0, 5])
@pytest.mark.parametrize("count", [3, 10, 32])
def test_one_home_cannot_take_a_sum_past_what_a_whole_honest_cohort_could(count, noise):
    homes, way = plain_homes(count), np.full(SIZE, SIZE**-0.5)
    own_noise = np.random.default_rng(1).normal(0, noise / (ring.threshold(count) - 1) ** 0.5, (count, SIZE))
    for home, added in zip(homes.values(), own_noise, strict=True):
        home.noise, home.update = noise, ring.update_cap(count) * way + added
    assert np.linalg.norm(run_round(homes, announce(list(homes)), SIZE).total) == pytest.approx(ring.MAX_SUM, rel=0.02)

    homes["home-02"].update += 0.1 * ring.MAX_SUM * way
    with pytest.raises(RoundFailed, match="longer than honest homes"):
        run_round(homes, announce(list(homes)), SIZE)


def test_among_several_cohorts_a_long_sum_counts_for_twice_the_median():
    assert combined(list(np.float32([[3, 0], [4, 0], [0, 2000]]))).tolist() == pytest.approx([7, 8])
    assert combined(list(np.float32([[3, 0], [4, 0], [0, 7]]))).tolist() == [7, 7]


@pytest.mark.parametrize("victims", [1, 4, 9])
@pytest.mark.parametrize("leaves_at", ["shares", "never"])
def test_unreadable_shares_put_no_other_home_out(victims, leaves_at):
    homes, seen = plain_homes(10), []
    *honest, bad = homes

    def garble(home, step):
        if home in honest[:victims] and step.HasField("shares"):
            step.shares.shares[bad] = bytes(82)
        return None if (home, step.WhichOneof("step")) == (bad, leaves_at) else step

    opened = run_round(homes, announce(list(homes)), SIZE, garble, seen)
    assert list(opened.homes) == honest + [bad] * (leaves_at == "never" and victims < 9)
    assert not replies_of(seen, "refusal")
    np.testing.assert_allclose(opened.total, sum(homes[home].update for home in opened.homes), atol=1e-3)


def test_one_home_that_accuses_all_others_and_reveals_wrong_shares_puts_nobody_out():
    homes = plain_homes(4)
    expected, honest = sum(home.update for home in homes.values()), homes["home-00"]

    def liar(step):
        reply = honest(step)
        if reply.HasField("update"):
            reply.update.unreadable.extend(names(4) * 3)
        for home in reply.revealed.seeds:
            reply.revealed.seeds[home] = bytes(33)
        return reply

    np.testing.assert_allclose(
        run_round(homes | {"home-00": liar}, announce(names(4)), SIZE).total, expected, atol=1e-3
    )


def test_a_wrongly_sized_update_is_left_out():
    homes = plain_homes(4)
    homes["home-02"].update = np.ones(SIZE + 1)
    opened = run_round(homes, announce(list(homes)), SIZE)
    assert opened.homes == ("home-00", "home-01", "home-03")
    np.testing.assert_allclose(opened.total, sum(homes[home].update for home in opened.homes), atol=1e-3)


@pytest.mark.parametrize(("noise", "width"), [(0.99 * ring.COARSE_NOISE, 4), (ring.COARSE_NOISE, 3)])
def test_under_enough_noise_a_weight_takes_three_bytes_and_the_sum_hardly_suffers(noise, width):
    size, seen = 5000, []
    homes = plain_homes(ring.MAX_COHORT, size=size)
    for home in homes.values():
        home.noise = noise

    error = run_round(homes, announce(list(homes)), size, seen=seen).total - sum(h.update for h in homes.values())

    assert {len(update.words) for update in replies_of(seen, "update").values()} == {width * size}
    assert abs(error.mean()) < 1e-3
    assert error.var() < 0.0002 * noise**2 * len(homes) / (ring.threshold(len(homes)) - 1)
