"""The commands of an operator, and of whoever runs the registrar."""

import csv
import json
import sqlite3
import subprocess
from functools import partial

import pytest

from hushwave.v1.home_pb2 import ConnectRequest, Health
from hushwave_client.federation import joining
from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Role
from hushwave_common.errors import HushwaveError
from hushwave_common.membership import join, leave, renew
from hushwave_lab.bench.fleet import metrics
from hushwave_lab.loopback.light_home import counting_spec
from tests.command import HUSHWAVE, call, hushwave, refusal

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def env(stage, tmp_path_factory):
    env = {"HUSHWAVE_OPERATOR": tmp_path_factory.mktemp("operator"), "HUSHWAVE_SECRET": stage.federation.secret}
    hushwave("operator", "join", hushwave("registrar", "invite", "operator", "olga", env=env), env=env)
    return env


def rows(env, *words):
    return [json.loads(line) for line in hushwave("operator", *words, "--json", env=env).splitlines()]


def test_members_are_invited_listed_and_revoked(stage, env):
    online, offline, revoked = stage.homes(3)
    stage.disconnect([offline])
    hushwave("operator", "revoke", "home", revoked.name.upper(), env=env)
    assert hushwave("operator", "invite", "home", "not-yet", env=env).startswith("hw1.")
    listed = {row["name"]: row for row in rows(env, "list", "home")}
    names = (online.name, offline.name, revoked.name, "not-yet")
    assert [listed[name]["state"] for name in names] == ["online", "offline", "revoked", "pending"]
    assert (listed[offline.name]["version"], listed[offline.name]["last_contact"][-1]) == ("light", "Z")
    assert "olga" in hushwave("operator", "list", env=env)
    assert "Renewed until" in hushwave("operator", "renew", env=env)
    assert "No home is called" in refusal("operator", "revoke", "home", "nobody", env=env)
    assert "is revoked" in hushwave("operator", "revoke", "home", "nobody", "--unlisted", env=env)
    assert {row["name"]: row["state"] for row in rows(env, "list", "home")}["nobody"] == "revoked"
    assert "your own" in refusal("operator", "revoke", "operator", "olga", env=env)


def test_a_sheet_of_names_gives_all_invites_or_none(stage, env, tmp_path):
    sheet = tmp_path / "homes.csv"
    for last, cause in (("Elm 2", "line 5"), ("ELM-1", "twice")):
        sheet.write_text(f"Pilot homes\n\nStreet;Name\nElm Road;Elm-1\nElm Road;{last}\n")
        assert cause in refusal("operator", "invite", "home", "--csv", sheet, env=env)
    assert "elm-1" not in hushwave("operator", "list", env=env)
    sheet.write_text("\ufeffStreet;Name\r\nElm Road; Elm-1\r\n;\r\nElm Road;elm-2\r\n")
    invites = csv.DictReader(hushwave("operator", "invite", "home", "--csv", sheet, env=env).splitlines())
    joined = {row["name"]: join(row["invite"], Role.HOME).holder.name for row in invites}
    assert joined == {"elm-1": "elm-1", "elm-2": "elm-2"}
    assert joined.keys() <= {line["name"] for line in stage.federation.registrar.events("invited")}


def test_inviting_and_revoking_in_bulk_can_be_run_twice(stage, env):
    def invite():
        printed = hushwave("registrar", "invite", "home", "oak-1", "oak-2", "oak-3", "--tag", "Oak", env=env)
        return {row["name"]: row["invite"] for row in csv.DictReader(printed.splitlines())}

    def states():
        return {member.name: member.state for member in stage.operator.members() if "oak" in member.tags}

    first = invite()
    join(first.pop("oak-1"), Role.HOME)
    assert invite() == first
    join(first["oak-2"], Role.HOME)
    hushwave("operator", "tag", "home", "oak", "oak-2", "--remove", env=env)
    assert "nothing was changed" in refusal("operator", "revoke", "home", "oak-1", "oak-9", env=env)
    assert states() == {"oak-1": "joined", "oak-3": "pending"}
    for _ in range(2):
        assert "2 homes are revoked" in hushwave("operator", "revoke", "home", "--tag", "oak", env=env)
    assert [(row["name"], row["state"]) for row in rows(env, "list", "--tag", "oak")] == [
        ("oak-1", "revoked"),
        ("oak-3", "revoked"),
    ]
    assert "No home has the tag" in refusal("operator", "revoke", "home", "--tag", "", env=env)


