"""Child processes that log to files, and that end with whoever started them."""

import json
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, TypeVar

from hushwave_common.errors import HushwaveError
from hushwave_common.membership import Unreachable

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


class Processes:
    """Use it in a `with`. All that it starts ends with it, also after Ctrl-C."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._children: list[Child] = []
        (folder / "logs").mkdir(parents=True, exist_ok=True)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        """Each child leads a process group, which takes its own children with it. Nothing here is worth a drain."""
        for child in self._children:
            if child.process.poll() is None:
                os.killpg(child.process.pid, signal.SIGKILL)
        for child in self._children:
            child.process.wait()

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


def stand_apart() -> None:
    """For a command that starts homes: it takes no real home's key, radio or broker, and always tidies up."""
    for name in [name for name in os.environ if name.startswith("HUSHWAVE_")]:
        del os.environ[name]
    for stop in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(stop, signal.default_int_handler)


def free_addresses(count: int) -> list[str]:
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server(("127.0.0.1", 0))) for _ in range(count)]
        return [f"127.0.0.1:{each.getsockname()[1]}" for each in sockets]
