"""Each test bends one thing. Its control is the first test: with nothing bent, the same homes open their sum."""

from contextlib import suppress

import numpy as np
import pytest

from hushwave.v1 import round_pb2 as wire
from hushwave_client.federation.member import Member
from hushwave_client.privacy.ledger import read_ledger
from hushwave_common import flower
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.flower import ArrayRecord, MetricRecord
from hushwave_server.training.aggregation import RoundFailed
from tests.privacy.cohort import credentials, names, opening_step, replies_of

VICTIM = "home-00"


def bending(cohort, kind, change, announcement=None, whom=(VICTIM,)):
    """All the replies of a round in which some homes' step of one kind is changed."""

    def bend(home, step):
        if home in whom and step.WhichOneof("step") == kind:
            change(getattr(step, kind))
        return step

    seen = []
    with suppress(RoundFailed):
        cohort.round(announcement, bend=bend, seen=seen)
    return seen


def assert_refused(seen, reason, before):
    assert replies_of(seen, "refusal")[VICTIM] == reason
    assert VICTIM not in replies_of(seen, before)


def opening(cohort, /, **fields):
    return cohort.first(opening_step(cohort.announce(**fields)))


def test_control_an_honest_round_is_not_refused(cohort):
    seen = []
    assert cohort.round(seen=seen).homes == tuple(names(4))
    assert not replies_of(seen, "refusal")


@pytest.mark.parametrize("size", [1, 2])
def test_a_cohort_under_the_minimum(cohort, size):
    assert opening(cohort, cohort=names(size)).refusal == wire.REFUSAL_SMALL_COHORT
    assert not read_ledger(cohort.first.home).accounts


def test_a_cohort_under_the_homes_own_minimum(cohort):
    cohort.first.home.change_setting("privacy", "min_cohort", to=5)
    assert opening(cohort).refusal == wire.REFUSAL_SMALL_COHORT
    assert opening(cohort, cohort=names(5)).HasField("keys")


def test_a_cohort_padded_with_repeats(cohort):
    assert opening(cohort, cohort=[VICTIM, "home-01", "home-01"]).refusal == wire.REFUSAL_MALFORMED


@pytest.mark.parametrize(("kind", "field"), [("keys", "keys"), ("shares", "shares")])
def test_a_cohort_that_is_thinned_on_the_way(cohort, kind, field):
    def thin(step):
        del getattr(step, field)["home-01"], getattr(step, field)["home-02"]

    assert_refused(bending(cohort, kind, thin), wire.REFUSAL_SMALL_COHORT, before="update")


@pytest.mark.parametrize(
    "forged",
    [
        {"name": "home-01", "issuer": "another"},
        {"name": "home-01", "role": Role.COORDINATOR},
        {"name": "home-01", "role": Role.PROVIDER},
        {"name": "home-01", "age": 30 * 86400},
        {"name": "home-02"},
    ],
    ids=str,
)
def test_keys_that_no_certificate_backs(cohort, forged):
    announcement, forger = cohort.announce(), credentials(**forged)
    keys = Member(announcement.SerializeToString(), forger, noise=100).greet(forger).keys
    seen = bending(cohort, "keys", lambda listed: listed.keys["home-01"].CopyFrom(keys), announcement)
    assert_refused(seen, wire.REFUSAL_UNBACKED_KEYS, before="shares")


def test_a_key_swapped_under_a_real_certificate(cohort):
    seen = bending(cohort, "keys", lambda listed: setattr(listed.keys["home-01"], "mask_key", bytes(range(32))))
    assert_refused(seen, wire.REFUSAL_DISAGREEMENT, before="shares")


def test_a_peer_that_would_add_less_noise(cohort):
    announcement, peer = cohort.announce(), credentials("home-01")
    keys = Member(announcement.SerializeToString(), peer, noise=0.0).greet(peer).keys
    seen = bending(cohort, "keys", lambda listed: listed.keys["home-01"].CopyFrom(keys), announcement)
    assert_refused(seen, wire.REFUSAL_DISAGREEMENT, before="shares")


def test_a_replayed_round_even_after_a_restart(cohort):
    announcement = cohort.announce()
    cohort.round(announcement)
    cohort.first.restart()
    assert_refused(bending(cohort, "", None, announcement), wire.REFUSAL_REPLAY, before="keys")


@pytest.mark.parametrize("kind", ["keys", "shares", "survivors", "unmask"])
def test_a_step_given_twice(cohort, kind):
    second = []

    def repeat(home, step):
        if home == VICTIM and step.WhichOneof("step") == kind:
            second.append(cohort.first(step))
        return step

    seen = []
    cohort.round(bend=repeat, seen=seen)
    assert not second[0].HasField("refusal")
    assert replies_of(seen, "refusal")[VICTIM] == wire.REFUSAL_REPLAY


