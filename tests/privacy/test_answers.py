import base64
import json
import re
import time

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding
from hypothesis import given
from hypothesis import strategies as st

from hushwave.v1 import identity_pb2 as api
from hushwave_common.answers import SESSION_SECONDS, SUITE, make_answer, open_answer, session_at, sign_statement
from hushwave_common.certificates import Role, Untrusted
from hushwave_common.errors import HushwaveError
from hushwave_common.pairing import code_of, open_offer, prove_code, secret_check, sign_offer, tidy_code, whole_code
from tests.needs import ROOT
from tests.privacy.cohort import credentials

KEY = X25519PrivateKey.generate()
PUBLIC = KEY.public_key().public_bytes_raw()
FINDINGS = api.Findings(sightings=[api.Sighting(room="hall", resident=api.Resident(name="Ada"))])
QUERY = {"home": "home-1", "provider": "lock", "kind": api.KIND_IDENTIFY, "nonce": b"n" * 16, "sequence": 1}


def answer(signer=None, age=0, findings=FINDINGS, **changes):
    header = api.Statement(**QUERY | changes, time_ms=int(1000 * (time.time() - age)))
    return make_answer(header, findings, signer or credentials("home-1"), PUBLIC, 100)


def opened(given_answer, key=KEY):
    return open_answer(given_answer, api.Statement(**QUERY), credentials("home-1").authorities, key, time.time())[0]


def test_an_honest_answer_opens_with_the_providers_key_alone():
    assert opened(answer()) == FINDINGS
    with pytest.raises(Untrusted, match="another key"):
        opened(answer(), X25519PrivateKey.generate())


@given(st.sampled_from(["statement", "signature", "certificate"]), st.integers(0, 10_000), st.integers(0, 7))
def test_no_bit_of_an_answer_can_be_altered(field, place, bit):
    altered = answer()
    content = bytearray(getattr(altered, field))
    content[place % len(content)] ^= 1 << bit
    setattr(altered, field, bytes(content))
    with pytest.raises(Untrusted):
        opened(altered)


@pytest.mark.parametrize(
    "other",
    [{"nonce": b"old"}, {"provider": "other"}, {"kind": api.KIND_VERIFY}, {"sequence": 2}],
    ids=str,
)
def test_an_answer_to_another_query_is_refused(other):
    with pytest.raises(Untrusted, match="replayed"):
        opened(answer(**other))


@pytest.mark.parametrize(
    "signer", [("home-2",), ("home-1", Role.COORDINATOR), ("home-1", Role.HOME, "another")], ids=str
)
def test_only_the_home_can_answer_for_itself(signer):
    with pytest.raises(Untrusted):
        opened(answer(credentials(*signer)))


@pytest.mark.parametrize("age", [90, -90, 10**9])
def test_the_nonce_shows_freshness_whatever_the_homes_clock(age):
    assert opened(answer(age=age)) == FINDINGS


def test_fields_of_a_later_release_are_signed_and_passed_over():
    later = answer()
    later.statement += b"\xf8\x07\x01"
    with pytest.raises(Untrusted, match="altered"):
        opened(later)
    later.signature = credentials("home-1").sign("answer", later.statement)
    assert opened(later) == FINDINGS


def test_an_unsigned_plain_copy_is_ignored():
    forged = answer(findings=api.Findings())
    forged.plain.CopyFrom(FINDINGS)
    assert not opened(forged).sightings


def offer(signer=("lock", Role.PROVIDER), lasts=600, **changes):
    terms = api.Terms(kinds=[api.KIND_IDENTIFY], per_day=1, watch_seconds=1, days=1)
    fields = {"terms": terms, "sealing_key": PUBLIC, "expires_ms": int(1000 * (time.time() + lasts))}
    return sign_offer(api.Offer(**fields | changes), credentials(*signer))


def test_an_offer_gives_the_certified_name():
    assert open_offer(offer(), credentials("home-1").authorities, time.time())[0] == "lock"


