import os
import signal
import subprocess
from pathlib import Path

import pytest

from tests.command import HUSHWAVE, hushwave, refusal


def running_in(folder):
    listing = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True, check=True).stdout
    return [line for line in listing.splitlines() if str(folder) in line]


@pytest.mark.slow
def test_the_demo_serves_and_cleans_up_on_ctrl_c_without_redis_installed(tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    env = os.environ | {"TMPDIR": str(scratch), "PATH": str(Path(HUSHWAVE).parent), "HUSHWAVE_MQTT__HOST": "127.0.0.1"}
    with subprocess.Popen([HUSHWAVE, "demo", "--serve"], stdout=subprocess.PIPE, text=True, env=env) as demo:
        try:
            lines = []
            for line in demo.stdout:
                lines.append(line)
                if " query " in line:
                    break
            assert len(running_in(scratch)) >= 6
            assert hushwave(*lines[-1].split()[1:]).startswith("hall: ")
        finally:
            demo.send_signal(signal.SIGINT)
    printed = "".join(lines)
    assert (printed.count(" named "), printed.count(" refused "), printed.count("http://127.0.0.1")) == (8, 4, 4), (
        printed
    )
    assert "and out: empty, occupied, empty." in printed
    assert "masked update" in printed
    assert demo.returncode == 0
    assert not running_in(scratch)
    assert not list(scratch.glob("hushwave-*"))


@pytest.mark.slow
def test_the_demo_runs_on_real_recordings(real_set):
    printed = hushwave("demo", "--data", real_set("wifall"))
    assert "Every test recording" in printed
    assert "masked update" in printed


def test_a_set_without_households_is_refused_in_words(tmp_path):
    (tmp_path / "manifest.csv").write_text("path,person,split\na.csv,Ada,enroll\n")
    assert "households.csv" in refusal("demo", "--data", tmp_path)
