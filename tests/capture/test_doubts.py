"""A file that can be read but gives unsure answers says so, in `inspect` and in `presence`."""

import json

import numpy as np
import pytest
from click.testing import CliRunner

from hushwave_client.capture.doubts import MIXED, SHORTENED, SLOW
from hushwave_client.cli.inspect import inspect
from hushwave_client.cli.presence import presence
from tests.capture.samples import smooth_channel

TIME = np.arange(200) / 50
CSI = smooth_channel(1) * np.isin(np.arange(64), np.r_[6:32, 33:59]) * np.ones((200, 1))
TWO = CSI * np.where(np.arange(200)[:, None] % 2, np.linspace(0.3, 1.5, 64), 1)


def run(command, folder, time, csi, *options):
    np.savez(path := folder / "a.npz", time=time, csi=np.stack([csi.imag, csi.real], -1).reshape(len(csi), -1).round())
    return CliRunner().invoke(command, [str(path), *options], catch_exceptions=False)


@pytest.mark.parametrize(
    ("time", "csi", "warnings"),
    [(TIME, CSI, []), (5 * TIME, CSI, [SLOW]), (TIME + 30 * (TIME > 2), CSI, [SHORTENED]), (TIME, TWO, [MIXED])],
    ids=range(4),
)
def test_both_commands_warn(tmp_path, time, csi, warnings):
    assert json.loads(run(inspect, tmp_path, time, csi, "--json").stdout)["warnings"] == warnings
    said = run(presence, tmp_path, time, csi).stderr.splitlines()
    assert [line.partition("a.npz: ")[2] for line in said] == warnings


def test_presence_says_when_it_assumes_a_rate(tmp_path):
    assert "100 packets a second are assumed" in run(presence, tmp_path, 0 * TIME, CSI + TIME[:, None] * CSI * 9).stderr


def test_a_gap_is_not_called_an_empty_room(tmp_path):
    time = TIME + 3 * (TIME >= 2)
    lines = run(presence, tmp_path, time, CSI).stdout.splitlines()
    assert lines == ["0 to 2 s: empty", "2 to 5 s: no signal", "5 to 7 s: empty"]
    lines = run(presence, tmp_path, time, CSI, "--json").stdout.splitlines()
    assert [json.loads(line)["records"] for line in lines] == [50, 50, 0, 0, 0, 50, 50]