@pytest.mark.parametrize(
    "fault",
    [
        {"lasts": -1},
        {"lasts": 15 * 86400},
        {"signer": ("lock", Role.HOME)},
        {"signer": ("lock", Role.PROVIDER, "another")},
        {"sealing_key": bytes(32)},
        {"purpose": "\x1b[2J"},
        {"terms": api.Terms()},
    ],
    ids=str,
)
def test_a_faulty_offer_is_refused(fault):
    with pytest.raises(HushwaveError):
        open_offer(offer(**fault), credentials("home-1").authorities, time.time())


def test_a_code_is_forgiven_as_people_type_it():
    assert tidy_code(" abcd efgh-0k1m_np8r\n") == "ABCD-EFGH-OKIM-NPBR"
    with pytest.raises(HushwaveError, match="not a pairing code"):
        tidy_code("ABCD-EFGH")


def test_the_documented_vectors():
    vectors = json.loads(re.search(r"```json\n(.*?)```", (ROOT / "docs/protocol.md").read_text(), re.DOTALL)[1])
    raw = base64.b64decode
    documented = api.Answer(**{field: raw(value) for field, value in vectors["answer"].items()})
    expected = api.Statement(**QUERY | {"provider": "door-lock", "nonce": raw(vectors["nonce"])})
    authority = x509.load_der_x509_certificate(raw(vectors["ca"])).public_bytes(Encoding.PEM)
    key = X25519PrivateKey.from_private_bytes(raw(vectors["sealing_private_key"]))
    findings, _, identity = open_answer(documented, expected, authority, key, vectors["time_ms"] / 1000)
    assert findings.SerializeToString() == raw(vectors["findings"])
    assert findings.sightings[0].resident.pseudonym == "5f3a9c01d2e47b68"
    sealed = api.Statement.FromString(documented.statement).sealed
    assert SUITE.decrypt(sealed, key, raw(vectors["hpke_info"]))[4:].startswith(raw(vectors["findings"]))
    pairing = vectors["pairing"]
    assert (
        code_of(api.SignedOffer(offer=raw(pairing["offer"]), certificate=raw(pairing["certificate"])))
        == pairing["code"]
    )
    code = whole_code(pairing["code"], key)
    assert (code, secret_check(code)) == (pairing["whole_code"], raw(pairing["secret_check"]))
    assert (identity, prove_code(code, "home-1", identity).mac) == (raw(vectors["identity"]), raw(pairing["mac"]))


def in_session(home="home-1", now=0):
    header = api.Statement(**QUERY | {"home": home})
    return make_answer(header, FINDINGS, credentials(home), session_at(now, home, PUBLIC), 100)


def test_a_session_key_opens_for_the_provider_alone_and_lasts_an_hour():
    first, second, later = (api.Statement.FromString(in_session(now=now).statement) for now in (0, 1, SESSION_SECONDS))
    assert first.in_session.sealed_key == second.in_session.sealed_key != later.in_session.sealed_key
    assert first.in_session.ciphertext != second.in_session.ciphertext
    assert opened(in_session()) == FINDINGS
    with pytest.raises(Untrusted, match="another key"):
        opened(in_session(), X25519PrivateKey.generate())


@pytest.mark.parametrize("change", [{"home": "home-2"}, {"nonce": b"another"}])
def test_findings_of_a_session_cannot_be_moved_to_another_home_or_query(change):
    statement, signer = api.Statement.FromString(in_session().statement), credentials(change.get("home", "home-1"))
    statement.MergeFrom(api.Statement(**change))
    with pytest.raises(Untrusted, match="another key"):
        open_answer(sign_statement(statement, signer), statement, signer.authorities, KEY, time.time())


def test_a_statement_without_findings_is_not_taken_for_an_empty_home():
    signer, waiting = credentials("home-1"), api.Statement(**QUERY, waiting=True)
    for statement in (waiting, api.Statement(**QUERY)):
        with pytest.raises(Untrusted, match="no findings"):
            opened(sign_statement(statement, signer))
    assert open_answer(sign_statement(waiting, signer), waiting, signer.authorities, KEY, time.time()).statement.waiting
