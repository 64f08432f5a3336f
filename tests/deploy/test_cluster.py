"""The chart against a real kube-apiserver and etcd on loopback. There is no node, so no pod runs."""

import json
import secrets
import ssl
from contextlib import closing, suppress
from http.client import HTTPSConnection

import pytest
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from hushwave_lab.loopback.processes import free_addresses
from tests.deploy.chart import CHART, PUBLIC, HelmFailed, helm, objects, pods, rendered
from tests.needs import program

VARIANTS = {
    "bundled Redis": {},
    "bundled Redis with TLS, not kept": {"redis.tlsSecret": "tls", "redis.persistence.enabled": "false"},
    "own Redis and another's registrar": {
        "redis.url": "rediss://redis.example.org:6380/0",
        "redis.passwordSecret": "password",
        "registrar.enabled": "false",
    },
    "the registrar alone": {"coordinator.replicas": 0, "registrar.operatorsInvite": "false"},
}


@pytest.fixture
def api(processes, tmp_path):
    (clients, peers, address), token = free_addresses(3), secrets.token_hex()
    key, tokens, certificate = tmp_path / "accounts.key", tmp_path / "tokens.csv", tmp_path / "tls" / "apiserver.crt"
    key.write_bytes(
        ec.generate_private_key(ec.SECP256R1()).private_bytes(
            Encoding.PEM, PrivateFormat.TraditionalOpenSSL, NoEncryption()
        )
    )
    tokens.write_text(f"{token},admin,1,system:masters\n")
    etcd = {
        "data-dir": tmp_path / "etcd",
        "listen-client-urls": f"http://{clients}",
        "advertise-client-urls": f"http://{clients}",
        "listen-peer-urls": f"http://{peers}",
    }
    server = {
        "etcd-servers": f"http://{clients}",
        "bind-address": "127.0.0.1",
        "advertise-address": "127.0.0.1",
        "secure-port": address.split(":")[1],
        "endpoint-reconciler-type": "none",
        "cert-dir": certificate.parent,
        "token-auth-file": tokens,
        "service-account-key-file": key,
        "service-account-signing-key-file": key,
        "service-account-issuer": f"https://{address}",
        "service-cluster-ip-range": "10.96.0.0/24",
        "disable-admission-plugins": "ServiceAccount",  # no controller is there to make the default one
    }
    for name, options in (("etcd", etcd), ("kube-apiserver", server)):
        processes.start(name, [program(name), *(f"--{option}={value}" for option, value in options.items())])
    kubeconfig = {
        "clusters": [
            {"name": "c", "cluster": {"server": f"https://{address}", "certificate-authority": str(certificate)}}
        ],
        "users": [{"name": "u", "user": {"token": token}}],
        "contexts": [{"name": "x", "context": {"cluster": "c", "user": "u", "namespace": "hushwave"}}],
        "current-context": "x",
    }
    (tmp_path / "kubeconfig").write_text(json.dumps(kubeconfig))

    def call(path, body=None):
        with closing(HTTPSConnection(address, context=ssl.create_default_context(cafile=certificate))) as connection:
            headers = {"Authorization": f"Bearer {token}", "Content-Type": "application/json"}
            connection.request("POST" if body else "GET", path, body and json.dumps(body), headers)
            response = connection.getresponse()
            return response.status, response.read().decode()

    def ready():
        with suppress(OSError):
            return call("/readyz")[0] == 200

    processes.wait_for(ready, "the API server", 300)
    return call


@pytest.mark.parametrize("values", VARIANTS.values(), ids=VARIANTS)
def test_the_chart_passes_lint(values):
    assert "0 chart(s) failed" in helm("lint", "--strict", CHART, values=PUBLIC | values)


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ({"coordinator.address": ""}, "address"),
        ({"coordinator.replica": 3}, "replica"),
        ({"coordinator.options.share": 2}, "share"),
        ({"redis.url": "redis://:secret@redis:6379"}, "url"),
        ({"redis.url": "redis://redis:6379", "redis.tlsSecret": "tls"}, "rediss://"),
    ],
)
def test_wrong_values_are_refused(values, cause):
    with pytest.raises(HelmFailed, match=cause):
        rendered(values)


def test_only_the_registrar_gets_the_cas_key_and_no_status_port_is_public():
    manifest = rendered({})
    assert [name for name, pod in pods(manifest).items() if "authority.json" in json.dumps(pod)] == ["hw-registrar"]
    public = [each["spec"] for each in manifest.values() if each.get("spec", {}).get("type") == "LoadBalancer"]
    assert [[port["targetPort"] for port in service["ports"]] for service in public] == [["members"]] * 2


def test_install_upgrade_and_rollback_under_restricted_pod_security(api):
    restricted = {"name": "hushwave", "labels": {"pod-security.kubernetes.io/enforce": "restricted"}}
    assert api("/api/v1/namespaces", {"metadata": restricted})[0] == 201

    def live():
        deployment = json.loads(api("/apis/apps/v1/namespaces/hushwave/deployments/hw-coordinator")[1])["spec"]
        password = json.loads(api("/api/v1/namespaces/hushwave/secrets/hw-redis")[1])["data"]["password"]
        return deployment["replicas"], deployment["template"]["spec"]["containers"][0]["image"], password

    helm("install", "hw", CHART, values=PUBLIC)
    *installed, password = live()
    helm("upgrade", "hw", CHART, values=PUBLIC | {"coordinator.replicas": 3, "image.tag": "next"})
    assert live() == (3, "hushwave:next", password)
    helm("rollback", "hw", 1)
    assert live() == (*installed, password)

    for number, values in enumerate(VARIANTS.values()):
        release = f"variant-{number}"
        helm("install", release, CHART, values=PUBLIC | values)
        for pod in pods(objects(helm("get", "manifest", release) + helm("get", "hooks", release))).values():
            status, why = api("/api/v1/namespaces/hushwave/pods?dryRun=All", pod)
            assert status == 201, why
            assert pod["spec"]["containers"][0]["securityContext"]["readOnlyRootFilesystem"]
            del pod["spec"]["securityContext"]
            assert "violates PodSecurity" in api("/api/v1/namespaces/hushwave/pods?dryRun=All", pod)[1]
