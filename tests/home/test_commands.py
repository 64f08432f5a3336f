"""A home alone, through the commands that a household types."""

import json
import shutil
import sqlite3
import stat
from concurrent.futures import ThreadPoolExecutor

import pytest

from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import keep_resident_ids, resident_ids
from hushwave_client.storage.rooms import rooms, takes
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.room import Room
from tests.command import call, hushwave, refusal
from tests.home.simulated import ROOM, enrolled_home, enrollment_files, recording

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def template(tmp_path_factory):
    with enrolled_home(tmp_path_factory.mktemp("template") / "home", "Ada", "Ben") as home:
        return home.folder


@pytest.fixture
def folder(template, tmp_path, monkeypatch):
    monkeypatch.setenv("HUSHWAVE_HOME", str(tmp_path / "home"))
    return shutil.copytree(template, tmp_path / "home")


def verdicts(*words):
    return [
        (line["verdict"], line["name"]) for line in map(json.loads, hushwave("identify", "--json", *words).splitlines())
    ]


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_residents_are_named_and_nobody_else(tmp_path):
    for who in ("Ada", "Ben"):
        hushwave("enroll", who, *enrollment_files(tmp_path, who))
    hushwave("room", "empty", recording(tmp_path, None, seconds=6))
    visits = [recording(tmp_path, who, "wave", take=9) for who in ("Ada", "Ben", "Cleo", None)]
    assert verdicts(*visits) == [("resident", "Ada"), ("resident", "Ben"), ("unknown", None), ("nobody", None)]


def test_identify_gives_each_path_as_it_was_typed(folder, tmp_path):
    typed = f"./{recording(tmp_path, 'Ada', take=9).name}"
    assert json.loads(hushwave("identify", typed, "--json", cwd=tmp_path))["path"] == typed


def test_a_repeated_recording_counts_once_under_any_name_or_spelling(folder, tmp_path):
    new = recording(tmp_path, "Ada", take=7)
    renamed = shutil.copy(new, tmp_path / "renamed.txt")
    assert "1 new recording. 2 had been" in hushwave("enroll", " ADA ", new, renamed, recording(tmp_path, "Ada"))
    listed = json.loads(hushwave("residents", "--json"))
    assert listed == [{"name": "Ada", "recordings": {"main": 11}}, {"name": "Ben", "recordings": {"main": 10}}]


def test_one_recording_cannot_be_two_people(folder, tmp_path):
    assert "already enrolled for Ada" in refusal("enroll", "Cleo", recording(tmp_path, "Ada"))


