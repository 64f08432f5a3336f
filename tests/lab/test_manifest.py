"""Manifests and households as people save them, and `hushwave manifest`."""

from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from hushwave_common.errors import HushwaveError
from hushwave_common.manifest import Entry, Household, Manifest, append_entry, read_households, read_manifest
from hushwave_lab.sets.aliases import read_aliases
from hushwave_lab.sets.bodies import read_bodies
from hushwave_lab.sets.recordings import open_set
from tests.command import hushwave, refusal

PEOPLE = Manifest(Path(), (Entry("a", "Ada"), Entry("b", "Ben"), Entry("c", "Zoë")))


def saved(folder, text):
    (folder / "table.csv").write_bytes(text.encode())
    return folder / "table.csv"


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def test_a_spreadsheets_manifest_is_read_and_added_to_in_its_own_form(tmp_path):
    path = saved(
        tmp_path, "\ufeffMy study\r\nSplit;Person;Path;Notes\r\nEnroll; Zoë ;zoe\\1.dat;first\r\n\r\nTEST;;2.dat;"
    )

    append_entry(path, Entry("3;b.dat", "Ben"))

    manifest = read_manifest(path)
    assert manifest.entries == (Entry("zoe\\1.dat", "Zoë"), Entry("2.dat", split="test"), Entry("3;b.dat", "Ben"))
    assert manifest.file(manifest.entries[0]) == tmp_path / "zoe" / "1.dat"


labels = st.text(st.characters(categories=["L", "N", "P", "S", "Zs"]), min_size=1).map(str.strip).filter(bool)


@given(labels, labels, labels)
def test_an_appended_row_reads_back_the_same(tmp_path_factory, path, person, activity):
    folder, entry = tmp_path_factory.mktemp("manifest"), Entry(path, person, activity, "1")

    append_entry(folder / "manifest.csv", entry)

    assert read_manifest(folder).entries == (entry,)


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("", "lists no recordings"),
        ("a,Ada,train", "line 2: The split is 'train'"),
        ("a,,enroll", "line 2: An enroll row has no person"),
        (",Ada,enroll", "line 2: The row has no path"),
        ("a,Ada,enroll\n./a,Ada,test", "line 3: ./a is on line 2 too"),
        ("x/a,Ada,enroll\nx\\a,Ada,test", "line 3: .* is on line 2 too"),
        ("a,Ada,enroll\nb,ada,test", "line 3: 'ada' is also spelled 'Ada'"),
    ],
)
def test_a_faulty_manifest_is_refused_with_its_line(tmp_path, rows, cause):
    with pytest.raises(HushwaveError, match=cause):
        read_manifest(saved(tmp_path, f"path,person,split\n{rows}"))


def test_households_need_no_draw_and_take_the_manifests_spelling(tmp_path):
    path = saved(tmp_path, "Person\tHome\nBEN\tnorth\nzoe\u0308\tnorth\n")

    assert read_households(path, PEOPLE) == [Household("", "north", ("Ben", "Zoë"))]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("0,north,Gus", "'Gus' has no enroll row"),
        ("0,north,Ada\n0,east,Ada", "already lives in 'north'"),
        ("0,north,Ada\n,north,Ben", "Some rows have a draw"),
        ("", "no homes"),
    ],
)
def test_faulty_households_are_refused(tmp_path, rows, cause):
    with pytest.raises(HushwaveError, match=cause):
        read_households(saved(tmp_path, f"draw,home,person\n{rows}"), PEOPLE)


def test_a_home_or_a_draw_in_another_letter_case_is_the_same_one(tmp_path):
    path = saved(tmp_path, "draw,home,person\nA,north,Ada\na,North.,Ben\nb,north,Ada\n")

    assert read_households(path, PEOPLE, "a") == [Household("A", "north", ("Ada", "Ben"))]


def test_bodies_take_the_manifests_spelling_and_a_spreadsheets_numbers(tmp_path):
    path = saved(tmp_path, "Person;Fat percent;Muscle percent\nADA;21,5 %;60\n")

    assert read_bodies(path, PEOPLE) == {"Ada": [21.5, 60]}


