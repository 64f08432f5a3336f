"""A small simulated set: three homes of two, and a stranger."""

import runpy
import shutil

import pytest

from hushwave_lab.simulator.room import Room
from hushwave_lab.simulator.sets import write_set
from tests.needs import ROOT

NearestMean = runpy.run_path(str(ROOT / "examples" / "recipe" / "nearest_mean.py"))["NearestMean"]


@pytest.fixture(scope="session")
def wifi_set(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("wifi"), Room(1).capture)


@pytest.fixture(scope="session")
def rfid_set(tmp_path_factory):
    return write_set(tmp_path_factory.mktemp("rfid"), Room(1).tag_reads)


@pytest.fixture
def own_set(wifi_set, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(wifi_set, tmp_path / "set")