BAD_FILES = {
    "empty": (b"", "empty"),
    "cut": (ROOM.capture([Body.of("Cleo")], seconds=0.1).splitlines()[-1][:150], "whole"),
    "wrong kind": (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not a capture"),
    "missing": (None, "no such file"),
    "another radio": (ROOM.tag_reads([Body.of("Cleo")], "stand"), "rfid"),
}


@pytest.mark.parametrize("fault", BAD_FILES)
def test_a_bad_file_is_named_with_its_cause_and_changes_nothing(folder, tmp_path, fault):
    (content, cause), bad, before = BAD_FILES[fault], tmp_path / "bad.csv", contents(folder)
    if content is not None:
        bad.write_bytes(content)
    message = refusal("enroll", "Cleo", recording(tmp_path, "Cleo"), bad)
    assert str(bad) in message
    assert cause in message.replace(str(bad), "").lower()
    assert contents(folder) == before

    done = call(["identify", bad, recording(tmp_path, "Ada", take=9), "--json"], None)
    assert (done.returncode, json.loads(done.stdout)["name"]) == (1, "Ada")
    assert str(bad) in done.stderr


def test_a_failed_first_enrollment_makes_no_home(tmp_path):
    refusal("enroll", "Ada", tmp_path / "missing.csv", "--home", tmp_path / "new")
    assert "Nobody has been enrolled" in refusal("identify", recording(tmp_path, "Ada"), "--home", tmp_path / "new")
    assert not (tmp_path / "new").exists()


@pytest.mark.parametrize("name", ["", "  ", "x" * 65, "Ada\x1b[2J", "Unknown"])
def test_what_cannot_be_a_name(folder, tmp_path, name):
    assert "cannot be a name" in refusal("enroll", name, recording(tmp_path, "Cleo"))


def test_names_stay_text(tmp_path):
    name = 'Zoë [bold]"O\'Neil" <b>/+#'
    hushwave("enroll", name.replace("ë", "e\u0308"), *enrollment_files(tmp_path, "Cleo"))
    assert verdicts(recording(tmp_path, "Cleo", take=9)) == [("resident", name)]
    assert name in hushwave("privacy")


def test_forgetting_leaves_the_home_of_someone_who_was_never_there(folder, tmp_path):
    never = tmp_path / "never"
    never.mkdir()
    shutil.copy(folder / "key", never)
    with Home(folder) as home, Home(never) as other:
        keep_resident_ids(other.store, {"Ada": resident_ids(home.store)["Ada"]})
    assert "cannot reach shared models" in hushwave("forget", "ben")
    hushwave("enroll", "Ada", *enrollment_files(tmp_path, "Ada"), "--home", never)
    hushwave("room", "empty", recording(tmp_path, None, seconds=6), "--home", never)
    with Home(folder) as home, Home(never) as other:
        ours, theirs = (rooms(each)["main"].gallery.arrays() for each in (home, other))
        assert {key: value.tobytes() for key, value in ours.items()} == {k: v.tobytes() for k, v in theirs.items()}
        assert {take.person for take in takes(home, "main").values()} == {"Ada"}
    assert verdicts(recording(tmp_path, "Ben", take=9)) == [("unknown", None)]
    assert "no resident called 'Ben'. Choose from: Ada" in refusal("forget", "Ben")


def test_forgotten_records_are_overwritten_on_disk(folder):
    def sealed():
        with sqlite3.connect(folder / "home.db") as database:
            return {blob[:32] for (blob,) in database.execute("SELECT sealed FROM records")}

    with Home(folder) as agent:
        rooms(agent)
        before = sealed()
        on_disk = b"".join(contents(folder).values())
        assert all(start in on_disk for start in before)
        hushwave("forget", "Ben")
        gone, on_disk = before - sealed(), b"".join(contents(folder).values())
    assert len(gone) >= 10
    assert not any(start in on_disk for start in gone)


def test_a_home_that_has_forgotten_everyone_names_no_one(folder, tmp_path):
    hushwave("forget", "Ada")
    hushwave("forget", "Ben")
    assert verdicts(recording(tmp_path, "Ada", take=9)) == [("unknown", None)]


def test_each_room_has_its_own_radio_and_templates(folder, tmp_path):
    porch = Room(5)
    hushwave("enroll", "Cleo", "--room", "Porch", *enrollment_files(tmp_path / "porch", "Cleo", room=porch))
    visit = recording(tmp_path / "porch", "Cleo", take=9, room=porch)
    assert "several rooms: main, Porch" in refusal("identify", visit)
    assert verdicts(visit, "--room", "porch") == [("resident", "Cleo")]
    assert verdicts(visit, "--room", "main") == [("unknown", None)]
    hushwave("room", "remove", "porch", "--yes")
    assert [room["room"] for room in json.loads(hushwave("room", "list", "--json"))] == ["main"]


def test_enrollments_at_the_same_moment_all_land(tmp_path):
    people = ["Ada", "Ben", "Cleo", "Dev"]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda who: hushwave("enroll", who, recording(tmp_path, who)), people))
    assert sorted(resident["name"] for resident in json.loads(hushwave("residents", "--json"))) == people


def test_the_folder_is_private_and_shows_no_name_or_description(template):
    assert stat.S_IMODE(template.stat().st_mode) == 0o700
    assert not any(path.stat().st_mode & 0o077 for path in template.iterdir())
    with Home(template) as home:
        secrets = [b'"Ada"', next(iter(takes(home, "main").values())).windows.tobytes()[:24]]
        opened = b"".join(home.store.all("take main"))
    on_disk = b"".join(contents(template).values())
    assert all(secret in opened for secret in secrets)
    assert not any(secret in on_disk for secret in secrets)


