"""The slips that a household makes, and the ways back from them."""

import os
import pty
import shutil
import subprocess

import pytest
from click.testing import CliRunner

from hushwave_client.cli.residents import enroll
from hushwave_client.services import enrolling
from hushwave_client.services.describing import describe_files
from hushwave_client.services.quality import check_enrollment
from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import empty_windows, residents, rooms, takes
from hushwave_common.errors import HushwaveError
from hushwave_lab.simulator.body import ACTIVITIES
from hushwave_lab.simulator.room import Room
from tests.command import HUSHWAVE, call, hushwave, refusal
from tests.home.simulated import enrolled_home, recording, visited

pytestmark = pytest.mark.slow


@pytest.fixture
def home(tmp_path, monkeypatch):
    monkeypatch.setenv("HUSHWAVE_HOME", str(tmp_path / "home"))
    with enrolled_home(tmp_path / "home", "Ada", "Ben") as home:
        yield home


def later(folder, who, take=9):
    return [recording(folder, who, activity, take) for activity in ACTIVITIES]


def kept(home):
    return list(takes(home, "main"))


def test_a_housemates_files_are_not_added_to_a_resident(home, tmp_path):
    before, bens = kept(home), later(tmp_path, "Ben")
    assert "for Ben, not Ada, so nothing was kept" in refusal("enroll", "Ada", *bens)
    assert kept(home) == before
    assert "5 new recordings" in hushwave("enroll", "Ada", *bens, "--anyway")


def test_one_such_file_is_added_with_a_warning(home, tmp_path):
    done = call(["enroll", "Ada", later(tmp_path, "Ben")[0]], None)
    assert (done.returncode, "does not recognise Ada" in done.stderr) == (0, True)


def test_a_script_that_adds_a_strangers_files_is_told_the_way_back(home, tmp_path):
    hushwave("enroll", "Ada", *later(tmp_path, "Ada"), "--anyway")
    before, gallery = kept(home), rooms(home)["main"].record
    done = call(["enroll", "Ada", *later(tmp_path, "Cleo")], None)
    assert (done.returncode, len(kept(home))) == (0, len(before) + 5)
    assert "`hushwave forget Ada --last`" in done.stderr

    visit = describe_files(home, "main", [recording(tmp_path, "Cleo", take=3)])
    visited(home, visit.recordings[0].windows, "Ada")
    hushwave("backup", saved := tmp_path / "home.backup")
    hushwave("restore", saved, "--replace")
    assert "5 recordings in the room main" in hushwave("forget", "ada", "--last")
    assert (kept(home), rooms(home)["main"].record) == (before, gallery)


@pytest.mark.parametrize(("answer", "added"), [(b"\n", 0), (b"y\n", 5)])
def test_a_terminal_asks_before_adding_a_strangers_files(home, tmp_path, answer, added):
    before, (keyboard, terminal) = kept(home), pty.openpty()
    os.write(keyboard, answer)
    command = [HUSHWAVE, "enroll", "Ada", *later(tmp_path, "Cleo")]
    subprocess.run(command, stdin=terminal, stdout=terminal, stderr=terminal, check=False)
    assert b"Add them? [y/N]" in os.read(keyboard, 4096)
    assert len(kept(home)) == len(before) + added
    os.close(keyboard)
    os.close(terminal)


def test_the_last_enrollment_is_found_in_any_room(home, tmp_path):
    before = kept(home)
    hushwave("enroll", "Ada", "--room", "Porch", recording(tmp_path, "Ada", room=Room(5)))
    assert "in the room Porch" in hushwave("forget", "Ada", "--last")
    assert kept(home) == before
    assert "Forgot Ada" in hushwave("forget", "Ada", "--last")
    assert residents(home) == ["Ben"]


