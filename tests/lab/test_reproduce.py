"""`hushwave reproduce`, and a researcher's own recipe."""

import shutil
from dataclasses import replace

import pytest

from hushwave_client.recognition.wipin import WiPin
from hushwave_common.manifest import manifest_text, read_manifest
from hushwave_lab.loopback.agents import ROOM
from hushwave_lab.sets.recordings import Recordings
from hushwave_lab.simulator.sets import write_set
from hushwave_lab.studies.wipin import WiPinStudies
from tests.command import hushwave
from tests.needs import ROOT

pytestmark = pytest.mark.slow


def row(summary, start):
    """The words of the first table row that starts so, after that start."""
    return next(
        line.strip().removeprefix(start).split() for line in summary.splitlines() if line.strip().startswith(start)
    )


@pytest.fixture
def clear_set(tmp_path):
    """People whom even a plain recipe tells apart, so that a wrong answer is the fault of what is tested."""
    return write_set(tmp_path / "set", ROOM.capture)


def test_wipin_on_its_authors_recordings(real_set, tmp_path):
    options = "--study", "wipin", "--repeats", 1, "--report", tmp_path / "report.html"

    summary = hushwave("reproduce", real_set("csinet"), *options)

    accuracy, *_, paper, _, _ = row(summary, "30 ")
    assert 0.55 < float(accuracy) < 0.7
    assert paper == "0.9200"
    by_takes, by_people = (line.split() for line in summary.splitlines() if line.strip().startswith("fat_percent"))
    assert float(by_takes[2]) > 0.3 > float(by_people[2])
    assert "nobody in this set was recorded in two sessions" in summary
    assert (tmp_path / "report.html").read_text(encoding="utf-8").count("<img") == 2


def test_updating_helps_on_later_days_only_with_what_came_before(clear_set):
    """From the second day on, Ada and Ben have swapped names: only a gallery that has seen it can follow."""
    swapped, entries = {"Ada": "Ben", "Ben": "Ada"}, []
    for entry in read_manifest(clear_set).entries:
        day = {"0": "day 1", "5": "day 10"}.get(entry.path[-5], "day 2")
        if entry.person in swapped:
            entries.append(
                replace(entry, session=day, person=entry.person if day == "day 1" else swapped[entry.person])
            )
    (clear_set / "manifest.csv").write_text(manifest_text(entries))

    summary = hushwave("reproduce", clear_set, "--study", "later-days")

    assert max(map(float, row(summary, "day 2 ")[2:])) < 0.2
    once, updated = map(float, row(summary, "day 10 ")[2:])
    assert once < 0.2 < 0.8 < updated


@pytest.mark.parametrize("sessions", [("2.3.2026", "1.4.2026"), ("March 2026", "April 2026")])
def test_sessions_whose_order_could_be_mistaken_are_not_compared(wifi_set, sessions):
    manifest = read_manifest(wifi_set)
    entries = tuple(replace(entry, session=sessions[entry.split == "test"]) for entry in manifest.entries)
    studies = WiPinStudies(Recordings(replace(manifest, entries=entries), WiPin()), repeats=1, seed=0, bodies=None)

    assert "order is unclear" in studies.later_days().note


def test_rfbp_studies_put_the_papers_rfid_figures_beside_ours(rfid_set):
    studies = [f"--study={name}" for name in ("users", "source", "features", "chosen", "feature-size")]

    summary = hushwave("reproduce", rfid_set, *studies, "--epochs", 2)

    identity, paper, _, _ = row(summary, "nearest neighbours")
    assert float(identity) > 0.8
    assert paper == "0.9950"
    assert row(summary, "128 ")[-2:] == ["0.9613,", "0.2401"]
    assert "α = 0.7 and 64 features" in summary
    assert "Wi-Fi only" in summary


def test_the_example_recipe_runs_from_a_folder_outside_the_checkout(clear_set, tmp_path):
    """Under the name of one of Python's own packages, too."""
    shutil.copy(ROOT / "examples/recipe/nearest_mean.py", tmp_path / "test.py")
    options = clear_set, "--recipe", "test:NearestMean"

    scored = hushwave("evaluate", *options, "--households", clear_set / "households.csv", cwd=tmp_path)
    audited = hushwave("audit", *options, cwd=tmp_path)

    assert float(row(scored, "rank1")[0]) > 0.9
    assert float(row(audited, "released features")[0]) > 0.8
    assert "shares no model" in audited


def test_the_python_examples_in_the_docs_run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    for example in (ROOT / "docs/research.md").read_text(encoding="utf-8").split("```python")[1:]:
        exec(example.split("```")[0], {})

    printed = capsys.readouterr().out
    assert "federated {'rank1': " in printed
    assert "Exposure(what='released features'" in printed