def test_a_home_that_has_left_is_shown_so_and_its_name_is_free(stage, env, tmp_path):
    def state():
        return next(member.state for member in stage.operator.members() if member.name == "ash")

    with Home(tmp_path / "home") as home:
        old = joining.join(home, stage.federation.invite(Role.HOME, "ash"))
        leave(old)
        renew(old)  # as the original does when only a copy of it has left
        assert state() == "joined"
        joining.leave(home)
        assert {row["name"]: row["state"] for row in rows(env, "list", "home")}["ash"] == "left"
        joining.join(home, stage.federation.invite(Role.HOME, "ash"))
    assert state() == "joined"
    with pytest.raises(HushwaveError, match="revoked"):
        renew(old)


def test_the_list_shows_homes_problems(stage, env):
    well, unwell, silent = stage.homes(3)
    for home, health in ((well, Health(shared=True)), (unwell, Health(shared=True, dead_radios=2, clock_minutes=-3))):
        stage.crowd.soon(partial(home.send, ConnectRequest(health=health)))
    stage.wait_for(
        lambda: (
            sum(each.health.shared for each in stage.operator.homes() if each.name in (well.name, unwell.name)) == 2
        ),
        "their health",
    )
    listed = {row["name"]: row["health"] for row in rows(env, "list")}
    assert [listed[home.name] for home in (well, unwell, silent)] == [
        ["ok"],
        ["dead radios: 2", "clock 3 min behind"],
        [],
    ]
    table = hushwave("operator", "list", "--problems", env=env)
    assert (unwell.name in table, well.name in table, silent.name in table) == (True, False, False)


def test_training_is_paused_resumed_and_rolled_back(stage, env):
    assert "Training is paused" in hushwave("operator", "training", "pause", env=env)
    homes = stage.homes(3, [counting_spec(2, 77)])
    (family,) = homes[0].families
    assert [row["state"] for row in rows(env, "training") if row["family"] == family] == ["paused"]
    assert not homes[0].round_bytes
    hushwave("operator", "training", "resume", env=env)
    stage.wait_for(lambda: homes[0].models, "a model")
    (model,) = (row for row in rows(env, "models") if row["family"] == family)
    assert (model["state"], model["homes"]) == ("current", 3)
    assert family in hushwave("operator", "rollback", model["model"], env=env)
    assert "No model with that id" in refusal("operator", "rollback", "0" * 16, env=env)

    samples = [metrics(address) for address in stage.federation.status_addresses]
    assert sorted(each["hushwave_leader"] for each in samples) == [0, 1]
    assert sum(each["hushwave_home_streams"] for each in samples) == samples[0]["hushwave_homes_online"] >= 3
    assert sum(each.get("hushwave_rounds_total", 0) for each in samples) >= 2


def test_the_ledger_is_backed_up_while_the_registrar_runs(stage, env, tmp_path):
    with (tmp_path / "copy").open("wb") as copy:
        subprocess.run([HUSHWAVE, "registrar", "backup", "--secret", stage.federation.secret], stdout=copy, check=True)
    assert ("olga", "joined") in sqlite3.connect(tmp_path / "copy").execute("SELECT name, state FROM members")


def test_a_provider_without_grants_is_told_so(stage, tmp_path):
    hushwave("provider", "join", stage.federation.invite(Role.PROVIDER, "unpaired"), "--provider", tmp_path)
    done = call(["provider", "grants", "--provider", tmp_path], None)
    assert (done.returncode, done.stdout) == (0, "")
    assert "No grant" in done.stderr


def test_the_coordinators_help_shows_no_python():
    assert "function" not in hushwave("coordinator", "--help")


def test_mistakes_are_named(stage, env, tmp_path):
    secret, addresses = stage.federation.secret, ["--coordinator-address", "a:1", "--registrar-address", "b:1"]
    coordinator = ["coordinator", "--invite-file", secret / "coordinator.invite"]
    taken = ["--redis-url", stage.federation.redis_url, "--listen", stage.federation.address]
    for words, cause in (
        (["registrar", "init", "--secret", secret, *addresses], "already holds a CA"),
        (["registrar", "init", "--secret", tmp_path, *addresses[:3], "https://b"], "HOST:PORT"),
        (["registrar", "serve", "--secret", tmp_path], "holds no CA"),
        (["registrar", "invite", "home", "z", "--days", "-1"], "cannot last -1 days"),
        (["query", "elm", "--verify", "Ada"], "takes a pseudonym"),
        (["operator", "list", "--folder", tmp_path], "holds no membership"),
        (["operator", "join", "hw1.x"], "already holds a key"),
        (["coordinator", "--invite-file", secret / "ledger.sqlite"], "not an invite"),
        ([*coordinator, "--redis-url", "localhost"], "Redis URL"),
        ([*coordinator, *taken], "Cannot listen"),
    ):
        assert cause in refusal(*words, env=env, timeout=120)
