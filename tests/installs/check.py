"""`make check-installs`: makes the three small installs as docs/install.md says, weighs them, and runs them together.

They come from this checkout, and from its last commit by a git URL.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from hushwave_common.certificates import Role
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.processes import stand_apart
from hushwave_lab.simulator.body import Body
from hushwave_lab.simulator.room import Room
from tests.needs import ROOT

MEGABYTES = {"provider": 100, "coordinator": 450, "home": 300}


def run(*words):
    return subprocess.run(list(map(str, words)), check=True, stdout=subprocess.PIPE, text=True).stdout


def install(role, folder):
    run(sys.executable, "-m", "venv", folder)
    pip = folder / "bin" / "pip", "install", "--quiet"
    commit = run("git", "-C", ROOT, "rev-parse", "HEAD").strip()
    run(*pip, f"git+{ROOT.resolve().as_uri()}@{commit}#subdirectory=installs/{role}")
    run(*pip, ROOT / "installs" / role)
    megabytes = int(run("du", "-sk", folder).split()[0]) * 1024 / 1e6
    print(f"{role}: {megabytes:.0f} MB of at most {MEGABYTES[role]}", flush=True)
    assert megabytes <= MEGABYTES[role]
    assert "evaluate" in run(folder / "bin" / "hushwave", "--help")
    return folder / "bin" / "hushwave"


class Installed(Federation):
    """With the coordinator and the registrar of one install."""

    def __init__(self, folder, command):
        super().__init__(folder)
        self.command = command

    def spawn(self, name, *words, env=None):
        return self.start(name, [str(self.command), *map(str, words)], env)


def work_together(folder, provider, coordinator, home):
    os.environ.update(HUSHWAVE_HOME=str(folder / "h"), HUSHWAVE_PROVIDER=str(folder / "p"), HUSHWAVE_PAGE__PORT="0")
    *takes, visit = files = [folder / f"{take}.csv" for take in range(7)]
    for take, path in enumerate(files):
        path.write_bytes(Room(1).capture([Body.of("Ada")], "stand", 10, take))
    run(home, "enroll", "Ada", *takes)
    assert json.loads(run(home, "identify", visit, "--json"))["verdict"] in ("resident", "unknown")
    run(home, "room", "set", "main", f"replay:{visit}?loop=yes")
    with Installed(folder / "federation", coordinator) as federation:
        run(home, "join", federation.invite(Role.HOME, "alder"))
        agent = federation.start("agent", [str(home), "agent"])
        federation.wait_for(lambda: any(each.online for each in federation.operator.homes()), "the home")
        run(provider, "provider", "join", federation.invite(Role.PROVIDER, "door"))
        paired = run(provider, "provider", "pair", "--purpose", "Check the installs")
        run(home, "grant", re.search(r"\w{4}(-\w{4})+", paired)[0], "--resident", "Ada", "--yes")

        def answer():
            return subprocess.run([provider, "query", "alder", "--json"], capture_output=True, text=True).stdout

        print("The provider was told:", federation.wait_for(answer, "an answer").strip())
        assert "Traceback" not in agent.log.read_text(), agent.log.read_text()


if __name__ == "__main__":
    stand_apart()
    with TemporaryDirectory() as scratch:
        work_together(Path(scratch), *(install(role, Path(scratch, role)) for role in MEGABYTES))
