"""Fixtures for every test, and the rule that a skip fails in CI."""

import os
import signal
import tarfile
from pathlib import Path

import pytest
from hypothesis import settings

from tests.needs import data_folder

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

# A shell's background job ignores Ctrl-C, and so would the commands that some tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    return fail_skips_in_ci((yield))


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report():
    return fail_skips_in_ci((yield))


def fail_skips_in_ci(report):
    if report.skipped and os.environ.get("CI"):
        report.outcome, report.longrepr = "failed", f"Skipped, which CI does not allow: {report.longrepr}"
    return report


@pytest.fixture(autouse=True)
def own_home(monkeypatch, tmp_path):
    """No test touches the folders of whoever runs it."""
    monkeypatch.setenv("HUSHWAVE_HOME", str(tmp_path / "default-home"))
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path / "default-data"))


@pytest.fixture
def soak():
    """Whether `make soak` asks for the full size."""
    return bool(os.environ.get("HUSHWAVE_SOAK"))


@pytest.fixture(scope="session")
def real_set(tmp_path_factory):
    """`real_set("wiar")` is that set's folder, unpacked once."""
    root = tmp_path_factory.mktemp("sets")

    def unpacked(name) -> Path:
        if not (root / name).exists():
            with tarfile.open(data_folder("data") / f"{name}.tar.xz") as archive:
                archive.extractall(root, filter="data")
        return root / name

    return unpacked