def test_real_additions_are_questioned_only_when_they_are_someone_elses(real_set, tmp_path):
    def batch(person, pattern):
        return describe_files(home, "main", sorted((real_set("wiar") / person).glob(pattern)))

    with Home(tmp_path / "home") as home:
        people = {"Ada": "p07", "Ben": "p08"}
        enrolling.enroll_together(home, {name: batch(person, "*-0[12].dat") for name, person in people.items()})
        for name, person in people.items():
            for pattern in ("*-03.dat", "*-10.dat", "*-20.dat", "bend-1?.dat"):
                assert not check_enrollment(home, name, batch(person, pattern)).doubt
            assert check_enrollment(home, name, batch("p09", "*-01.dat")).doubt
        with pytest.raises(HushwaveError, match="for Ben, not Ada"):
            check_enrollment(home, "Ada", batch("p08", "*-03.dat"))


def test_a_resident_does_not_replace_the_empty_room(home, tmp_path):
    before, ada = empty_windows(home, "main").tobytes(), recording(tmp_path, "Ada", take=9)
    assert "looked like Ada, so nothing was changed" in refusal("room", "empty", ada)
    assert empty_windows(home, "main").tobytes() == before
    hushwave("room", "empty", ada, "--anyway")
    assert empty_windows(home, "main").tobytes() != before


def test_what_a_restore_replaces_can_be_had_back_and_forget_mentions_it(home, tmp_path):
    hushwave("backup", saved := tmp_path / "home.backup")
    assert "first saved" not in hushwave("restore", saved, "--replace")
    hushwave("enroll", "Cleo", *later(tmp_path, "Cleo"))
    before, said = kept(home), hushwave("restore", saved, "--replace")
    [aside] = home.folder.glob("*.backup")
    assert str(aside) in said
    assert str(aside) in refusal("forget", "Cleo")
    bens = rooms(home)["main"].enrolled["Ben"]
    assert str(aside) in call(["forget", "Ben"], None).stderr
    hushwave("restore", aside, "--replace")
    assert kept(home) == [found for found in before if found not in bens]


def test_a_restore_leaves_a_home_alone_that_only_lacks_its_key(home, tmp_path):
    code = hushwave("backup", saved := tmp_path / "home.backup").splitlines()[2].strip()
    shutil.move(home.folder / "key", tmp_path)
    for words in ([], ["--code", code]):
        assert "Set HUSHWAVE_KEY_FILE" in refusal("restore", saved, "--replace", *words)
    assert "another key" in refusal("restore", saved, "--replace", "--code", code, env={"HUSHWAVE_KEY": "ab" * 32})
    assert not [*home.folder.glob("key"), *home.folder.glob("unreadable-*")]
    new = tmp_path / "new"
    assert f"key was written to {new / 'key'}" in hushwave("restore", saved, "--code", code, "--home", new)


def test_a_second_room_says_where_the_residents_are(home):
    said = hushwave("room", "set", "Hall", "serial:/dev/ttyUSB0")
    assert "Enrolled in the room main: Ada, Ben." in said
    assert "`hushwave room set main serial:/dev/ttyUSB0`" in said
    assert "new room" not in hushwave("room", "set", "main", "serial:/dev/ttyUSB1")


def test_one_recording_is_too_few(home, tmp_path):
    assert "from one recording" in call(["enroll", "Cleo", recording(tmp_path, "Cleo")], None).stderr
    assert "from one recording" not in call(["enroll", "Ada", recording(tmp_path, "Ada", take=9)], None).stderr


def test_forgetting_in_a_mistyped_home(tmp_path):
    for words in ([], ["--last"]):
        assert "There is no home" in refusal("forget", "Ada", *words, "--home", tmp_path / "typo")


@pytest.mark.parametrize(("too_late", "said"), [(False, "Nothing was kept"), (True, "are enrolled for Cleo")])
def test_an_interrupted_enrollment_says_whether_it_was_kept(home, tmp_path, monkeypatch, too_late, said):
    def interrupted(*given, keep=enrolling.enroll):
        if too_late:
            keep(*given)
        raise KeyboardInterrupt

    monkeypatch.setattr(enrolling, "enroll", interrupted)
    assert said in str(CliRunner().invoke(enroll, ["Cleo", str(recording(tmp_path, "Cleo"))]).exception)
    assert ("Cleo" in residents(home)) == too_late
