import pytest

from tests.federation import staged


@pytest.fixture(scope="package")
def stage(tmp_path_factory):
    """Two replicas for all tests that break nothing. Each test has homes, providers and families of its own."""
    options = {"settle": 0.2, "rest": 3600, "registrar_options": ["--operators-invite"]}
    with staged(tmp_path_factory.mktemp("federation"), 2, **options) as running:
        yield running
