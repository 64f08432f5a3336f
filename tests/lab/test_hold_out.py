"""Holding out sessions and activities, and the warning that is due without it."""

import json
from dataclasses import replace

import pytest

from hushwave_client.recognition.recipe import Verdict
from hushwave_common.manifest import Household, Manifest, manifest_text, read_manifest
from hushwave_lab.evaluation.figures import identity_figures
from hushwave_lab.evaluation.judging import evaluate
from hushwave_lab.evaluation.summary import summarise
from hushwave_lab.sets.recordings import Recordings
from tests.command import call
from tests.lab.conftest import NearestMean


class ByHeart(NearestMean):
    """Knows nothing of people, and names whoever was enrolled in the recording's session."""

    adopted = False

    def __init__(self):
        self.sessions, self.enrolled = {}, []

    def enroll(self, enrollment, model):
        self.enrolled.append({(take.person, take.session) for take in enrollment.takes})
        self.owners = {take.session: take.person for take in enrollment.takes}
        return self

    def judge(self, windows):
        owner = self.owners.get(self.sessions[windows.tobytes()])
        return Verdict("resident", owner, 1.0) if owner else Verdict("unknown", min(self.owners.values()), 0.0)


@pytest.fixture
def sittings(wifi_set):
    """Ada and Ben did each activity in a sitting of their own, Cleo all in one, and Gus is never enrolled."""
    entries = [
        replace(entry, session=entry.person + ("" if entry.person == "Cleo" else entry.activity))
        for entry in read_manifest(wifi_set).entries
        if entry.person in ("Ada", "Ben", "Cleo") or (entry.person, entry.split) == ("Gus", "test")
    ]
    recordings = Recordings(Manifest(wifi_set, tuple(entries)), ByHeart())
    for entry, windows in zip(entries, recordings.describe_all(), strict=True):
        recordings.recipe.sessions[windows.tobytes()] = entry.session
    return recordings


def test_a_recipe_that_knows_only_sittings_is_warned_of_and_found_out(sittings):
    plain, held = summarise(evaluate(sittings)), summarise(evaluate(sittings, hold_out="session"))

    assert (plain.figures["rank1"].value, plain.figures["missed"].value) == (1, 0)
    assert "18 of the 24 test recordings share a sitting" in plain.warnings[0]
    assert (held.figures["rank1"].value, held.figures["missed"].value) == (0.5, 1)
    assert held.warnings == []


def test_each_recording_is_tested_once_and_nothing_of_its_session_is_enrolled(sittings):
    outcomes = evaluate(sittings, hold_out="session")

    entries = sittings.manifest.entries
    assert sorted(entry.path for each in outcomes for entry in each.verdicts) == sorted(
        entry.path for entry in entries if entry.person != "Cleo"
    )
    for outcome, enrolled in zip(outcomes, sittings.recipe.enrolled, strict=True):
        assert {entry.session for entry in outcome.verdicts} == {outcome.held_out}
        assert enrolled == {
            (e.person, e.session) for e in entries if e.person != "Gus" and e.session != outcome.held_out
        }
    assert "18 recordings were not tested" in summarise(outcomes, tests=entries).warnings[0]


def test_holding_out_activities_still_warns_of_a_shared_sitting(sittings):
    summary = summarise(evaluate(sittings, hold_out="activity"))

    assert (summary.counts.folds, summary.counts.test, summary.counts.same_sitting) == (3, 60, 18)
    assert [group.figures.get("missed") for group in summary.by["person"].values()] == [1, 1, 0, None]


def test_neighbours_stay_neighbours_in_a_fold_that_tests_nobody_of_the_home(sittings):
    homes = [Household("0", "north", ("Ada",)), Household("0", "east", ("Ben",))]

    figures = identity_figures(evaluate(sittings, homes, "alone", hold_out="session"))

    assert (figures["neighbours_named"], figures["strangers_named"], figures["missed"]) == (0, 0, 1)


def test_without_sessions_the_warning_says_that_nobody_can_tell(sittings):
    blank = tuple(replace(entry, session="") for entry in sittings.manifest.entries)

    (warning,) = summarise(evaluate(Recordings(Manifest(sittings.manifest.folder, blank), NearestMean()))).warnings

    assert "does not tell whether" in warning


@pytest.mark.slow
def test_a_report_that_holds_out_sessions_says_which_table_does_not(own_set, tmp_path):
    rows = [entry for entry in read_manifest(own_set).entries if entry.person in ("Ada", "Ben")]
    (own_set / "manifest.csv").write_text(manifest_text(replace(entry, session=entry.activity) for entry in rows))

    done = call(["evaluate", own_set, "--hold-out", "session", "--report", tmp_path / "report.html"], None)

    sections = (tmp_path / "report.html").read_text(encoding="utf-8").split("<h2>")[1:]
    assert "share a sitting" not in done.stderr
    assert [each.partition("<")[0] for each in sections if "share a sitting" in each] == ["What a provider can read"]


def test_the_command_gives_json_and_every_residents_score_and_warns_on_standard_error(wifi_set, tmp_path):
    done = call(
        ["evaluate", wifi_set, "--hold-out", "activity", "--json", "--resident-scores", tmp_path / "all.csv"], None
    )

    result = json.loads(done.stdout)["recipes"]["hushwave"]
    verdicts = [verdict for home in result["homes"] for verdict in home["verdicts"]]
    rank1 = result["figures"]["rank1"]
    assert f"Warning: {result['warnings'][0]}" in done.stderr
    assert rank1["value"] == pytest.approx(sum(each["best"] == each["person"] for each in verdicts) / 126)
    assert (rank1["recordings"], rank1["people"], rank1["chance"]) == pytest.approx((126, 7, 1 / 7))
    assert list(result["by"]["activity"]) == ["squat", "stand", "wave"]
    assert all(len(each["scores"]) == 7 for each in verdicts)
    assert len((tmp_path / "all.csv").read_text().splitlines()) == 1 + 126 * 7
