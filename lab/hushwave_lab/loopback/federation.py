"""A whole federation on this machine: Redis, the registrar and the coordinator's replicas, each a process."""

import shutil
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing
from dataclasses import replace
from pathlib import Path
from typing import Self

from hushwave_common.certificates import Credentials, Role
from hushwave_common.membership import join
from hushwave_lab.loopback.processes import Child, Processes, free_addresses
from hushwave_server.operating import Operator
from hushwave_server.registrar.authority import COORDINATOR_INVITE_FILE, Authority, load_authority, save_authority
from hushwave_server.registrar.ledger import MemberLedger
from hushwave_server.registrar.service import make_invites


class Federation(Processes):
    """Runs for the length of a `with`, going on from the `registrar` folder and `dump.rdb` if `folder` holds them.

    Further keywords are options of `hushwave coordinator`, such as `round_deadline=20`. Members are sent to the first
    replica, or to `public` if the caller runs a load balancer there.
    """

    def __init__(
        self,
        folder: Path,
        replicas: int = 1,
        *,
        paused: bool = False,
        durable: bool = False,
        public: str | None = None,
        registrar_options: Sequence[str] = (),
        **options: float | str,
    ) -> None:
        super().__init__(folder)
        self.secret = folder / "registrar"
        self._paused, self._durable, self._registrar_options = paused, durable, registrar_options
        self._options = {"settle": 0.5} | options
        redis, self.registrar_address, *addresses = free_addresses(2 + 2 * replicas)
        self.redis_url = f"redis://{redis}"
        self.addresses, self.status_addresses = addresses[:replicas], addresses[replicas:]
        self.address = public or self.addresses[0]

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.push(self)
            save_authority(self.secret, self._authority())
            invite = self.invite(Role.OPERATOR, "operator")
            self.redis = self.start("redis", self._redis_command())
            self.replicas = [self._start_replica(index) for index in range(len(self.addresses))]
            words = ["--secret", self.secret, "--listen", self.registrar_address, *self._registrar_options]
            self.registrar = self.spawn("registrar", "registrar", "serve", *words)
            self.operator = Operator(self.wait_for(lambda: join(invite, Role.OPERATOR), "the registrar"))
            for address in self.addresses:
                self.wait_for(self.operator_at(address).training, "the coordinator")
            if self._paused:
                self.operator_at(self.addresses[0]).pause()
            undo.pop_all()
        return self

    def invite(self, role: Role, name: str) -> str:
        return self.invites(role, [name])[0]

    def invites(self, role: Role, names: Sequence[str]) -> list[str]:
        with closing(MemberLedger(self.secret, may_be_new=True)) as ledger:
            return make_invites(load_authority(self.secret), ledger, role, names, days=1)

    def join(self, role: Role, name: str) -> Credentials:
        return join(self.invite(role, name), role)

    def operator_at(self, address: str) -> Operator:
        return Operator(replace(self.operator.credentials, coordinator=address))

    def _authority(self) -> Authority:
        if self.secret.exists():
            return replace(load_authority(self.secret), coordinator=self.address, registrar=self.registrar_address)
        return Authority.new(self.address, self.registrar_address, time.time())

    def _start_replica(self, index: int) -> Child:
        name = f"coordinator-{index + 1}"
        options = self._options | {
            "name": name,
            "listen": self.addresses[index],
            "status": self.status_addresses[index],
            "redis_url": self.redis_url,
            "invite_file": self.secret / COORDINATOR_INVITE_FILE,
        }
        return self.spawn(
            name, "coordinator", *(f"--{key.replace('_', '-')}={value}" for key, value in options.items())
        )

    def _redis_command(self) -> list[str]:
        port = self.redis_url.rpartition(":")[2]
        if program := shutil.which("redis-server"):
            keeping = ["--appendonly", "yes" if self._durable else "no", "--appendfsync", "always", "--save", ""]
            return [program, "--bind", "127.0.0.1", "--port", port, "--dir", str(self.folder), *keeping]
        return [sys.executable, "-m", "hushwave_lab.loopback.python_redis", port]
