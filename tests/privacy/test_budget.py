import json
import shutil
import time
from contextlib import suppress

import numpy as np
import pytest

from hushwave.v1 import home_pb2
from hushwave.v1 import round_pb2 as wire
from hushwave_client.agent.link import notice_restore
from hushwave_client.capture.files import read_pieces
from hushwave_client.federation import shard
from hushwave_client.federation.families import declarations, take_model
from hushwave_client.privacy.ledger import EVERYTHING, FIRST_PAUSE_SECONDS, MAX_UNFINISHED, editing_ledger, read_ledger
from hushwave_client.privacy.receipts import Receipts
from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_live
from hushwave_client.services.overview import spending
from hushwave_client.storage.folder import Home
from hushwave_common.wire import digest
from hushwave_server.training.aggregation import RoundFailed
from tests.command import hushwave, refusal
from tests.home.simulated import enrollment_files, recording

pytestmark = pytest.mark.slow


def most_used(folder):
    with Home(folder) as home:
        return {each.resident: each.most for each in spending(home)}


def abort(cohort, number=0):
    """The coordinator takes the masked updates and goes silent."""
    seen = []
    with suppress(RoundFailed):
        cohort.round(
            cohort.announce(number=number), bend=lambda _, step: None if step.HasField("survivors") else step, seen=seen
        )
    return [reply for home, reply in seen if home == "home-00"][-1]


@pytest.fixture
def chosen(monkeypatch):
    """How many takes went into each update of the first home."""
    counts, real = [], shard.Shard.update

    def counting(self, model, stage, chosen):
        counts.extend([len(chosen)] * (self.home.folder.name == "home-00"))
        return real(self, model, stage, chosen)

    monkeypatch.setattr(shard.Shard, "update", counting)
    return counts


def test_a_round_is_charged_on_disk_before_the_update_exists(cohort, monkeypatch):
    def crash(*_, **__):
        raise KeyboardInterrupt

    assert most_used(cohort.first.home.folder) == {"Ada": 0}
    monkeypatch.setattr(shard, "protected_update", crash)
    with pytest.raises(KeyboardInterrupt):
        cohort.round()
    assert most_used(cohort.first.home.folder)["Ada"] > 0


def test_a_run_spends_its_share_and_then_the_budget_holds(cohort, chosen):
    plan, folder = cohort.family.plan, cohort.first.home.folder
    for number in range(plan.rounds):
        cohort.round(cohort.announce(number=number, share=0.999, run="first"))
    assert 0.98 < most_used(folder)["Ada"] <= 0.999
    assert sum(chosen) > 0
    chosen.clear()
    assert len(cohort.round(cohort.announce(number=plan.rounds - 1, share=1, run="first")).homes) == 4
    assert not chosen
    assert most_used(folder)["Ada"] <= 1


def test_a_spent_home_still_takes_models(cohort):
    home, weights = cohort.first.home, np.zeros(cohort.family.plan.size, "<f4").tobytes()
    with editing_ledger(home) as ledger:
        ledger.charge(cohort.family.recordings, EVERYTHING)
    take_model(home, home_pb2.Model(family=cohort.family.id, weights=weights))
    [family] = declarations(home, time.time())
    assert (family.model, family.fresh) == (digest(weights), False)


def test_forgetting_and_enrolling_the_same_signal_refunds_nothing(cohort, tmp_path):
    cohort.round()
    folder, files = cohort.first.home.folder, enrollment_files(tmp_path / "again", "Ada", takes=1)
    before = most_used(folder)["Ada"]
    for path in files:
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    hushwave("forget", "Ada", "--home", folder)
    hushwave("enroll", "Adele", *files, "--home", folder)
    hushwave("enroll", "Eve", recording(tmp_path, "Eve"), "--home", folder)
    assert most_used(folder) == {"Adele": before, "Eve": 0}
    assert before > 0


@pytest.fixture
def restored(cohort, tmp_path):
    """A copy from before Eve's file was enrolled and a round was paid for."""
    copy, home = tmp_path / "copy", cohort.first.home
    shutil.copytree(home.folder, copy)
    hushwave("enroll", "Eve", recording(tmp_path, "Eve"), "--home", home.folder)
    cohort.round()
    return copy


