"""A resident and a room are more than their names."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_client.privacy.grants import grants, pseudonym
from hushwave_client.services import enrolling
from hushwave_client.services.backup import read_backup, recovery_code, write_backup
from hushwave_client.services.describing import describe_files
from hushwave_client.services.renaming import rename_resident, rename_room
from hushwave_client.services.restoring import restore
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import RoomKeys, room_key
from hushwave_client.storage.names import resident_name
from hushwave_client.storage.rooms import residents, room_names, rooms, source_of, takes
from hushwave_client.storage.visits import labelled_visits
from hushwave_common.chance import Chance
from hushwave_common.errors import HushwaveError
from tests.command import hushwave
from tests.home.simulated import enrolled_home, enrollment_files, visited
from tests.household.test_restored import grant


@pytest.fixture
def home(tmp_path):
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=1) as home:
        grant(home, "lock", "Ada", "Ben")
        yield home


def windows_of(home, name, room="main"):
    return next(take.windows for take in takes(home, room).values() if take.person == name)


def known_as(home, name):
    """All by which a provider knows a resident."""
    features = rooms(home)["main"].gallery.features(windows_of(home, name), Chance(bytes(32)))
    return pseudonym(home, "lock", name), features


def enroll_again(home, tmp_path):
    enrolling.forget(home, "Ada")
    enrolling.enroll(home, "Ada", describe_files(home, "main", enrollment_files(tmp_path, "Ada", 1)))


def backup_of(home, tmp_path):
    write_backup(home, path := tmp_path / "home.backup")
    return read_backup(path, recovery_code(home))


def test_a_renamed_resident_keeps_visits_grants_pseudonym_and_features(home):
    visited(home, windows := windows_of(home, "Ada"), "Ada")
    before, count = known_as(home, "Ada"), rooms(home)["main"].takes["Ada"]

    assert "Ada is now called Adele" in hushwave("rename", "ada", "Adele", "--home", home.folder)

    after, room = known_as(home, "Adele"), rooms(home)["main"]
    assert (after[0], room.takes["Adele"], room.judge(windows).best) == (before[0], count, "Adele")
    np.testing.assert_allclose(after[1], before[1], atol=1e-4)
    assert (residents(home), grants(home)["lock"].residents) == (["Adele", "Ben"], ["Adele", "Ben"])
    assert [visit.person for visit in labelled_visits(home.store, "main").values()] == ["Adele"]
    assert pseudonym(home, "lock", "Ada") != before[0]


def test_whoever_is_enrolled_under_a_forgotten_name_is_someone_else(home, tmp_path):
    ada, ben = known_as(home, "Ada"), known_as(home, "Ben")
    enroll_again(home, tmp_path)
    assert (known_as(home, "Ada")[0] != ada[0], known_as(home, "Ben")[0]) == (True, ben[0])
    assert np.linalg.norm(known_as(home, "Ada")[1] - ada[1]) > 0.5 * np.linalg.norm(ada[1])


def test_a_restore_gives_no_grant_to_a_namesake_and_grants_follow_a_name_back(home, tmp_path):
    first, backup = pseudonym(home, "lock", "Ada"), backup_of(home, tmp_path)
    enroll_again(home, tmp_path)
    grant(home, "lock", "Ada", "Ben")
    second = pseudonym(home, "lock", "Ada")
    rename_resident(home, "Ben", "Benjamin")

    done = restore(home.folder, backup)

    assert (done.brought_back, done.dropped, grants(home)["lock"].residents) == (["Ada"], ["Ada"], ["Ben"])
    assert pseudonym(home, "lock", "Ada") == first
    enroll_again(home, tmp_path)
    assert pseudonym(home, "lock", "Ada") not in (first, second)


def test_a_name_that_is_taken_or_a_verdict_is_refused(home):
    for name in ("ben", "Unknown", "NOBODY", "someone", " Stranger "):
        with pytest.raises(HushwaveError, match="Choose another"):
            rename_resident(home, "Ada", name)
    assert rename_resident(home, "Ada", "ADA") == ("Ada", "ADA")
    assert resident_name("nobody", ["Nobody"]) == "Nobody"


def test_a_renamed_room_keeps_all_even_through_a_restore(home, tmp_path):
    home.settings_path.write_text('# ours\n[Rooms.MAIN]\nsource = "serial:/dev/a"\nreceivers = ["serial:/dev/b"]\n')
    before, backup = list(takes(home, "main")), backup_of(home, tmp_path)

    assert "now called Hall" in hushwave("room", "rename", "Main", "Hall", "--home", home.folder)

    for _ in ("renamed", "restored"):
        assert (room_names(home), list(takes(home, "Hall")), takes(home, "main")) == (["Hall"], before, {})
        assert (rooms(home)["Hall"].has_empty, room_key(home.store, "Hall")) == (True, "main")
        assert (home.settings().rooms["Hall"].receivers, list(grants(home))) == (["serial:/dev/b"], ["lock"])
        restore(home.folder, backup)
    write_backup(home, path := tmp_path / "later.backup")
    restore(tmp_path / "new", read_backup(path, recovery_code(home)))
    assert room_key(Home(tmp_path / "new").store, "Hall") == "main"


def test_a_room_joins_another_only_where_nothing_is_lost(home):
    for name in ("Hall", "Den"):
        home.change_setting("rooms", name, "source", to=f"serial:/dev/{name}")
    for old, new in (("Hall", "den"), ("Hall", "main")):
        with pytest.raises(HushwaveError, match="already a room"):
            rename_room(home, old, new)
    rename_room(home, "main", "hall")
    assert (list(rooms(home)), source_of(home, "Hall")) == (["Hall"], "serial:/dev/Hall")


@given(st.lists(st.tuples(*2 * [st.sampled_from("abcd")]), max_size=12))
def test_rooms_never_share_a_key_nor_change_theirs(steps):
    keys, known = RoomKeys(), {}
    for old, new in steps:
        known.setdefault(old, keys.of(old))
        if new not in known:
            keys, known[new] = keys.after_rename(old, new), known.pop(old)
        assert {name: keys.of(name) for name in known} == known
        assert len(set(known.values())) == len(known)
