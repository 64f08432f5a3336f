import pytest

from tests.federation import staged


@pytest.fixture(scope="package")
def stage(tmp_path_factory):
    """Two replicas for all tests that break nothing. Each test has homes, providers and families of its own."""
    with staged(tmp_path_factory.mktemp("federation"), 2, settle=0.2, rest=3600) as running:
        yield running
