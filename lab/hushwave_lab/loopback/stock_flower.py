"""Flower's own SuperLink and SuperNodes on this machine, to compare with. That is no supported deployment."""

import hushwave_common.flower  # noqa: F401  # isort: skip  # switches telemetry off, for child processes too

import json
import os
import pickle
import re
import socket
import sys
import time
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict
from datetime import timedelta
from pathlib import Path
from typing import cast

import psutil
import tomlkit
from cryptography.hazmat.primitives.asymmetric import ec
from flwr.app import RecordDict

from hushwave_client.federation.families import families
from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Credentials, Role
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import host_and_port
from hushwave_common.membership import private_pem
from hushwave_common.plan import RUN_SHARE
from hushwave_common.secagg.ring import MAX_COHORT
from hushwave_lab.loopback.processes import Child, Processes, free_addresses
from hushwave_server.registrar.authority import Authority
from hushwave_server.training.strategy import Orders

BIN = Path(sys.executable).parent
APPS = """
import pathlib, pickle, pkgutil

client = pkgutil.resolve_name({client!r})
server = pkgutil.resolve_name({server!r})

@server.lifespan()
def keep_the_state(context):
    yield
    pathlib.Path({result!r}).write_bytes(pickle.dumps(context.state))
"""


class StockFlower(Processes):
    """Without TLS, which only makes it faster."""

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        (self.address,) = free_addresses(1)

    def __exit__(self, *_: object) -> None:
        """Flower's programs start helpers in process groups of their own."""
        for child in self._children:
            with suppress(psutil.NoSuchProcess):
                (parent := psutil.Process(child.process.pid)).suspend()
                for helper in parent.children(recursive=True):
                    with suppress(psutil.NoSuchProcess):
                        helper.kill()
        super().__exit__()

    def start_link(self) -> None:
        self._serve("superlink", "flower-superlink", self.address, "--disable-runtime-dependency-installation")
        self.wait_for(lambda: socket.socket().connect_ex(host_and_port(self.address)) == 0, "the SuperLink")

    def start_node(self, name: str, home: Path, link: str | None = None) -> Child:
        words = ["--superlink", link or self.address, "--node-config", f"home={json.dumps(str(home))}"]
        return self._serve(name, "flower-supernode", *free_addresses(1), *words)

    def node_id(self, node: Child) -> int:
        return int(self.wait_for(lambda: re.search(r"SuperNode ID: (\d+)", node.log.read_text()), node.name)[1])

    def submit(self, client: str, server: str, config: Mapping[str, object]) -> None:
        """Starts a run of two apps, each given as `module:object`."""
        project, result = self.folder / "project", self.folder / "state.pickle"
        app = {"publisher": "hushwave", "config": config}
        app["components"] = {"serverapp": "apps:server", "clientapp": "apps:client"}
        files = {
            project / "apps.py": APPS.format(client=client, server=server, result=str(result)),
            project / "pyproject.toml": tomlkit.dumps(
                {"project": {"name": "peer", "version": "1.0.0"}, "tool": {"flwr": {"app": app}}}
            ),
            self.folder / "run" / "config.toml": tomlkit.dumps(
                {"superlink": {"default": "stock", "stock": {"address": self.address, "insecure": True}}}
            ),
        }
        for path, text in files.items():
            path.parent.mkdir(exist_ok=True)
            path.write_text(text, "utf-8")
        self._start("run", "flwr", "run", str(project), "stock")

    def result(self) -> RecordDict | None:
        """The ServerApp's state, once the run has ended."""
        if "Finished task" not in (log := self.child("superlink").log.read_text()):
            return None
        if not (path := self.folder / "state.pickle").exists():
            raise HushwaveError(f"Flower's run failed. Its log ends:\n{log[-2000:]}")
        return cast(RecordDict, pickle.loads(path.read_bytes()))

    def _serve(self, name: str, program: str, address: str, *words: str) -> Child:
        host, port = host_and_port(address)
        return self._start(name, program, "--insecure", "--host", host, "--port", str(port), *words)

    def _start(self, name: str, program: str, *words: str) -> Child:
        env = {"FLWR_HOME": str(self.folder / name), "PATH": f"{BIN}:{os.environ['PATH']}"}
        return self.start(name, [str(BIN / program), *words], env)


def submit_our_round(stock: StockFlower, nodes: Mapping[Home, Child], serial: int) -> None:
    """The last round of the homes' plan, with Hushwave's own ServerApp and ClientApp."""
    authority = Authority.new(stock.address, stock.address, time.time())
    for home, node in nodes.items():
        key = ec.generate_private_key(ec.SECP256R1())
        certificate = authority.certify(Role.HOME, node.name, key.public_key(), time.time(), timedelta(days=1))
        home.keep_credentials(
            Credentials(private_pem(key), certificate, authority.bundle, stock.address, stock.address)
        )
    (family,) = families(home).values()
    orders = Orders(
        family=family.id,
        spec=family.spec.SerializeToString().hex(),
        homes=json.dumps({node.name: stock.node_id(node) for node in nodes.values()}),
        authorities=authority.bundle.decode(),
        run="stock",
        share=RUN_SHARE,
        first_round=family.plan.rounds - 1,
        first_serial=serial,
        rounds=1,
        quorum=1.0,
        deadline=300.0,
        cohort_size=MAX_COHORT,
    )
    stock.submit("hushwave_client.federation.app:app", "hushwave_server.training.strategy:app", asdict(orders))