@pytest.mark.parametrize(("rows", "cause"), [("Ada,0.21,0.6", "21.5% as 21.5"), ("Ada,21,60\nada,30,50", "further up")])
def test_doubtful_bodies_are_refused(tmp_path, rows, cause):
    with pytest.raises(HushwaveError, match=cause):
        read_bodies(saved(tmp_path, f"person,fat_percent,muscle_percent\n{rows}"), PEOPLE)


def test_a_pattern_gives_takes_in_order_and_tests_the_last(tmp_path):
    takes = ["Ada/arm_wave_2.dat", "Ada/arm_wave_9.DAT", "Ada/arm_wave_10.dat"]
    touch(tmp_path, *takes, "Ben/stand_1.dat", "Ben/._stand_1.dat", "Ben/notes.txt")

    hushwave("manifest", tmp_path, "--pattern", "{person}/{activity}_{take}.dat")

    assert read_manifest(tmp_path).entries == (
        Entry(takes[0], "Ada", "arm_wave"),
        Entry(takes[1], "Ada", "arm_wave"),
        Entry(takes[2], "Ada", "arm_wave", split="test"),
        Entry("Ben/stand_1.dat", "Ben", "stand"),
    )
    assert "--force" in refusal("manifest", tmp_path, "--pattern", "{person}/*")


def test_a_whole_session_can_be_the_test(tmp_path):
    touch(tmp_path, "mon/Ada-1.dat", "mon/Ada-2.dat", "mon/Ada-3.dat", "tue/Ada-1.dat")

    hushwave("manifest", tmp_path, "--pattern", "{session}/{person}-{take}.*", "--test-session", "tue")

    assert read_manifest(tmp_path).test == [Entry("tue/Ada-1.dat", "Ada", "", "tue", "test")]


@pytest.mark.parametrize("session", ["tue", "TUE"])
def test_no_spelling_of_the_test_session_is_enrolled(tmp_path, session):
    touch(tmp_path, "Ada/mon/1.dat", "Ada/tue/1.dat", "Ben/mon/1.dat", "Ben/Tue/1.dat")

    hushwave("manifest", tmp_path, "--pattern", "{person}/{session}/{take}.dat", "--test-session", session)

    assert [entry.path for entry in read_manifest(tmp_path).test] == ["Ada/tue/1.dat", "Ben/Tue/1.dat"]


def test_the_spellings_of_an_activity_are_one_series_of_takes(tmp_path):
    touch(tmp_path, "Ada/Wave_1.dat", "Ada/Wave_2.dat", "Ada/wave_3.dat")

    hushwave("manifest", tmp_path, "--pattern", "{person}/{activity}_{take}.dat")

    assert [entry.path for entry in read_manifest(tmp_path).test] == ["Ada/wave_3.dat"]


@pytest.mark.parametrize(
    ("pattern", "cause"),
    [
        ("{person}_{activity}_{take}.dat", "fits the pattern as"),
        ("{who}.dat", "no field {who}"),
        ("{activity}.dat", "where the person is"),
        ("{person}.csv", "such as ada_arm_wave_1.dat"),
    ],
)
def test_a_pattern_that_leaves_doubt_is_refused(tmp_path, pattern, cause):
    touch(tmp_path, "ada_arm_wave_1.dat")

    assert cause in refusal("manifest", tmp_path, "--pattern", pattern)
    assert not (tmp_path / "manifest.csv").exists()


def test_files_that_do_not_fit_are_named_and_recordings_are_never_overwritten(tmp_path):
    (tmp_path / "Ada").mkdir()
    for name in ("wave_1.dat", "wave_2.dat", "wave_3 (1).dat"):
        (tmp_path / "Ada" / name).write_bytes(b"signal")
    assert "(1): Ada/wave_3 (1).dat" in hushwave("manifest", tmp_path, "--pattern", "{person}/{activity}_{take}.dat")
    assert "overwritten" in refusal("evaluate", tmp_path, "--scores", tmp_path / "Ada/wave_1.dat")


