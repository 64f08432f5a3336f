"""The chart's pods as local processes: their own commands, environment and files, moved to loopback and a folder."""

import base64
import csv
import os
import re
import subprocess
import sys
import time
from contextlib import closing, suppress
from functools import partial
from http.client import HTTPConnection
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric import ec

from hushwave_common.certificates import Role
from hushwave_common.membership import join, private_pem
from hushwave_common.pairing import whole_code
from hushwave_lab.loopback.crowd import Crowd
from hushwave_lab.loopback.light_home import LightHome
from hushwave_lab.loopback.processes import free_addresses
from hushwave_provider.folder import open_folder
from hushwave_server.registrar.authority import Authority
from tests.command import hushwave, refusal
from tests.deploy.chart import pods, rendered
from tests.needs import program

pytestmark = pytest.mark.slow


class Node:
    """Does for each pod what a kubelet and the cluster's network would."""

    def __init__(self, manifest, secrets, folder):
        self.pods, self._folder = pods(manifest), folder
        self._secrets = secrets | {
            name: {key: base64.b64decode(value) for key, value in each["data"].items()}
            for (kind, name), each in manifest.items()
            if kind == "Secret"
        }
        wanted = [
            (name, port) for name, pod in self.pods.items() for port in pod["spec"]["containers"][0].get("ports", [])
        ]
        self._ports = {name: {} for name in self.pods}
        for (name, port), address in zip(wanted, free_addresses(len(wanted)), strict=True):
            self._ports[name] |= dict.fromkeys([port["name"], str(port["containerPort"])], address.split(":")[1])
        self.services = {
            f"{name}:{port['port']}": f"127.0.0.1:{self._ports[pod][port['targetPort']]}"
            for (kind, name), service in manifest.items()
            if kind == "Service"
            for pod in self.pods
            if service["spec"]["selector"].items() <= self.pods[pod]["metadata"]["labels"].items()
            for port in service["spec"]["ports"]
        }

    def launch(self, pod):
        """Its command and its environment."""
        (container,) = self.pods[pod]["spec"]["containers"]
        moves = self.services | {"0.0.0.0": "127.0.0.1"} | self._mount(pod, container)
        moves |= {number: port for number, port in self._ports[pod].items() if number.isdigit()}

        def move(text):
            return re.sub("|".join(map(re.escape, moves)), lambda found: moves[found[0]], text)

        env = {}
        for each in container.get("env", []):
            secret = each.get("valueFrom", {}).get("secretKeyRef")
            env[each["name"]] = self._secrets[secret["name"]][secret["key"]].decode() if secret else move(each["value"])
        return [re.sub(r"\$\((\w+)\)", lambda found: env[found[1]], move(word)) for word in container["command"]], env

    def passes(self, pod, probe):
        get = self.pods[pod]["spec"]["containers"][0][probe]["httpGet"]
        with suppress(OSError), closing(HTTPConnection("127.0.0.1", int(self._ports[pod][get["port"]]))) as connection:
            connection.request("GET", get["path"])
            return connection.getresponse().status == 200

    def _mount(self, pod, container):
        volumes, moves = {volume["name"]: volume for volume in self.pods[pod]["spec"]["volumes"]}, {}
        for mount in container.get("volumeMounts", []):
            folder = self._folder / pod / mount["name"]
            folder.mkdir(parents=True, exist_ok=True)
            secret = volumes[mount["name"]].get("secret", {})
            for item in secret.get("items", []):
                (folder / item["path"]).write_bytes(self._secrets[secret["secretName"]][item["key"]])
            moves[mount["mountPath"]] = str(folder)
        return moves


def test_the_rendered_pods_answer_a_query(processes, tmp_path, monkeypatch):
    program("redis-server")
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    secret = tmp_path / "secret"
    hushwave("registrar", "init", "--secret", secret, "--coordinator-address=old:1", "--registrar-address=old:2")
    files = {path.name: path.read_bytes() for path in secret.iterdir()}
    ca, key = Authority.new("127.0.0.1:1", "127.0.0.1:1", time.time()), ec.generate_private_key(ec.SECP256R1())
    secrets = {
        "hushwave-registrar": {"authority.json": files["authority.json"]},
        "hushwave-coordinator": {"coordinator.invite": files["coordinator.invite"]},
        "tls": {
            "tls.key": private_pem(key),
            "tls.crt": ca.certify_registrar(key.public_key(), time.time()),
            "ca.crt": ca.bundle,
        },
    }
    values = {"redis.tlsSecret": "tls", "coordinator.options.settle": 1}
    node = Node(rendered(values), secrets, tmp_path)
    node.services |= {  # as the operator's DNS would
        "hushwave.example.org:443": node.services["hw-coordinator:443"],
        "join.example.org:443": node.services["hw-registrar:443"],
    }

    for pod in ("hw-coordinator", "hw-redis"):
        processes.start(pod, *node.launch(pod))
    processes.wait_for(lambda: node.passes("hw-coordinator", "livenessProbe"), "the coordinator to be alive")
    helm_test, _ = node.launch("hw-test")
    assert subprocess.run(helm_test, capture_output=True).returncode != 0
    processes.start("hw-registrar", *node.launch("hw-registrar"))
    for pod in ("hw-registrar", "hw-coordinator"):
        processes.wait_for(lambda pod=pod: node.passes(pod, "readinessProbe"), f"{pod} to be ready")
    assert subprocess.run(helm_test).returncode == 0

    invite = partial(hushwave, "registrar", "invite", env=node.launch("hw-registrar")[1])
    hushwave("operator", "join", invite("operator", "olga"))
    assert "may not invite" in refusal("operator", "invite", "home", "puppet")
    homes = {row["name"]: row["invite"] for row in csv.DictReader(invite("home", "Elm", "fir").splitlines())}
    hushwave("provider", "join", invite("provider", "lock"), "--provider", tmp_path / "lock")
    grants = {"lock": open_folder(tmp_path / "lock")[1].public_key().public_bytes_raw()}
    home = LightHome(join(homes["elm"], Role.HOME), [], grants)
    home.codes["lock"] = whole_code("AAAA-AAAA-AAAA-AAAA", open_folder(tmp_path / "lock")[1])
    with Crowd() as crowd:
        crowd.add([home], [home.credentials.coordinator])
        processes.wait_for(lambda: home.welcome, "the home to connect")
        assert '"pseudonym": "elm"' in hushwave("query", "elm", "--json", "--provider", tmp_path / "lock")
