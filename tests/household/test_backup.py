import json
import shutil
import threading
import time

import numpy as np
import pytest

from hushwave_client.privacy.accountant import ORDERS, Budget
from hushwave_client.privacy.grants import Grant, approve, grants, pseudonym, revoke
from hushwave_client.privacy.ledger import editing_ledger, read_ledger
from hushwave_client.services import backup, enrolling
from hushwave_client.services.describing import describe_files
from hushwave_client.services.restoring import restore
from hushwave_client.storage.folder import Home
from hushwave_client.storage.page_token import token
from hushwave_client.storage.rooms import residents, rooms, takes
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home, enrollment_files, recording
from tests.household.running import ODD, agent


@pytest.fixture
def home(tmp_path):
    with enrolled_home(tmp_path / "home", "Ben", takes=3) as home:
        enrolling.enroll(home, ODD, describe_files(home, "main", enrollment_files(tmp_path, "Ada", 3)))
        approve(home, Grant("lock", "", "", "00", "00", ["identify"], ["Ben"], 10, 5, time.time(), 30))
        home.change_setting("mqtt", "password", to=" open sesame ")
        yield home


@pytest.fixture
def saved(home, tmp_path):
    backup.write_backup(home, path := tmp_path / "home.backup")
    return path


def spent(home):
    return read_ledger(home).spent(rooms(home)["main"].recordings, Budget())


@pytest.mark.slow
def test_a_new_machine_needs_the_file_and_the_code(home, tmp_path):
    (shelf := tmp_path / "shelf").mkdir()
    with agent(home):
        code = hushwave("backup", shelf, "--home", home.folder).splitlines()[2].strip()
        [path] = shelf.iterdir()
        assert "Stop it first" in refusal("restore", path, "--replace", "--home", home.folder)
    content, key = path.read_bytes(), (home.folder / "key").read_bytes().strip()
    assert not any(secret in content for secret in (key, b"Neil", b"sesame", b"sesame".hex().encode()))

    with Home(tmp_path / "new") as new:
        token(Home(new.folder))  # as an agent does that was started there once
        assert "--code" in refusal("restore", path, "--home", new.folder, input="")
        said = hushwave("restore", path, "--code", code.lower().replace("-", " "), "--home", new.folder)
        assert (ODD in said, "pair again with lock" in said, "count as spent" in said) == (True, True, True)
        visit = recording(tmp_path, "Ada", take=7)
        assert json.loads(hushwave("identify", visit, "--json", "--home", new.folder))["name"] == ODD
        assert takes(new, "main").keys() == takes(home, "main").keys()
        assert new.settings().mqtt.password == " open sesame "
        assert pseudonym(new, "lock", "Ben") == pseudonym(home, "lock", "Ben")
        assert (grants(new), max(spent(home))) == ({}, 0)
        assert min(spent(new)) > 1
        assert token(new) != token(home)


def test_over_its_own_home_the_ledger_and_revocations_stand(home, saved):
    with editing_ledger(home) as ledger:
        ledger.charge(rooms(home)["main"].recordings, np.full(len(ORDERS), 0.5))
    before = spent(home)
    revoke(home, "lock")
    enrolling.forget(home, ODD)
    assert "--replace" in refusal("restore", saved, "--home", home.folder)
    assert residents(home) == ["Ben"]
    assert f"brought back {ODD}" in hushwave("restore", saved, "--replace", "--home", home.folder)
    assert 0 < before[0] < 1
    assert (spent(home), grants(home), home.switches().paused) == (before, {}, True)


def test_a_restore_that_brings_nobody_back_pauses_nothing_and_says_who_is_gone(home, saved, tmp_path):
    enrolling.enroll(home, "Cleo", describe_files(home, "main", enrollment_files(tmp_path, "Cleo", 1)))
    assert "does not know Cleo" in hushwave("restore", saved, "--replace", "--home", home.folder)
    assert (list(grants(home)), home.switches().paused) == (["lock"], False)


