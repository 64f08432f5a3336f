"""A provider built from the first release's identity.proto and docs, with the folder that it made then."""

import os
import time
from pathlib import Path

import pytest
from cryptography.hazmat.primitives import hpke
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_tools import protoc

from hushwave_client.storage.folder import Home
from hushwave_client.storage.rooms import DEFAULT_ROOM
from hushwave_common.certificates import Role, certified
from hushwave_provider.folder import open_folder
from tests.federation import channel
from tests.stores.test_kept import facts, federation, kept, renewed  # noqa: F401

SUITE = hpke.Suite(hpke.KEM.X25519, hpke.KDF.HKDF_SHA256, hpke.AEAD.AES_128_GCM)


@pytest.fixture(scope="module")
def released(tmp_path_factory):
    """`released("Answer")` is that message's class, as the release had it."""
    compiled, source = tmp_path_factory.mktemp("api") / "set", Path(__file__).with_name("released-api")
    assert protoc.main(["protoc", f"-I{source}", f"-o{compiled}", "identity.proto"]) == 0
    pool = descriptor_pool.DescriptorPool()
    pool.Add(descriptor_pb2.FileDescriptorSet.FromString(compiled.read_bytes()).file[0])
    return lambda name: message_factory.GetMessageClass(pool.FindMessageTypeByName(f"hushwave.v1.{name}"))


@pytest.mark.slow
def test_it_keeps_its_grant_and_its_queries(released, kept, facts, federation):  # noqa: F811
    with Home(kept / "home") as home:
        home.keep_credentials(renewed(home.credentials(), federation))
        home.change_setting("rooms", DEFAULT_ROOM, "source", to=f"replay:{kept}/visits/ada.csv?loop=yes")
    federation.spawn("alder", "agent", "--home", kept / "home")
    credentials, sealing_key = open_folder(kept / "provider")
    credentials = renewed(credentials, federation)

    def ask(method, kind, **fields):
        request = released(f"{method}Request")(home="alder", nonce=os.urandom(16), **fields)
        raw = line.unary_unary(f"/hushwave.v1.IdentityService/{method}")(request.SerializeToString())
        response = released(f"{method}Response").FromString(raw)
        answer = (response.homes[0] if method == "ListGrants" else response).answer
        if not answer.statement:
            return None
        signer = certified(answer.certificate, Role.HOME, credentials.authorities, time.time())
        assert (signer.name, signer.signed(answer.signature, "answer", answer.statement)) == ("alder", True)
        said = released("Statement").FromString(answer.statement)
        assert (said.home, said.provider, said.kind, said.nonce, said.sequence) == (
            "alder",
            "lock",
            kind,
            request.nonce,
            1,
        )
        assert abs(said.time_ms / 1000 - time.time()) < 60
        padded = SUITE.decrypt(said.sealed, sealing_key, b"hushwave.v1 findings\0alder\0" + request.nonce)
        return released("Findings").FromString(padded[4 : 4 + int.from_bytes(padded[:4])])

    with channel(credentials) as line:
        grant = federation.wait_for(lambda: ask("ListGrants", 5), "the home").grant
        assert grant.code == facts["grants"][0]["code"][:19]
        assert [(each.name, each.pseudonym) for each in grant.residents] == [("Ada", facts["pseudonym"])]
        (seen,) = federation.wait_for(lambda: time.sleep(1) or ask("Identify", 1).sightings, "Ada")
        assert seen.resident == grant.residents[0]
        federation.wait_for(lambda: time.sleep(1) or ask("Verify", 2, pseudonym=facts["pseudonym"]).verified, "a yes")
