"""`hushwave evaluate`: the scores file, and all that must not change it."""

import csv
import random
import shutil
from dataclasses import replace

import pytest

from hushwave_client.recognition.catalog import find_recipe
from hushwave_common.manifest import manifest_text, read_households, read_manifest
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.sets.recordings import Recordings
from hushwave_lab.simulator.sets import HOMES
from tests.command import hushwave, refusal


def scores_of(folder, out, *options):
    summary = hushwave("evaluate", folder / "manifest.csv", "--scores", out / "scores.csv", *options)
    with (out / "scores.csv").open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file)), summary


def verdicts_of(folder, mode=None, seed=0):
    manifest = read_manifest(folder)
    homes = read_households(folder / "households.csv", manifest)
    outcomes = evaluate(Recordings(manifest, find_recipe("hushwave")), homes, mode, seed=seed)
    return {(each.household.home, entry.path): said for each in outcomes for entry, said in each.verdicts.items()}


def rewrite(folder, entries):
    (folder / "manifest.csv").write_text(manifest_text(entries), encoding="utf-8")


@pytest.mark.slow
def test_every_home_answers_every_test_recording_with_its_own_residents(wifi_set, tmp_path):
    rows, summary = scores_of(wifi_set, tmp_path, "--households", wifi_set / "households.csv")

    tests = {entry.path: entry.person for entry in read_manifest(wifi_set).test}
    assert list(rows[0]) == ["draw", "home", "path", "best", "score", "named", "probability"]
    assert sorted((row["home"], row["path"]) for row in rows) == sorted((h, path) for h in HOMES for path in tests)
    assert all(row["best"] in HOMES[row["home"]] and row["named"] in ("", row["best"]) for row in rows)
    own = [row["best"] == tests[row["path"]] for row in rows if tests[row["path"]] in HOMES[row["home"]]]
    assert sum(own) >= 0.9 * len(own)
    assert "of 3 homes adopted the shared model, and 3 were offered one" in summary


@pytest.mark.slow
def test_no_name_label_clock_order_or_other_row_changes_a_score(rfid_set, tmp_path):
    folder, manifest = shutil.copytree(rfid_set, tmp_path / "set"), read_manifest(rfid_set)
    kept = [entry for entry in manifest.enroll if entry.person != "Gus"] + random.Random(1).sample(manifest.test, 20)
    names = {entry.path: f"{number}.csv" for entry, number in zip(kept, range(999, 0, -1), strict=False)}
    for number, entry in enumerate(kept):
        header, *reads = (line.split(",", 1) for line in manifest.file(entry).read_text().splitlines())
        shifted = [header, *([f"{float(time) + 3600 * number:.4f}", rest] for time, rest in reads)]
        (folder / names[entry.path]).write_text("".join(f"{time},{rest}\n" for time, rest in shifted))
    blank = {"enroll": {"session": "other"}, "test": {"person": "", "activity": "", "session": ""}}
    rewrite(folder, [replace(entry, path=names[entry.path], **blank[entry.split]) for entry in kept])

    before, after = verdicts_of(rfid_set), verdicts_of(folder)

    assert len(after) == 3 * 20
    assert after == {(home, names[path]): said for (home, path), said in before.items() if path in names}


def test_a_home_alone_owes_nothing_to_the_others(own_set):
    before = verdicts_of(own_set, "alone")
    (own_set / "households.csv").write_text("draw,home,person\n0,east,Cleo\n0,east,Dev\n")

    assert verdicts_of(own_set) == {key: said for key, said in before.items() if key[0] == "east"}


def test_unusable_recordings_get_empty_answers_and_unlabelled_ones_no_figures(own_set, rfid_set, tmp_path):
    manifest = read_manifest(own_set)
    empty, damaged, missing, other_radio = map(manifest.file, manifest.test[:4])
    empty.write_bytes(b"")
    damaged.write_bytes(b"not a recording")
    missing.unlink()
    shutil.copy(rfid_set / "Ada/wave_0.csv", other_radio)
    manifest.file(manifest.enroll[0]).write_bytes(b"")
    rewrite(own_set, manifest.enroll + [replace(entry, person="", activity="") for entry in manifest.test])

    rows, summary = scores_of(own_set, tmp_path)

    assert {(row["draw"], row["home"]) for row in rows} == {("", "")}
    assert [(row["best"], row["score"], row["named"]) for row in rows[:4]] == [("", "", "")] * 4
    assert all(row["best"] and row["score"] for row in rows[4:])
    assert "Cannot score" in summary
    assert "4 test rows had no usable signal" in summary


@pytest.mark.slow
def test_names_stay_text_in_the_scores_and_the_report(own_set, tmp_path):
    name = '<b>Zoë, "$x^$"'
    entries = read_manifest(own_set).entries
    rewrite(own_set, [replace(entry, person=name) if entry.person == "Ada" else entry for entry in entries])
    folder = own_set.rename(tmp_path / "<i>set")

    rows, _ = scores_of(folder, tmp_path, "--recipe", "wipin", "--report", tmp_path / "report.html")

    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert name in {row["named"] for row in rows}
    assert "&lt;i&gt;set" in page
    assert not any(mark in page for mark in ("<b>", "<i>", "<script", "http:", "https:"))
    assert all(chart in page for chart in ("Confusion matrix", "Score histograms", "Identity against activity"))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--draw", "7", "--households", "households.csv"], "no draw '7'"),
        (["--scores", "manifest.csv"], "would be overwritten"),
        (["--scores", "nowhere/scores.csv"], "no folder nowhere"),
        (["--recipe", "wipin"], "Wi-Fi only"),
        (["--hold-out", "session"], "No session can be held out"),
        (["--recipe", "hushwave", "--recipe", "rfbp", "--scores", "new.csv"], "holds one recipe"),
    ],
)
def test_mistakes_are_named(rfid_set, options, cause):
    assert cause in refusal("evaluate", "manifest.csv", *options, cwd=rfid_set)
