"""An operator who certifies keys of their own under a home's name."""

import shutil

import pytest
from redis import Redis

from hushwave.v1 import home_pb2 as wire
from hushwave.v1 import identity_pb2 as api
from hushwave_common import membership
from hushwave_common.answers import make_answer
from hushwave_common.certificates import Role, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import prove_code, public_half
from hushwave_lab.loopback.light_home import LightHome
from hushwave_provider import folder as provider_folder
from hushwave_provider.client import Provider
from tests.command import hushwave, refusal
from tests.federation import NUMBERS

TERMS = api.Terms(kinds=[api.KIND_IDENTIFY], days=1, per_day=1, watch_seconds=1)


class Paired(LightHome):
    """Lists its grant with its code, and passes `borrowed` off as its proof if it has one."""

    borrowed = None

    def answer(self, query, sequence=1):
        reply = super().answer(query, sequence)
        proof = self.borrowed or reply.answer.pairing
        if query.kind == api.KIND_LIST_GRANTS:
            findings = api.Findings(grant=api.Grant(code=public_half(self.codes[query.provider])))
            header = api.Statement.FromString(reply.answer.statement)
            reply = wire.QueryReply(id=query.id, answer=make_answer(header, findings, self.credentials, None, 0))
        reply.answer.pairing.CopyFrom(proof)
        return reply


@pytest.fixture
def lock(stage, tmp_path):
    provider_folder.join(tmp_path, stage.federation.invite(Role.PROVIDER, f"lock-{next(NUMBERS)}"))
    with Provider.from_folder(tmp_path) as provider:
        yield provider


def take(stage, provider, code, instead_of=None):
    """A new home that knows `code`. The operator may give it the name of another, which is revoked for that."""
    if instead_of:
        stage.disconnect([instead_of])
        stage.operator.revoke("home", instead_of.name)
    name, asker = instead_of.name if instead_of else f"paired-{next(NUMBERS)}", provider.credentials.holder.name
    home = Paired(stage.federation.join(Role.HOME, name), [], {asker: None})
    home.codes[asker] = code
    stage.connect([home])
    return home


def test_no_other_key_answers_for_a_home_until_the_provider_accepts_it(stage, lock, tmp_path):
    home = take(stage, lock, code := lock.pair(TERMS))
    assert lock.grants(home.name)[home.name].code == code
    home.credentials = membership.renew(home.credentials)
    assert lock.identify(home.name).residents

    take(stage, lock, new_code := lock.pair(TERMS), instead_of=home)
    with Provider.from_folder(tmp_path) as restarted:
        for call in (lock.identify, restarted.identify, lock.grants, lambda name: next(lock.watch(name))):
            with pytest.raises(Untrusted, match="Another key"):
                call(home.name)
    with Provider(*provider_folder.open_folder(tmp_path)) as control_without_pins:
        assert control_without_pins.identify(home.name).residents

    for wrong in (code, public_half(new_code)):
        assert "Nothing was changed" in refusal("provider", "accept", home.name, wrong, "--provider", tmp_path)
    hushwave("provider", "accept", home.name, new_code.lower(), "--provider", tmp_path)
    assert lock.grants(home.name)[home.name].code == new_code


def test_all_that_the_coordinator_sees_of_a_code_does_not_make_a_home(stage, lock, tmp_path):
    home = take(stage, lock, code := lock.pair(TERMS))
    seen = prove_code(code, home.name, home.credentials.holder.identity)
    impostor = take(stage, lock, public_half(code), instead_of=home)  # before the provider has ever asked
    for impostor.borrowed in (None, seen):
        with pytest.raises(Untrusted, match="not proved a code"):
            lock.identify(home.name)
    assert stage.wait_for(lock.grants, "the grant") == {home.name: None}

    impostor.borrowed, impostor.codes = None, dict.fromkeys(impostor.codes, code)  # control: with the secret half
    assert lock.identify(home.name).residents


def test_a_code_counts_for_one_home_alone(stage, lock):
    code = lock.pair(TERMS)
    first, second = take(stage, lock, code), take(stage, lock, code)
    assert lock.identify(first.name).residents
    with pytest.raises(Untrusted, match="took that code first"):
        lock.identify(second.name)


def test_a_code_can_wait_for_days_but_not_outlast_the_certificate(stage, lock, tmp_path):
    code = hushwave("provider", "pair", "--valid-days", 14, "--provider", tmp_path).strip()
    with Redis.from_url(stage.federation.redis_url) as redis:
        assert redis.ttl(f"hushwave:offer:{public_half(code)}") > 13 * 86400
    with pytest.raises(HushwaveError, match="renew"):
        lock.pair(TERMS, valid_seconds=400 * 86400)


def test_a_folder_from_before_pins_keeps_the_homes_that_it_had_and_no_others(stage, lock, tmp_path):
    shutil.rmtree(tmp_path / "pins")
    online, offline = (take(stage, lock, "AAAA-AAAA-AAAA-AAAA") for _ in range(2))
    stage.disconnect([offline])
    assert lock.identify(online.name).residents
    stage.connect([offline])
    assert lock.identify(offline.name).residents

    for impostor, cause in ((None, "not proved"), (online, "Another key")):
        name = take(stage, lock, "AAAA-AAAA-AAAA-AAAA", instead_of=impostor).name
        with pytest.raises(Untrusted, match=cause):
            lock.identify(name)


def test_pins_of_a_later_format_are_refused(lock, tmp_path):
    (tmp_path / "pins" / "format").write_text("3")
    with pytest.raises(HushwaveError, match="newer Hushwave"):
        lock.pair(TERMS)