def test_one_draw_needs_only_its_own_people_and_activities_match_in_any_case(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,person,activity,split\na,Ada,wave,enroll\nb,Ada,Wave,test\n")
    (tmp_path / "homes.csv").write_text("draw,home,person\n0,h1,Ada\n1,h1,Ben\n")
    manifest = read_manifest(str(tmp_path))
    assert [entry.activity for entry in manifest.entries] == ["wave", "wave"]
    assert [home.residents for home in read_households(tmp_path / "homes.csv", manifest, "0")] == [("Ada",)]


def test_aliases_join_a_persons_takes_before_they_are_split(tmp_path):
    touch(tmp_path, "p01/1.dat", "ada/2.dat", "Ada/3.dat", "p02/1.dat")
    (tmp_path / "aliases.csv").write_text("\ufeffPerson;Alias\r\nAda;P01\r\nBen;p02\r\n", encoding="utf-8")
    command = "manifest", tmp_path, "--pattern", "{person}/{take}.dat", "--aliases", tmp_path / "aliases.csv"

    assert "--alias 'ada=Ada'" in refusal(*command)
    assert "'adda'" in refusal(*command, "--alias", "ada=Ada", "--alias", "adda=Ada")
    hushwave(*command, "--alias", "ada=Ada")

    assert read_manifest(tmp_path).entries == (
        Entry("p01/1.dat", "Ada"),
        Entry("ada/2.dat", "Ada"),
        Entry("Ada/3.dat", "Ada", split="test"),
        Entry("p02/1.dat", "Ben"),
    )


@pytest.mark.parametrize(
    ("given", "cause"),
    [(["a"], "an alias and a person"), (["a=Ada", "A=Ben"], "already stands for"), (["a=b", "b=Ben"], "itself an")],
)
def test_doubtful_aliases_are_refused(given, cause):
    with pytest.raises(HushwaveError, match=cause):
        read_aliases(given)


def test_households_are_drawn_from_the_seed_with_the_manifest_or_after_it(tmp_path):
    touch(tmp_path, *(f"{person}/1.dat" for person in "abcdefg"))

    def drawn(*options):
        assert "Strangers in each: 1." in hushwave("manifest", tmp_path, "--homes", 3, "--force", *options)
        return read_households(tmp_path / "households.csv", read_manifest(tmp_path))

    first = drawn("--pattern", "{person}/{take}.dat")

    assert [(home.draw, len(home.residents)) for home in first] == [(draw, 2) for draw in "111222333"]
    assert len({home.residents for home in first}) > 3
    assert first == drawn() != drawn("--seed", 1)
    assert "take 8 people, and 7 have" in refusal("manifest", tmp_path, "--homes", 4, "--force")
    assert "--force" in refusal("manifest", tmp_path, "--homes", 3)
    assert "nothing without --pattern" in refusal("manifest", tmp_path, "--homes", 3, "--alias", "a=b")


def test_each_file_is_read_with_its_rows_options(tmp_path):
    signal = np.random.default_rng(0).uniform(10, 20, (400, 30))
    np.save(tmp_path / "Ada-1.npy", signal)
    np.save(tmp_path / "Ada-2.npy", signal.T)
    hushwave("manifest", tmp_path, "--pattern", "{person}-1.npy", "--rate", 100, "--axes", "packets,tones")
    with (tmp_path / "manifest.csv").open("a") as file:
        file.write('Ada-2.npy,Ada,,,test,"--rate 100 --axes=tones,packets"\n')

    upright, turned = open_set(tmp_path).describe_all()

    assert len(upright)
    assert turned == pytest.approx(upright, abs=1e-4)


@pytest.mark.parametrize(
    ("cell", "cause"),
    [("100", "line 2"), ("rate=1 rate=2", "each once"), ("rat=100", "no option 'rat'"), ("rate=fast", "row for a")],
)
def test_faulty_options_are_refused_before_any_file_is_read(tmp_path, cell, cause):
    with pytest.raises(HushwaveError, match=cause):
        open_set(saved(tmp_path, f"path,person,split,options\na,Ada,enroll,{cell}"))


def test_a_column_of_notes_is_never_taken_for_an_option(tmp_path):
    path = saved(tmp_path, "path,person,split,time,rate\na,Ada,enroll,10:30,72")

    assert read_manifest(path).entries == (Entry("a", "Ada"),)
