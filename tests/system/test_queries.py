"""A provider, a household and a coordinator that may misbehave."""

import json
import re
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from itertools import islice

import numpy as np
import pytest
from redis import Redis

from hushwave.v1 import home_pb2
from hushwave.v1 import identity_pb2 as api
from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import approve, grants
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.privacy.receipts import Receipts
from hushwave_client.services.answering import MAX_WATCHES
from hushwave_common.certificates import Role, Untrusted
from hushwave_provider.client import NotAnswered, Provider
from hushwave_server.coordinator.store import RECEIPTS, UPDATES
from tests.command import hushwave, refusal
from tests.home.simulated import enrolled_home
from tests.system.tap import answers_in

pytestmark = pytest.mark.slow


def status(call, *words):
    with pytest.raises(NotAnswered) as denial:
        call(*words)
    return denial.value.status.name


def name_of(provider):
    return provider.credentials.holder.name


def answers_to(town, provider):
    statements = [(answer, api.Statement.FromString(answer.statement)) for answer in town.tap.answers()]
    return [a for a, said in statements if said.provider == name_of(provider) and said.kind != api.KIND_LIST_GRANTS]


def test_from_an_invite_to_an_answer_by_commands(town, tmp_path):
    env = {"HUSHWAVE_PROVIDER": tmp_path / "lock", "HUSHWAVE_HOME": town.home.folder}
    hushwave("provider", "join", town.federation.invite(Role.PROVIDER, "lock"), env=env)
    assert "PERMISSION_DENIED" in refusal("query", "alder", env=env)
    code = hushwave("provider", "pair", "--purpose", "Open [bold]the door", "--names", "--occupancy", env=env).strip()

    assert "Aborted" in refusal("grant", code, input="y\nn\nn\n", env=env)
    assert "lock" not in grants(town.home)
    shown = hushwave("grant", *code.lower().split("-"), "--without", "occupancy", input="y\nn\ny\n", env=env)
    assert 'certified provider lock (in its own words: "Open [bold]the door")' in shown
    assert "see residents' names" in shown
    assert "room is empty" not in shown

    town.bring("Ada")
    pseudonym = re.fullmatch(r"hall: Ada \((\w+)\), \d\.\d s ago\n", hushwave("query", "alder", env=env))[1]
    assert hushwave("query", "alder", "--verify", pseudonym, env=env) == "yes\n"
    listed = json.loads(hushwave("provider", "grants", env=env))
    assert (listed["home"], listed["grant"]["code"]) == ("alder", code)
    assert listed["grant"]["residents"] == [{"pseudonym": pseudonym, "name": "Ada"}]
    assert re.search(r"identify answer +lock +1 ", hushwave("privacy", env=env))

    hushwave("provider", "renew", env=env)
    town.bring("Ben")
    assert hushwave("query", "alder", "--verify", pseudonym, env=env) == "no\n"
    hushwave("revoke", "lock", env=env)
    assert "PERMISSION_DENIED" in refusal("query", "alder", env=env)


def test_without_occupancy_a_stranger_an_ungranted_resident_and_an_empty_room_look_alike(town):
    discreet, control, told, control_told = town.granted(), town.granted(occupancy=True), [], []
    for person in ("Ivo", "Ben", None, "Ada"):
        town.bring(person)
        told.append(discreet.identify("alder").findings)
        control_told += [sighting.presence for sighting in control.identify("alder").findings.sightings]
    assert told[:3] == [api.Findings()] * 3
    assert [(s.presence, s.resident.name) for s in told[3].sightings] == [(api.PRESENCE_RESIDENT, "")]
    assert control_told == [api.PRESENCE_SOMEONE, api.PRESENCE_SOMEONE, api.PRESENCE_NOBODY, api.PRESENCE_RESIDENT]
    assert len({answer.ByteSize() for answer in answers_to(town, discreet)}) == 1


def test_watch_sends_equal_sizes_at_a_fixed_rate_until_it_is_revoked(town):
    sealed, control = town.granted(), town.granted(plain=True)
    town.bring(None)
    streams = sealed.watch("alder"), control.watch("alder")
    replies = [next(streams[0])]
    next(streams[1])
    town.bring("Ada")
    for stream in streams:
        while not (reply := next(stream)).residents:
            replies += [reply] * (stream is streams[0])
    assert len({answer.ByteSize() for answer in answers_to(town, sealed)}) == 1
    assert len({answer.ByteSize() for answer in answers_to(town, control)}) > 1
    quiet = list(islice(streams[0], 3))
    assert quiet[-1].time - replies[0].time >= len(replies) + 1  # never more than one a second, change or not

    hushwave("revoke", name_of(sealed), "--home", town.home.folder)
    assert status(list, streams[0]) == "PERMISSION_DENIED"
    streams[1].close()


