import pytest

from hushwave_client.storage.folder import Home
from tests.home.simulated import enrolled_home
from tests.household.browser.staged import SOURCE, staged
from tests.household.browsing import launched


@pytest.fixture(scope="package")
def chromium():
    with launched() as browser:
        yield browser


@pytest.fixture
def bare(tmp_path):
    """Just installed, with a board plugged in."""
    with Home(tmp_path / "home") as home:
        home.change_setting("page", "radios", to=[SOURCE])
        with staged(home) as household:
            yield household


@pytest.fixture
def lived_in(tmp_path):
    """Ada and Ben are enrolled in the room `main`."""
    with enrolled_home(tmp_path / "home", "Ada", "Ben", takes=3) as home:
        home.change_setting("rooms", "main", "source", to=SOURCE)
        with staged(home) as household:
            yield household
