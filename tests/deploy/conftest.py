import pytest

from hushwave_lab.loopback.processes import Processes


@pytest.fixture(autouse=True)
def own_cluster(monkeypatch, tmp_path):
    """Helm never sees the cluster or the settings of whoever runs the tests."""
    monkeypatch.setenv("KUBECONFIG", str(tmp_path / "kubeconfig"))
    for kind in ("CACHE", "CONFIG", "DATA"):
        monkeypatch.setenv(f"HELM_{kind}_HOME", str(tmp_path / "helm"))


@pytest.fixture
def processes(tmp_path):
    with Processes(tmp_path) as running:
        yield running
