"""Saves what users would have stored with this release: `python -m tests.stores.make tests/stores/NAME`.

Run it once for each new format, and never change or remove a folder that it made. All signal is simulated, and the keys
guard nothing.
"""

import gzip
import json
import re
import shutil
import sys
import time
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

from redis import Redis

from hushwave_client.services.describing import describe_files
from hushwave_client.services.enrolling import keep_empty
from hushwave_client.storage.rooms import DEFAULT_ROOM, rooms
from hushwave_common.certificates import Role
from hushwave_lab.loopback.agents import ROOM, simulated_home, start_agent, train
from hushwave_lab.loopback.crowd import Crowd, join_homes
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_lab.simulator.body import Body
from hushwave_server.registrar.authority import CA_LIFE, load_authority
from hushwave_server.registrar.ledger import MemberLedger
from tests.command import hushwave
from tests.home.simulated import visited

HOUSEHOLDS = {"alder": ["Ada", "Ben"], "birch": ["Cleo"], "cedar": ["Dev"]}
VISITORS = {"ada": ["Ada"], "ben": ["Ben"], "stranger": ["Cleo"], "nobody": []}
LABELLED = "first"
UNFINISHED = counting_spec(rounds=100, size=100)


def live_in(federation, visits):
    """The first home trains with the others, learns from a visit, and answers a provider."""
    homes = [simulated_home(federation.folder / name, people, takes=4) for name, people in HOUSEHOLDS.items()]
    home, provider = homes[0], ["--provider", federation.folder / "provider"]
    keep_empty(home, describe_files(home, DEFAULT_ROOM, [capture(visits / "empty.csv", [], take=100, seconds=10)]))
    [visit] = describe_files(home, DEFAULT_ROOM, [capture(visits / "visit.csv", ["Ada"], take=101)]).recordings
    visited(home, visit.windows, "Ada", visit_id=LABELLED)
    agents = [start_agent(federation, each) for each in homes]
    train(federation, len(homes))

    hushwave("provider", "join", federation.invite(Role.PROVIDER, "lock"), *provider)
    code = hushwave("provider", "pair", "--names", "--days", 3650, *provider).split()[0]
    hushwave("grant", code, "--resident", "Ada", "--yes", "--home", home.folder)
    grants = federation.wait_for(lambda: hushwave("provider", "grants", *provider), "the grant")
    for agent in agents:
        agent.process.terminate()
        agent.process.wait()
    return home, json.loads(grants)["grant"]["residents"][0]["pseudonym"]


def leave_a_run_unfinished(federation):
    homes = [LightHome(each, [UNFINISHED], {}) for each in join_homes(federation, ["elm", "fir", "gum"])]
    with Crowd() as crowd:
        crowd.add(homes, federation.addresses)
        federation.wait_for(lambda: len(homes[0].finished) > 2, "a few rounds")
        federation.operator.pause()


def lasting_invite(secret, name):
    authority, now = load_authority(secret), time.time()
    with closing(MemberLedger(secret)) as ledger:
        (token,) = ledger.invite(Role.HOME, [name], authority.invite_key, now, now + CA_LIFE.total_seconds())
    return authority.invite(Role.HOME, name, token)


def capture(path, people, take, seconds=2):
    path.write_bytes(ROOM.capture([Body.of(name) for name in people], seconds=seconds, take=take))
    return path


def make(kept):
    (kept / "visits").mkdir(parents=True)
    with TemporaryDirectory() as name, Federation(folder := Path(name), paused=True) as federation:
        home, pseudonym = live_in(federation, folder)
        leave_a_run_unfinished(federation)
        invite = lasting_invite(federation.secret, "hazel")
        federation.operator.revoke(Role.HOME, "cedar")
        models = {each.id: each.model for each in federation.operator.training().families if each.model}
        federation.operator.revoke(Role.OPERATOR, "operator")
        Redis.from_url(federation.redis_url).save()

        at_home = ["--home", home.folder]
        code = re.search(r"(\w{4}-){7}\w{4}", hushwave("backup", kept / "home.backup", *at_home))[0]
        for who, people in VISITORS.items():
            visit = capture(folder / f"{who}.csv", people, take=200)
            (kept / "visits" / f"{visit.name}.gz").write_bytes(gzip.compress(visit.read_bytes(), mtime=0))
        facts = {each: json.loads(hushwave(each, "--json", *at_home)) for each in ("residents", "grants", "privacy")}
        facts |= {"recovery": code, "invite": invite, "models": models, "pseudonym": pseudonym}
        facts["labelled"] = [LABELLED]
        (kept / "facts.json").write_text(json.dumps(facts, indent=2) + "\n")
        with home:
            assert rooms(home)[DEFAULT_ROOM].adopted
        shutil.copytree(home.folder, kept / "home")
        for part in ("registrar", "provider"):
            shutil.copytree(folder / part, kept / part)
        shutil.copy(folder / "dump.rdb", kept)


if __name__ == "__main__":
    make(Path(sys.argv[1]))
