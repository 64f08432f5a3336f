import os

import pytest

from tests.household.broker import Broker
from tests.household.browsing import launched, opened


@pytest.fixture
def chromium():
    """For one test, since no other event loop can run in this thread meanwhile."""
    with launched() as browser:
        yield browser


@pytest.fixture
def tab(chromium):
    with opened(chromium) as page:
        yield page


@pytest.fixture
def broker(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", f"{os.environ['PATH']}:/usr/sbin")
    (broker := Broker(tmp_path)).start()
    yield broker
    broker.stop()