def test_a_model_that_differs_between_homes(cohort):
    announcement, honest = cohort.announce(), []
    special = wire.Announcement.FromString(announcement.SerializeToString())
    special.model = np.full(cohort.family.plan.size, 0.5, "<f4").tobytes()
    for name, home in cohort.homes.items():
        step = opening_step(special if name == VICTIM else announcement)
        honest.append((name, home(step).keys))
    listed = wire.RoundStep(serial=announcement.serial, keys=wire.KeyList(keys=dict(honest)))
    assert {home(listed).refusal for home in cohort.homes.values()} == {wire.REFUSAL_DISAGREEMENT}


def test_survivor_lists_that_differ_between_homes(cohort):
    """With these, two homes would give the seed of home-03 and two its key."""
    seen = bending(cohort, "survivors", lambda step: step.homes.remove("home-03"), whom=(VICTIM, "home-01"))
    signatures = {home: reply.signature for home, reply in replies_of(seen, "confirmation").items()}
    assert len(signatures) == 4
    for name, home in cohort.homes.items():
        lost = ["home-03"] if name in (VICTIM, "home-01") else []
        request = wire.UnmaskRequest(confirmations=signatures, seeds_of=names(4 - len(lost)), keys_of=lost)
        assert home(wire.RoundStep(serial=1, unmask=request)).refusal == wire.REFUSAL_DISAGREEMENT


def test_a_request_for_both_kinds_of_share(cohort):
    seen = bending(cohort, "unmask", lambda request: request.keys_of.append("home-01"))
    assert_refused(seen, wire.REFUSAL_BOTH_SHARES, before="revealed")


def test_a_request_for_a_survivors_key(cohort):
    def call_lost(request):
        request.seeds_of.remove("home-01")
        request.keys_of.append("home-01")

    assert_refused(bending(cohort, "unmask", call_lost), wire.REFUSAL_DISAGREEMENT, before="revealed")


def test_an_altered_share_is_reported_and_never_passed_on(cohort):
    seen = bending(cohort, "shares", lambda sealed: sealed.shares.update({"home-01": bytes(82)}))
    assert replies_of(seen, "update")[VICTIM].unreadable == ["home-01"]
    assert set(replies_of(seen, "revealed")[VICTIM].seeds) == set(names(4)) - {"home-01"}


def test_an_announcement_is_bound_by_its_bytes_and_not_by_what_they_parse_to(cohort):
    def repeat_a_field(home, step):
        if home == VICTIM and step.HasField("announcement"):
            step.announcement += wire.Announcement(serial=step.serial).SerializeToString()
        return step

    assert cohort.round(bend=repeat_a_field).homes == tuple(names(4)[1:])
    assert cohort.first(wire.RoundStep(serial=9, announcement=b"\xff")).HasField("refusal")


def test_a_peer_passed_off_as_having_new_recordings(cohort):
    announcement, peer = cohort.announce(), credentials("home-01")
    keys = Member(announcement.SerializeToString(), peer, noise=100, fresh=False).greet(peer).keys
    keys.fresh = True
    seen = bending(cohort, "keys", lambda listed: listed.keys["home-01"].CopyFrom(keys), announcement)
    assert_refused(seen, wire.REFUSAL_DISAGREEMENT, before="shares")


@pytest.mark.parametrize("fields", [{"share": 1.5}, {"share": 0}, {"share": float("nan")}, {"number": 10**6}], ids=str)
def test_asking_for_more_than_the_plan_allows(cohort, fields):
    assert opening(cohort, **fields).refusal == wire.REFUSAL_MALFORMED


def test_a_model_that_is_not_numbers(cohort):
    assert opening(cohort, model=np.full(cohort.family.plan.size, np.nan, "<f4").tobytes()).HasField("refusal")
    assert opening(cohort, model=b"short").HasField("refusal")


def test_a_paused_home_takes_no_part(cohort):
    cohort.first.home.switch(paused=True)
    assert opening(cohort).refusal == wire.REFUSAL_UNAVAILABLE


@pytest.mark.parametrize("record", [MetricRecord({"num-examples": 5}), ArrayRecord([np.ones(3)])])
def test_flower_records_beyond_the_round_do_not_pass(cohort, record):
    message = flower.reply_message(wire.RoundReply(serial=7), flower.step_message(wire.RoundStep(), 1))
    assert flower.reply_in(message).serial == 7
    message.content["extra"] = record
    with pytest.raises(HushwaveError, match="other than one step"):
        flower.reply_in(message)
