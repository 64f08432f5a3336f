"""What users stored with each release opens, whole, in this one. make.py tells what each folder holds."""

import gzip
import json
import shutil
import sqlite3
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import pytest

from hushwave_client.privacy.grants import pseudonym
from hushwave_client.services.backup import read_backup
from hushwave_client.services.renaming import rename_resident
from hushwave_client.services.restoring import restore
from hushwave_client.storage.folder import Home
from hushwave_client.storage.identities import resident_key, room_key
from hushwave_client.storage.restore_guard import RestoreGuard
from hushwave_client.storage.rooms import DEFAULT_ROOM, rooms, takes
from hushwave_client.storage.store import FORMAT
from hushwave_client.storage.visits import labelled_visits
from hushwave_common import membership
from hushwave_common.certificates import Role
from hushwave_common.invite import read_invite, write_invite
from hushwave_common.wire import family_id
from hushwave_lab.loopback.crowd import Crowd, join_homes
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome
from hushwave_provider.client import Provider
from hushwave_provider.folder import open_folder
from tests.command import hushwave
from tests.needs import program
from tests.stores.make import UNFINISHED

RELEASES = sorted(path.parent for path in Path(__file__).parent.glob("*/facts.json"))
VERDICTS = {
    "ada": ("resident", "Ada"),
    "ben": ("resident", "Ben"),
    "nobody": ("nobody", None),
    "stranger": ("unknown", None),
}


@pytest.fixture(params=RELEASES, ids=lambda path: path.name)
def kept(request, tmp_path):
    """As after an upgrade in place: a checkout is a copy, which a home would take for a restore."""
    folder = shutil.copytree(request.param, tmp_path / "kept")
    with Home(folder / "home") as home, patch.object(RestoreGuard, "_fits", return_value=True):
        home.guard.renew()
    for visit in folder.glob("visits/*.gz"):
        visit.with_suffix("").write_bytes(gzip.decompress(visit.read_bytes()))
    return folder


@pytest.fixture
def facts(kept):
    return json.loads((kept / "facts.json").read_text())


@pytest.fixture
def federation(kept):
    program("redis-server")
    with Federation(kept) as running:
        yield running


def verdicts(kept, home):
    lines = hushwave("identify", *kept.glob("visits/*.csv"), "--json", "--home", home).splitlines()
    return {Path(each["path"]).stem: (each["verdict"], each["name"]) for each in map(json.loads, lines)}


def as_far_as(shown, then):
    """Without the fields that later releases have added."""
    if isinstance(then, dict):
        return {key: as_far_as(shown[key], value) for key, value in then.items()}
    return [as_far_as(*pair) for pair in zip(shown, then, strict=True)] if isinstance(then, list) else shown


def renewed(credentials, federation):
    """Its certificate has run out since, and the servers have other ports."""
    return membership.renew(replace(credentials, registrar=federation.registrar_address))


@pytest.mark.parametrize("command", ["residents", "grants", "privacy"])
def test_a_home_shows_what_it_showed(kept, facts, command):
    shown = json.loads(hushwave(command, "--json", "--home", kept / "home"))
    assert as_far_as(shown, facts[command]) == facts[command]


def test_a_home_names_its_residents_with_the_gallery_that_it_kept_and_with_one_built_anew(kept, facts):
    assert verdicts(kept, kept / "home") == VERDICTS

    hushwave("forget", "Ben", "--home", kept / "home")

    assert verdicts(kept, kept / "home") == VERDICTS | {"ben": ("unknown", None)}
    with Home(kept / "home") as home:
        assert rooms(home)[DEFAULT_ROOM].adopted == ("labelled" in facts)  # format 1 holds another network's model