def test_a_restored_copy_refunds_nothing(restored, tmp_path):
    hushwave("enroll", "Eve", recording(tmp_path, "Eve"), "--home", restored)
    assert most_used(restored) == {"Ada": 1, "Eve": 1}
    assert "restored or copied" in hushwave("privacy", "--home", restored)


def test_control_a_copy_that_keeps_the_stamp_is_caught_only_by_the_coordinator(restored, monkeypatch):
    with Home(restored) as home:
        monkeypatch.setattr(home.guard, "_fits", lambda _: True)
        assert [each.most for each in spending(home)] == [0]
        receipts = Receipts(bytes(32))
        notice_restore(
            home, home_pb2.Welcome(last_update_serial=1, update_receipt=receipts.make("update", 1)), receipts
        )
    assert most_used(restored) == {"Ada": 1}


def test_after_a_restore_live_recordings_have_their_budget(restored, tmp_path):
    with Home(restored) as home:
        pieces = list(read_pieces(recording(tmp_path, "Finn")))
        enrolling.enroll(home, "Finn", describe_live(home, "main", [("stand", pieces)]))
    assert most_used(restored) == {"Ada": 1, "Finn": 0}


def test_a_folder_that_is_only_renamed_keeps_its_budget(cohort, tmp_path):
    cohort.first.home.__exit__()
    assert most_used(cohort.first.home.folder.rename(tmp_path / "moved")) == {"Ada": 0}


def test_aborted_rounds_cannot_drain_the_budget(cohort):
    home = cohort.first.home
    assert all(abort(cohort).HasField("update") for _ in range(MAX_UNFINISHED))
    paid = most_used(home.folder)
    cohort.first.restart()
    assert abort(cohort).refusal == wire.REFUSAL_UNAVAILABLE
    assert most_used(home.folder) == paid
    assert not declarations(home, time.time())[0].willing
    assert declarations(home, time.time() + FIRST_PAUSE_SECONDS)[0].willing


def test_one_round_asked_for_again_and_again_counts_as_aborted(cohort):
    for _ in range(MAX_UNFINISHED + 1):
        cohort.round()
    assert read_ledger(cohort.first.home).pause_left(time.time()) > 0


def test_control_rounds_that_move_on_cause_no_pause(cohort):
    for number in range(2):
        assert all(abort(cohort, number).HasField("update") for _ in range(MAX_UNFINISHED - 1))
        cohort.round(cohort.announce(number=number))
    assert read_ledger(cohort.first.home).pause_left(time.time()) == 0


def test_rfbp_is_federated_only_by_choice(tmp_path):
    from hushwave_client.federation.families import reluctance
    from hushwave_client.recognition.catalog import find_recipe

    plan = find_recipe("rfbp").plan((1, 52, 10))
    with Home(tmp_path / "home") as home:
        assert "no privacy budget" in reluctance(home, plan, time.time())
        home.change_setting("privacy", "train_unaccounted", to=True)
        assert reluctance(home, plan, time.time()) is None


def test_privacy_shows_the_budget_in_words_and_as_json(cohort):
    cohort.round()
    folder = cohort.first.home.folder
    assert "lifetime budget (ε = 8, δ = 1e-05)" in hushwave("privacy", "--home", folder)
    [ada] = json.loads(hushwave("privacy", "--json", "--home", folder))["residents"]
    assert (ada["resident"], ada["recordings"], ada["unused"], ada["spent"]) == ("Ada", 5, 0, 0)


def test_lowering_the_budget_does_not_understate_what_has_left(cohort):
    home = cohort.first.home
    cohort.round(cohort.announce(share=1))
    home.change_setting("privacy", "epsilon", to=0.5)
    [ada] = spending(home)
    assert ada.epsilon_bound > ada.recordings * 0.5


def test_pausing_a_mistyped_folder_does_not_reassure(tmp_path):
    assert "no home in" in refusal("privacy", "--pause", "--home", tmp_path / "typo")
    assert not (tmp_path / "typo").exists()