def test_a_grant_covers_its_kinds_its_residents_and_its_home_alone(town):
    provider, other = town.granted("verify"), town.granted(residents=("Ada", "Ben"))
    [ada], [their_ada, their_ben] = (p.grants()["alder"].residents for p in (provider, other))
    assert ada.pseudonym != their_ada.pseudonym
    provider.verify("alder", ada.pseudonym)
    for denied in (
        (provider.identify, "alder"),
        (provider.features, "alder"),
        (provider.verify, "alder", their_ben.pseudonym),
        (provider.verify, "alder", their_ada.pseudonym),
        (provider.verify, "birch", ada.pseudonym),
        (provider.verify, "nowhere", ada.pseudonym),
    ):
        assert status(*denied) == "PERMISSION_DENIED"


def test_a_grant_does_not_pass_to_a_new_holder_of_its_name(town, tmp_path):
    first = town.granted(plain=True)
    first.identify("alder")
    code = first.pair(api.Terms(kinds=[api.KIND_IDENTIFY], per_day=1, watch_seconds=1, days=1))
    town.federation.operator.revoke(Role.PROVIDER, name_of(first))
    assert "No offer waits" in refusal("grant", code, "--yes", "--resident=Ada", "--home", town.home.folder)

    invite = town.federation.invite(Role.PROVIDER, name_of(first))
    assert "left as they are" in refusal("provider", "join", invite, "--provider", town.folder / name_of(first))
    hushwave("provider", "join", invite, "--provider", tmp_path)
    with Provider.from_folder(tmp_path) as second:
        assert (status(second.identify, "alder"), second.grants()) == ("PERMISSION_DENIED", {})


def test_a_home_that_has_left_grants_nothing_and_its_name_starts_afresh(town, tmp_path):
    federation, old = town.federation, town.houses[1]
    with Provider.from_folder(town.folder / "provider") as provider:
        provider.identify(old.name)
        hushwave("leave", "--yes", "--home", old.home.folder)
        federation.wait_for(lambda: status(provider.identify, old.name) == "PERMISSION_DENIED", "the goodbye")
    federation.operator.revoke(Role.HOME, old.name)
    with enrolled_home(tmp_path / "new", "Eve", takes=1) as new:
        hushwave("join", federation.invite(Role.HOME, old.name), "--home", new.folder)
        federation.spawn("newcomer", "agent", "--home", new.folder, env={"HUSHWAVE_PAGE__PORT": "0"})
        federation.wait_for(
            lambda: any(h.name == old.name and any(h.models.values()) for h in federation.operator.homes()), "a model"
        )
        assert not read_ledger(new).restored
    assert "Traceback" not in federation.child(old.name).log.read_text()


def test_the_coordinator_keeps_a_homes_last_update_with_its_receipt(town):
    credentials = town.home.credentials()
    with Redis.from_url(town.federation.redis_url) as redis:
        serial, receipt = (redis.hget(table, credentials.holder.identity) for table in (UPDATES, RECEIPTS))
    confirmed = Receipts.of(town.home, credentials).confirmed("update", int(serial), receipt)
    assert confirmed == read_ledger(town.home).update_serial > 0


def test_a_grant_expires(town):
    provider = town.granted()
    provider.identify("alder")
    approve(town.home, replace(grants(town.home)[name_of(provider)], starts=time.time() - 86401))
    assert status(provider.identify, "alder") == "PERMISSION_DENIED"


def test_the_rate_limit_outlasts_a_restart_of_the_agent(town):
    provider, federation = town.granted(per_day=2), town.federation
    provider.identify("alder")
    provider.identify("alder")
    assert status(provider.identify, "alder") == "RESOURCE_EXHAUSTED"
    federation.child("alder").process.kill()
    federation.restart(federation.child("alder"))
    federation.wait_for(lambda: status(provider.identify, "alder") == "RESOURCE_EXHAUSTED", "the agent")