def test_the_key_can_be_kept_apart(folder, tmp_path):
    key = shutil.move(folder / "key", tmp_path / "hushwave-key")
    assert "is not at" in refusal("residents")
    for apart in ({"HUSHWAVE_KEY_FILE": key}, {"HUSHWAVE_KEY": key.read_text()}, {"CREDENTIALS_DIRECTORY": tmp_path}):
        assert "Ada" in hushwave("residents", env=apart)
    assert "another key" in refusal("residents", env={"HUSHWAVE_KEY": "ab" * 32})
    assert "64 hexadecimal digits" in refusal("residents", env={"HUSHWAVE_KEY": "hunter2"})
    assert not (folder / "key").exists()


def test_a_newer_or_damaged_store_is_refused_in_words(folder):
    database = sqlite3.connect(folder / "home.db")
    database.execute("PRAGMA user_version = 99")
    database.close()
    assert "format 99" in refusal("residents")
    (folder / "home.db").write_bytes(b"not a database" * 100)
    assert "is damaged" in refusal("residents")


def test_people_are_named_from_raw_intel_files(real_set):
    wiar = real_set("wiar")
    people = sorted(path.name for path in wiar.glob("p*"))
    for person in people:
        hushwave("enroll", person, *sorted(wiar.glob(f"{person}/*-0?.dat")))
    visits = sorted(wiar.glob("p*/*-15.dat"))
    named = [(name, path.parent.name) for (_, name), path in zip(verdicts(*visits), visits, strict=True) if name]
    assert len(named) > 0.8 * len(visits)
    assert sum(name != truth for name, truth in named) <= 1


def test_the_empty_room_is_not_enrolled_as_a_person(folder, tmp_path):
    empty = recording(tmp_path, None, take=5)
    assert f"looked empty in {empty}" in refusal("enroll", "Cleo", recording(tmp_path, "Cleo"), empty)


def test_enrolling_a_resident_under_a_second_name_warns(folder, tmp_path):
    done = call(["enroll", "Adele", recording(tmp_path, "Ada", take=9)], None)
    assert (done.returncode, "Adele and Ada look too alike" in done.stderr) == (0, True)


def test_ending_the_links_of_a_mistyped_home_reassures_nobody(tmp_path):
    assert "There is no home" in refusal("page", "--close", "--new-token", "--home", tmp_path / "typo")


def test_a_file_is_not_taken_for_a_name(tmp_path):
    files = enrollment_files(tmp_path, "Ada", takes=1)
    assert "is a file, not a name" in refusal("enroll", files[0].name, *files[1:], cwd=tmp_path)


def test_a_relative_source_is_kept_whole(tmp_path):
    hushwave("room", "set", "Hall", "replay:visit.csv?loop=yes", cwd=tmp_path)
    assert json.loads(hushwave("room", "list", "--json"))[0]["source"] == f"replay:{tmp_path}/visit.csv?loop=yes"


def test_a_slip_in_the_settings_cannot_stop_a_pause(folder):
    (folder / "settings.toml").write_text("oops")
    assert "Sharing is paused" in hushwave("privacy", "--pause")


def test_a_backup_to_a_drive_that_is_not_mounted_is_refused(folder, tmp_path):
    assert "Is the drive mounted" in refusal("backup", tmp_path / "stick")


def test_commands_load_only_what_they_need(folder, tmp_path):
    def loaded(*words):
        report = call(words, {"PYTHONPROFILEIMPORTTIME": 1}).stderr
        heavy = ("numpy", "torch", "scipy", "sklearn", "grpc", "aiohttp", "pydantic", "rich")
        return [name for name in heavy if f" {name}\n" in report]

    assert loaded("--help") == []
    assert loaded("identify", recording(tmp_path, "Ada", take=9)) == ["numpy"]
    assert loaded("enroll", "Ada", recording(tmp_path, "Ada", take=9)) == ["numpy"]
