"""The same ServerApp and ClientApp on Flower's own SuperLink and SuperNodes. That is no supported deployment."""

import json
import re
import socket
import subprocess
import sys
import time
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path

import numpy as np
import tomlkit
from cryptography.hazmat.primitives.asymmetric import ec

from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.training.families import families
from hushwave_common.certificates import Credentials, Role
from hushwave_common.invite import host_and_port
from hushwave_common.membership import private_pem
from hushwave_common.plan import RUN_SHARE
from hushwave_lab.loopback.processes import Processes, free_addresses
from hushwave_server.registrar.authority import Authority
from hushwave_server.training.strategy import Orders
from tests.home.simulated import enrolled_home

BIN = Path(sys.executable).parent
APPS = """
import os
import numpy as np
import hushwave_client.training.app
import hushwave_server.training.strategy

client = hushwave_client.training.app.app
server = hushwave_server.training.strategy.app

@server.lifespan()
def keep_the_result(context):
    yield
    model, homes = context.state["progress"]["model"].numpy(), context.state["last round"]["homes"]
    np.savez("{result}.draft.npz", model=model, homes=homes)
    os.replace("{result}.draft.npz", "{result}")
"""


def listening(address):
    with socket.socket() as probe:
        return probe.connect_ex(host_and_port(address)) == 0


def test_a_secure_round_runs_on_the_stock_runtime(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(BIN), prepend=":")
    monkeypatch.setenv("FLWR_HOME", str(tmp_path / "flower"))
    monkeypatch.setenv("FLWR_TELEMETRY_ENABLED", "0")
    monkeypatch.setenv("FLWR_DISABLE_UPDATE_CHECK", "1")
    monkeypatch.setenv("FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION", "1")
    link, *ports = free_addresses(4)
    project, result = tmp_path / "project", tmp_path / "result.npz"
    authority = Authority.new(link, link, time.time())

    def start(name, program, address, *words, **env):
        where = ["--insecure", "--host", "127.0.0.1", "--port", address.split(":")[1]]
        return processes.start(name, [BIN / program, *where, *words], env)

    with Processes(tmp_path) as processes:
        start("superlink", "flower-superlink", link, "--disable-runtime-dependency-installation")
        homes = {name: enrolled_home(tmp_path / name, name.title(), takes=1) for name in ("ada", "ben", "cleo")}
        processes.wait_for(lambda: listening(link), "the SuperLink")
        nodes = {}
        for (name, home), address in zip(homes.items(), ports, strict=True):
            key = ec.generate_private_key(ec.SECP256R1())
            certificate = authority.certify(Role.HOME, name, key.public_key(), time.time(), timedelta(1))
            home.keep_credentials(Credentials(private_pem(key), certificate, authority.bundle, link, link))
            words = ["--superlink", link, "--node-config", f'home="{home.folder}"']
            nodes[name] = start(name, "flower-supernode", address, *words, FLWR_HOME=str(tmp_path / f"flower-{name}"))
        ids = {
            name: int(processes.wait_for(lambda n=node: re.search(r"SuperNode ID: (\d+)", n.log.read_text()), name)[1])
            for name, node in nodes.items()
        }

        (family,) = families(homes["ada"]).values()
        last = family.plan.rounds - 1
        orders = Orders(
            blueprint=family.blueprint.SerializeToString().hex(),
            homes=json.dumps(ids),
            authorities=authority.bundle.decode(),
            run="stock",
            share=RUN_SHARE,
            first_round=last,
            first_serial=7,
            rounds=1,
            quorum=1.0,
            deadline=300.0,
            cohort_size=32,
        )
        app = {"publisher": "hushwave", "config": asdict(orders)}
        app["components"] = {"serverapp": "apps:server", "clientapp": "apps:client"}
        for path, text in {
            project / "apps.py": APPS.format(result=result),
            project / "pyproject.toml": tomlkit.dumps(
                {"project": {"name": "conformance", "version": "1.0.0"}, "tool": {"flwr": {"app": app}}}
            ),
            tmp_path / "flower" / "config.toml": tomlkit.dumps(
                {"superlink": {"default": "stock", "stock": {"address": link, "insecure": True}}}
            ),
        }.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text)
        subprocess.run([BIN / "flwr", "run", project, "stock"], check=True, timeout=120)
        processes.wait_for(result.exists, "the round", 500)
        for child in [*nodes.values(), processes.child("superlink")]:
            child.process.terminate()  # so that they end their own helpers, which are in other process groups
            child.process.wait(120)

    outcome, span = np.load(result), family.plan.stages[family.plan.locate(last)[0]].span
    assert outcome["homes"] == 3
    assert np.isfinite(outcome["model"]).all()
    assert np.count_nonzero(outcome["model"]) == np.count_nonzero(outcome["model"][span]) > 0
    assert [read_ledger(home).update_serial for home in homes.values()] == [7] * 3