def test_queries_that_come_together_are_each_rationed_and_each_logged(town):
    provider = town.granted(per_day=100)

    def outcome(_):
        try:
            return provider.identify("alder").home
        except NotAnswered as denial:
            return denial.status.name

    with ThreadPoolExecutor(32) as callers:
        assert Counter(callers.map(outcome, range(150))) == {"alder": 100, "RESOURCE_EXHAUSTED": 50}
    logged = {
        each.kind: each.messages for each in audit.totals(audit.entries(town.home)) if each.to == name_of(provider)
    }
    assert (logged["identify answer"], logged["denial"]) == (100, 50)


def test_a_provider_may_hold_only_so_many_watches(town):
    provider = town.granted()
    streams = [provider.watch("alder") for _ in range(MAX_WATCHES + 1)]
    for stream in streams[:-1] * 2:
        next(stream)
    assert status(next, streams.pop()) == "RESOURCE_EXHAUSTED"
    for stream in streams:
        stream.close()


def test_a_paused_home_answers_nothing(town):
    provider = town.granted()
    hushwave("privacy", "--pause", "--home", town.home.folder)
    try:
        assert status(provider.identify, "alder") == "UNAVAILABLE"
    finally:
        hushwave("privacy", "--resume", "--home", town.home.folder)
    provider.identify("alder")


def test_features_come_once_for_each_visit_and_differ_between_providers(town):
    provider, other = town.granted("features"), town.granted("features")

    def vector(asker):
        [sighting] = asker.features("alder").findings.sightings
        return np.array(sighting.features)

    town.bring("Ada")
    first = vector(provider)
    time.sleep(1)
    assert len(first)
    assert np.array_equal(vector(provider), first)
    theirs = vector(other)
    town.bring("Ada")
    assert 0 < np.linalg.norm(vector(provider) - first) < np.linalg.norm(theirs - first)
    town.bring(None)
    assert not provider.features("alder").findings.sightings
    assert len({answer.ByteSize() for answer in answers_to(town, provider)}) == 1


@pytest.mark.parametrize("trick", ["alter", "replay"])
def test_a_coordinator_that_alters_or_replays_an_answer_is_caught(town, trick):
    provider = town.granted(plain=True)
    town.bring("Ada")
    assert provider.identify("alder").residents
    [earlier] = answers_to(town, provider)
    town.bring(None)

    def bend(request):
        for answer in answers_in(request):
            if trick == "replay":
                answer.CopyFrom(earlier)
            else:
                statement = api.Statement.FromString(answer.statement)
                statement.plain.CopyFrom(earlier.plain)
                answer.statement = statement.SerializeToString()
        return request

    town.tap.bend_request = bend
    try:
        with pytest.raises(Untrusted, match=f"{trick}ed"):
            provider.identify("alder")
    finally:
        town.tap.bend_request = lambda request: request


def test_a_coordinator_that_swaps_an_offer_is_caught(town):
    terms = api.Terms(kinds=[api.KIND_IDENTIFY], per_day=1, watch_seconds=1, days=1)
    wanted, slipped_in = (town.provider().pair(terms) for _ in range(2))
    town.tap.bend_offer = lambda _: home_pb2.GetOfferRequest(code=slipped_in).SerializeToString()
    try:
        assert "another offer" in refusal("grant", wanted, "--yes", "--resident=Ada", "--home", town.home.folder)
    finally:
        town.tap.bend_offer = lambda raw: raw


def test_forgetting_ends_grants_and_the_next_holder_of_the_name_gets_another_pseudonym(town):
    provider, stage = town.granted(residents=["Ben"]), town.houses[0].stage
    [before] = provider.grants()["alder"].residents
    town.bring("Ben")
    hushwave("forget", "Ben", "--home", town.home.folder)
    with Provider.from_folder(town.folder / "provider") as all_seeing:
        assert not all_seeing.identify("alder").residents
    assert status(provider.identify, "alder") == "PERMISSION_DENIED"

    hushwave("enroll", "Ben", *stage.enrollment("Ben"), "--home", town.home.folder)
    approve(town.home, replace(grants(town.home)["front-door"], residents=stage.residents))
    [after] = town.granted(residents=["Ben"], provider=provider).grants()["alder"].residents
    assert after.pseudonym != before.pseudonym
    assert status(provider.verify, "alder", before.pseudonym) == "PERMISSION_DENIED"