def test_forgetting_reaches_the_copy_that_a_restore_left(home, saved, tmp_path):
    def in_copy():
        return backup.read_backup(done.replaced, backup.recovery_code(home)).rooms[0].residents

    enrolling.enroll(home, "Cleo", describe_files(home, "main", enrollment_files(tmp_path, "Cleo", 1)))
    done = restore(home.folder, backup.read_backup(saved, backup.recovery_code(home)))
    assert in_copy() == ["Ben", ODD, "Cleo"]
    enrolling.forget(home, "Ben")
    assert in_copy() == [ODD, "Cleo"]


def test_a_folder_that_was_only_tried_out_takes_the_backups_key(home, saved, tmp_path):
    with Home(tmp_path / "new") as tried:
        tried.switch(guest=True)
    assert restore(tried.folder, backup.read_backup(saved, backup.recovery_code(home))).same_key
    assert pseudonym(Home(tried.folder), "lock", "Ben") == pseudonym(home, "lock", "Ben")


def test_the_recovery_code_stays_out_of_a_nightly_log(home, saved, tmp_path):
    code = backup.recovery_code(home)
    assert code not in hushwave("backup", tmp_path / "a.backup", "--home", home.folder)
    assert code in hushwave("backup", tmp_path / "b.backup", "--show-code", "--home", home.folder)


def test_a_ledger_that_did_not_make_the_backup_is_not_believed(home, saved, tmp_path):
    (tmp_path / "twin").mkdir()
    shutil.copy(home.folder / "key", tmp_path / "twin")
    with enrolled_home(tmp_path / "twin", "Cleo") as twin:
        assert max(spent(twin)) == 0
        hushwave("restore", saved, "--replace", "--home", twin.folder)
        assert residents(twin) == ["Ben", ODD]
        assert min(spent(twin)) > 1


def test_a_damaged_home_is_set_aside(home, saved):
    home.store.close()
    home.store.path.write_bytes(b"not a database" * 400)
    assert "hushwave restore" in refusal("residents", "--home", home.folder)
    assert "could not be read" in hushwave("restore", saved, "--replace", "--home", home.folder)
    assert residents(Home(home.folder)) == ["Ben", ODD]
    assert len(list(home.folder.glob("unreadable-*/home.db"))) == 1


@pytest.mark.slow
def test_a_bad_file_changes_nothing(home, saved, tmp_path):
    content, before = saved.read_bytes(), rooms(home)["main"].record
    flipped = content[:99] + bytes([content[99] ^ 1]) + content[100:]
    cases = {b"": "not a Hushwave", b"PK\3\4": "not a Hushwave", content[:20]: "damaged", flipped: "damaged"}
    for bad, cause in (cases | {content.replace(b"backup 2", b"backup 3"): "Upgrade"}).items():
        (tmp_path / "bad").write_bytes(bad)
        assert cause in refusal("restore", tmp_path / "bad", "--replace", "--home", home.folder)
    assert rooms(home)["main"].record == before
    assert "exists" in refusal("backup", saved, "--home", home.folder)
    assert "nothing to back up" in refusal("backup", tmp_path, "--home", tmp_path / "none")


def test_a_backup_is_of_one_moment(home, tmp_path):
    batch, stop = describe_files(home, "main", enrollment_files(tmp_path, "Cleo", 1)), threading.Event()

    def come_and_go():
        while not stop.wait(0.01):
            enrolling.enroll(home, "Cleo", batch)
            stop.wait(0.01)
            enrolling.forget(home, "Cleo")

    writer = threading.Thread(target=come_and_go)
    writer.start()
    try:
        for number in range(15):
            backup.write_backup(home, path := tmp_path / f"{number}.backup")
            kept = backup.read_backup(path, backup.recovery_code(home))
            [room] = kept.rooms
            assert [take.person for take in room.takes.values()].count("Cleo") in (0, len(batch.recordings))
            assert room.residents == list(kept.resident_ids)
    finally:
        stop.set()
        writer.join()
