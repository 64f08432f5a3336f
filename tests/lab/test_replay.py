"""A home that starts empty and teaches itself from labels, some of them wrong."""

import pytest

from hushwave_lab.evaluation.replay import Plan, merged, replay, shares
from tests.command import hushwave, refusal
from tests.home.simulated import recording

pytestmark = pytest.mark.slow


def test_three_people_over_four_days_each(real_set):
    real_set("cwnu")
    recordings = merged(sorted(real_set("later").glob("*/manifest.csv")))
    replayed = replay(recordings, ["p00", "p01", "p02"], Plan(mix=True))
    (named, wrong, closest), card = shares(replayed.unlabelled), replayed.scorecard.overall

    assert (named >= 0.2, wrong < 0.02, closest >= 0.85) == (True, True, True)
    assert card.interval[0] <= named <= card.interval[1]
    assert card.closest_interval[0] <= closest <= card.closest_interval[1]
    (visits, _, once), (_, _, five_times) = replayed.strangers.values()
    assert (visits, once) == (90, 0)
    assert five_times > 0  # the control


def test_the_command_needs_dated_sessions_and_known_people(tmp_path):
    files = [(who, recording(tmp_path, who, take=take).name) for who in ("Ada", "Ben") for take in range(6)]
    for name, session in (("dated.csv", "2027-03-01"), ("undated.csv", "first")):
        rows = [f"{file},{who},{session},enroll" for who, file in files]
        (tmp_path / name).write_text("\n".join(["path,person,session,split", *rows]))
    assert "2027-03-01" in hushwave("replay", tmp_path / "dated.csv", "--resident", "Ada", "--join", 1)
    assert "begin with their day" in refusal("replay", tmp_path / "undated.csv", "--resident", "Ada")
    assert "Choose from: Ada, Ben" in refusal("replay", tmp_path / "dated.csv", "--resident", "Eve")
