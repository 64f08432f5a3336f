"""`hushwave reproduce`, and a researcher's own recipe."""

import shutil
from dataclasses import replace

from hushwave_common.manifest import manifest_text, read_manifest
from tests.command import hushwave
from tests.needs import ROOT


def row(summary, start):
    """The words of the first table row that starts so, after that start."""
    return next(
        line.strip().removeprefix(start).split() for line in summary.splitlines() if line.strip().startswith(start)
    )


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


def test_updating_helps_on_later_days_only_with_what_came_before(own_set):
    """From the second day on, Ada and Ben have swapped names: only a gallery that has seen it can follow."""
    swapped, entries = {"Ada": "Ben", "Ben": "Ada"}, []
    for entry in read_manifest(own_set).entries:
        day = {"0": "day 1", "5": "day 10"}.get(entry.path[-5], "day 2")
        if entry.person in swapped:
            entries.append(
                replace(entry, session=day, person=entry.person if day == "day 1" else swapped[entry.person])
            )
    (own_set / "manifest.csv").write_text(manifest_text(entries))

    summary = hushwave("reproduce", own_set, "--study", "later-days")

    assert max(map(float, row(summary, "day 2 ")[2:])) < 0.2
    once, updated = map(float, row(summary, "day 10 ")[2:])
    assert once < 0.2 < 0.8 < updated

    (own_set / "manifest.csv").write_text(manifest_text(entries).replace("day ", "1.3.202"))
    assert "order is unclear" in hushwave("reproduce", own_set, "--study", "later-days")


def test_rfbp_studies_put_the_papers_rfid_figures_beside_ours(rfid_set):
    studies = [f"--study={name}" for name in ("users", "source", "features", "chosen", "feature-size")]

    summary = hushwave("reproduce", rfid_set, *studies, "--epochs", 2)

    identity, paper, _, _ = row(summary, "nearest neighbours")
    assert float(identity) > 0.8
    assert paper == "0.9950"
    assert row(summary, "128 ")[-2:] == ["0.9613,", "0.2401"]
    assert "α = 0.7 and 64 features" in summary
    assert "Wi-Fi only" in summary


def test_the_example_recipe_runs_from_a_folder_outside_the_checkout(wifi_set, tmp_path):
    shutil.copy(ROOT / "examples/recipe/nearest_mean.py", tmp_path)
    options = wifi_set, "--recipe", "nearest_mean:NearestMean"

    scored = hushwave("evaluate", *options, "--households", wifi_set / "households.csv", cwd=tmp_path)
    audited = hushwave("audit", *options, cwd=tmp_path)

    assert float(row(scored, "rank1")[0]) > 0.9
    assert float(row(audited, "released features")[0]) > 0.8
    assert "shares no model" in audited


def test_the_python_example_in_the_docs_runs(wifi_set, tmp_path, monkeypatch, capsys):
    example = (ROOT / "docs/research.md").read_text(encoding="utf-8").split("```python")[1].split("```")[0]
    (tmp_path / "study").symlink_to(wifi_set)
    monkeypatch.chdir(tmp_path)

    exec(example, {})

    printed = capsys.readouterr().out
    assert "federated {'rank1': " in printed
    assert "Exposure(what='released features'" in printed