def test_a_home_and_its_backup_hold_the_same_takes_and_pseudonyms(kept, facts):
    restore(kept / "new", read_backup(kept / "home.backup", facts["recovery"]))
    with Home(kept / "home") as home, Home(kept / "new") as new:
        ours, theirs = (
            [
                (found, vars(take) | {"windows": take.windows.tobytes()})
                for found, take in takes(each, DEFAULT_ROOM).items()
            ]
            for each in (home, new)
        )
        assert ours == theirs
        assert len(ours) == sum(resident["recordings"][DEFAULT_ROOM] for resident in facts["residents"])
        visits = labelled_visits(home.store, DEFAULT_ROOM)
        assert (list(visits), labelled_visits(new.store, DEFAULT_ROOM)) == (facts.get("labelled", []), visits)
        rename_resident(new, "Ada", "Adele")
        assert pseudonym(home, "lock", "Ada") == pseudonym(new, "lock", "Adele") == facts["pseudonym"]
        assert room_key(home.store, DEFAULT_ROOM) == room_key(new.store, DEFAULT_ROOM) == DEFAULT_ROOM


def test_several_programs_open_a_format_1_home_at_once(tmp_path):
    folder = shutil.copytree(RELEASES[0] / "home", tmp_path / "home")
    with ThreadPoolExecutor(4) as pool:
        keys = set(pool.map(lambda _: resident_key(Home(folder).store, "Ada"), range(4)))
    with closing(sqlite3.connect(folder / "home.db")) as database:
        assert (keys, database.execute("PRAGMA user_version").fetchall()) == ({"ada"}, [(FORMAT,)])


def test_a_backup_is_restored(kept, facts):
    hushwave("restore", kept / "home.backup", "--code", facts["recovery"], "--home", kept / "new")
    assert verdicts(kept, kept / "new") == VERDICTS


@pytest.mark.slow
def test_the_registrar_knows_its_members_and_honours_an_open_invite(federation, facts):
    states = {member.name: member.state for member in federation.operator.members() if member.role == Role.HOME}
    assert states == dict.fromkeys(["alder", "birch", "elm", "fir", "gum"], "joined") | {
        "cedar": "revoked",
        "hazel": "pending",
    }

    outdated = {member.name for member in federation.operator.members() if member.outdated}
    assert ("gum" in outdated, "operator" in outdated) == ("labelled" not in facts, False)
    federation.operator.tag(Role.HOME, ["gum"], "kept")
    assert [member.name for member in federation.operator.members() if member.tags == ["kept"]] == ["gum"]

    invite = read_invite(facts["invite"])
    invite.registrar = federation.registrar_address
    assert membership.join(write_invite(invite), Role.HOME).holder.name == "hazel"


@pytest.mark.slow
def test_the_coordinator_has_its_homes_and_models_and_finishes_its_run(federation, facts):
    training, unfinished = federation.operator.training(), family_id(UNFINISHED)
    assert training.paused
    assert {each.id: each.model for each in training.families if each.model} == facts["models"]
    assert next(each.round for each in training.families if each.id == unfinished) > 0
    assert [home.name for home in federation.operator.homes()] == ["alder", "birch", "elm", "fir", "gum"]

    homes = [LightHome(each, [UNFINISHED], {}) for each in join_homes(federation, ["ivy", "juniper", "larch"])]
    with Crowd() as crowd:
        crowd.add(homes, federation.addresses)
        federation.operator.resume()
        model = federation.wait_for(lambda: list(homes[0].models.values()), "the model")[0]
    assert (model == 1).all()
    assert len(homes[0].finished) < len(model)


@pytest.mark.slow
def test_the_provider_is_answered_under_the_same_pseudonym(kept, facts, federation):
    with Home(kept / "home") as home:
        home.keep_credentials(renewed(home.credentials(), federation))
        home.change_setting("rooms", DEFAULT_ROOM, "source", to=f"replay:{kept}/visits/ada.csv?loop=yes")
    federation.spawn("alder", "agent", "--home", kept / "home")
    credentials, sealing_key = open_folder(kept / "provider")

    with Provider(renewed(credentials, federation), sealing_key) as provider:
        federation.wait_for(lambda: provider.grants()["alder"], "the home")
        (seen,) = federation.wait_for(lambda: time.sleep(1) or provider.identify("alder").residents, "Ada")
    assert (seen.name, seen.pseudonym) == ("Ada", facts["pseudonym"])
