"""A whole federation on this machine: Redis, the registrar and the coordinator's replicas, each a process."""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Self, TypeVar

from hushwave_common.certificates import Credentials, Role
from hushwave_common.errors import HushwaveError
from hushwave_common.membership import Unreachable, join
from hushwave_server.operating import Operator
from hushwave_server.registrar.authority import COORDINATOR_INVITE_FILE, Authority, load_authority, save_authority
from hushwave_server.registrar.ledger import Ledger
from hushwave_server.registrar.service import make_invites

T = TypeVar("T")
HUSHWAVE = [sys.executable, "-c", "from hushwave_common.cli import main; main()"]
START_SECONDS = 120


@dataclass
class Child:
    name: str
    command: Sequence[str]
    log: Path
    env: Mapping[str, str]
    process: subprocess.Popen[bytes]

    def events(self, event: str) -> list[dict[str, Any]]:
        """A server's log lines for one kind of event."""
        lines = self.log.read_text(errors="replace").split("\n")[:-1]
        return [json.loads(line) for line in lines if line.startswith("{") and f'"event": "{event}"' in line]


class Federation:
    """Use it in a `with`. All that it starts ends with it, also after Ctrl-C.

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
        self.folder, self.secret = folder, folder / "registrar"
        self._paused, self._durable, self._registrar_options = paused, durable, registrar_options
        self._options = {"settle": 0.5} | options
        self._children: list[Child] = []
        redis, self.registrar_address, *addresses = free_addresses(2 + 2 * replicas)
        self.redis_url = f"redis://{redis}"
        self.addresses, self.status_addresses = addresses[:replicas], addresses[replicas:]
        self.address = public or self.addresses[0]

    def __enter__(self) -> Self:
        with ExitStack() as undo:
            undo.callback(self._reap)
            (self.folder / "logs").mkdir(parents=True, exist_ok=True)
            save_authority(self.secret, Authority.new(self.address, self.registrar_address, time.time()))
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

    def __exit__(self, *_: object) -> None:
        self._reap()

    def invite(self, role: Role, name: str) -> str:
        return self.invites(role, [name])[0]

    def invites(self, role: Role, names: Sequence[str]) -> list[str]:
        with closing(Ledger(self.secret)) as ledger:
            return make_invites(load_authority(self.secret), ledger, role, names, days=1)

    def join(self, role: Role, name: str) -> Credentials:
        return join(self.invite(role, name), role)

    def operator_at(self, address: str) -> Operator:
        return Operator(replace(self.operator.credentials, coordinator=address))

    def spawn(self, name: str, *words: object, env: Mapping[str, str] | None = None) -> Child:
        """Runs `hushwave WORDS`, with its output in logs/NAME.log."""
        return self.start(name, [*HUSHWAVE, *map(str, words)], env)

    def start(self, name: str, command: Sequence[str], env: Mapping[str, str] | None = None) -> Child:
        log, env = self.folder / "logs" / f"{name}.log", env or {}
        with log.open("ab") as output:
            process = subprocess.Popen(
                command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env={**os.environ, **env},
                process_group=0,
            )
        self._children.append(child := Child(name, command, log, env, process))
        return child

    def child(self, name: str) -> Child:
        return next(child for child in self._children if child.name == name)

    def restart(self, child: Child) -> None:
        """Starts a child again, once it has ended."""
        child.process.wait()
        child.process = self.start(child.name, child.command, child.env).process
        self._children.pop()

    def wait_for(self, result: Callable[[], T | None], what: str, seconds: float = START_SECONDS) -> T:
        """The first result that is true. Tries again while a server does not answer, but not once a child fails."""
        deadline = time.monotonic() + seconds
        while time.monotonic() < deadline:
            with suppress(Unreachable):
                if found := result():
                    return found
            for child in self._children:
                if (child.process.poll() or 0) > 0:
                    ending = child.log.read_text(errors="replace")[-2000:].strip()
                    raise HushwaveError(f"The process {child.name} failed while waiting for {what}:\n{ending}")
            time.sleep(0.1)
        raise HushwaveError(f"Waited {seconds:.0f} s for {what} in vain. Free the machine of other work, and retry.")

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
        return [sys.executable, "-m", "hushwave_lab.python_redis", port]

    def _reap(self) -> None:
        """Each child leads a process group, which takes its own children with it. Nothing here is worth a drain."""
        for child in self._children:
            if child.process.poll() is None:
                os.killpg(child.process.pid, signal.SIGKILL)
        for child in self._children:
            child.process.wait()


def free_addresses(count: int) -> list[str]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
