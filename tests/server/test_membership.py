"""Invites, certificates and their whole life."""

import base64
import json
import socket
import ssl
import stat
import threading
import time
from contextlib import contextmanager, suppress
from dataclasses import replace
from datetime import timedelta
from functools import partial
from itertools import count

import pytest
from cryptography import x509
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID
from grpc import StatusCode
from hypothesis import given
from hypothesis import strategies as st

from hushwave.v1.registrar_pb2 import CreateInvitesRequest, Invite, RevokeMemberRequest
from hushwave_client.federation import joining
from hushwave_client.storage.folder import Home
from hushwave_common import membership
from hushwave_common.certificates import ENDORSEMENT, Role, Untrusted, holder_of, uri_in
from hushwave_common.errors import HushwaveError
from hushwave_common.files import write_atomically
from hushwave_common.invite import key_of, read_invite, write_invite
from hushwave_lab.loopback.light_home import LightHome
from hushwave_provider.client import Provider
from hushwave_server.operating import Operator
from hushwave_server.registrar.authority import Authority, load_authority
from tests.command import hushwave, refusal
from tests.federation import SEALING_KEY, sleep_until, staged, status_of

INVITE = Invite(registrar="r.example:443", role="home", name="a", token=bytes(range(16)), fingerprints=[bytes(32)])


def altered(text, **fields):
    invite = read_invite(text)
    for name, value in fields.items():
        setattr(invite, name, value)
    return write_invite(invite)


@given(
    st.integers(5, 60), st.sampled_from(["", " ", "\r\n", "\n> "]), st.sampled_from(["{}", '"{}"', "Invite: <{}>\n"])
)
def test_an_invite_survives_being_mailed(width, line_break, frame):
    text = write_invite(INVITE)
    wrapped = line_break.join(text[start : start + width] for start in range(0, len(text), width))
    assert read_invite(frame.format(wrapped)) == INVITE


@given(st.data())
def test_a_cut_or_mistyped_invite_is_noticed(data):
    text = write_invite(INVITE)
    place = data.draw(st.integers(4, len(text) - 2))
    for damaged in (text[:place], text[:place] + ("A" if text[place] != "A" else "B") + text[place + 1 :]):
        with pytest.raises(HushwaveError, match="cut short or mistyped"):
            read_invite(damaged)


def test_an_invite_works_once_and_only_for_its_role_and_name(stage):
    invite = stage.federation.invite(Role.HOME, "Flat-1")
    with pytest.raises(HushwaveError, match="for the role 'home'"):
        membership.join(invite, Role.PROVIDER)
    for claim, role in (({"name": "flat-2"}, Role.HOME), ({"role": "operator"}, Role.OPERATOR)):
        with pytest.raises(HushwaveError, match="unknown"):
            membership.join(altered(invite, **claim), role)
    with pytest.raises(HushwaveError, match="out of date"):
        membership.join(altered(invite, role="coordinator", name="coordinator"), Role.COORDINATOR)

    holder = membership.join(invite, Role.HOME).holder
    assert (holder.role, holder.name) == (Role.HOME, "flat-1")
    usage = holder.certificate.extensions.get_extension_for_class(x509.ExtendedKeyUsage).value
    assert list(usage) == [ExtendedKeyUsageOID.CLIENT_AUTH]
    with pytest.raises(HushwaveError, match="has been used"):
        membership.join(invite, Role.HOME)
    with pytest.raises(HushwaveError, match="already joined"):
        stage.federation.invite(Role.HOME, "flat-1")


def test_an_expired_or_withdrawn_invite_is_refused(stage):
    (expired,) = stage.operator.invite("home", ["late"], days=1e-9)
    replaced = stage.federation.invite(Role.HOME, "twice")
    stage.operator.revoke("home", "twice")
    withdrawn = stage.federation.invite(Role.HOME, "twice")
    assert withdrawn != replaced
    stage.operator.revoke("home", "twice")
    for invite, cause in ((expired, "expired"), (replaced, "withdrawn"), (withdrawn, "withdrawn")):
        with pytest.raises(HushwaveError, match=cause):
            membership.join(invite, Role.HOME)


def test_an_invite_holds_the_advice_to_upgrade_where_the_first_release_shows_it():
    text = write_invite(Invite(role="home", name="elm"))
    as_released = Invite.FromString(base64.urlsafe_b64decode(text.removeprefix("hw1.") + "==")[:-4])
    assert "upgrade" in as_released.role
    assert read_invite(text) == Invite(role="home", name="elm")


def test_the_coordinators_invite_and_certificate_make_no_homes(stage):
    invite = (stage.federation.secret / "coordinator.invite").read_text()
    with pytest.raises(HushwaveError, match="unknown"):
        membership.join(altered(invite, role="home"), Role.HOME)
    for credentials in (membership.join(invite, Role.COORDINATOR), stage.federation.join(Role.HOME, "ambitious")):
        with pytest.raises(HushwaveError, match=r"unknown|needs the role operator"):
            Operator(credentials).invite("home", ["puppet"], 1)


@contextmanager
def listener(folder, key, certificate):
    """A TLS server that keeps what it is sent."""
    (folder / "identity.pem").write_bytes(key + certificate)
    context, heard = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), bytearray()
    context.load_cert_chain(folder / "identity.pem")
    context.set_alpn_protocols(["h2"])

    def listen():
        with suppress(OSError):
            while connection := server.accept()[0]:
                with suppress(OSError), context.wrap_socket(connection, server_side=True) as secured:
                    heard.extend(secured.recv(4096))

    with socket.create_server(("127.0.0.1", 0)) as server:
        threading.Thread(target=listen, daemon=True).start()
        yield f"127.0.0.1:{server.getsockname()[1]}", heard


@pytest.mark.parametrize("who", ["another registrar", "a coordinator", "a TLS key stolen long ago", "this registrar"])
def test_only_the_invites_registrar_is_sent_anything(stage, tmp_path, who):
    own, now, key = load_authority(stage.federation.secret), time.time(), ec.generate_private_key(ec.SECP256R1())
    certificate = {
        "another registrar": Authority.new(own.coordinator, own.registrar, now).certify_registrar(
            key.public_key(), now
        ),
        "a coordinator": own.certify(Role.COORDINATOR, "coordinator", key.public_key(), now, timedelta(1)),
        "a TLS key stolen long ago": own.certify_registrar(key.public_key(), now - 8 * 86400),
        "this registrar": own.certify_registrar(key.public_key(), now),
    }[who]
    with listener(tmp_path, membership.private_pem(key), certificate) as (address, heard):
        with pytest.raises(HushwaveError) as failure:
            membership.join(altered(stage.federation.invite(Role.HOME, "wary"), registrar=address), Role.HOME)
        assert bool(heard) == (who == "this registrar") != isinstance(failure.value, Untrusted)


def test_the_registrars_tls_key_is_not_the_cas(stage):
    with membership.registrar_of(stage.operator.credentials) as registrar:
        assert registrar.server_key not in read_invite(stage.federation.invite(Role.HOME, "curious")).fingerprints


def test_each_renewal_replaces_the_key_and_only_the_identity_key_renews(stage):
    joined = stage.federation.join(Role.PROVIDER, "rotating")
    renewed = membership.renew(joined)
    from_a_backup = membership.renew(joined)
    assert len({each.key for each in (joined, renewed, from_a_backup)} | {joined.identity_key}) == 4
    assert len({key_of(each.der) for each in (joined, renewed, from_a_backup)}) == 1
    with pytest.raises(HushwaveError, match="identity key"):
        membership.renew(replace(renewed, identity_key=b""))


def test_the_registrar_cannot_lend_an_identity_to_another_key(stage):
    home, other = (stage.federation.join(Role.HOME, name).holder for name in ("pinned", "impostor"))
    endorsement = uri_in(home.certificate.extensions, ENDORSEMENT)

    def identity(key):
        pem = load_authority(stage.federation.secret).certify(
            Role.HOME, "pinned", key, time.time(), timedelta(1), endorsement
        )
        return holder_of(x509.load_pem_x509_certificate(pem)).identity

    assert identity(home.key) == home.identity
    with pytest.raises(Untrusted, match="not signed by the identity key"):
        identity(other.key)


def test_a_proof_holds_for_one_request_once_at_one_registrar(stage):
    credentials, asked = stage.operator.credentials, CreateInvitesRequest(role="home", names=["asked"], days=1)
    with membership.registrar_of(credentials) as registrar:
        signed, changed = (registrar.signed(asked, credentials) for _ in range(2))
        changed.proof.request = CreateInvitesRequest(role="operator", names=["other"], days=1).SerializeToString()
        elsewhere = replace(registrar, server_key=bytes(32)).signed(asked, credentials)
        refused = [status_of(lambda: registrar.stub.RevokeMember(RevokeMemberRequest(proof=signed.proof)))]
        signed.names.append("smuggled")
        assert [read_invite(each).name for each in registrar.stub.CreateInvites(signed).invites] == ["asked"]
        refused += [status_of(partial(registrar.stub.CreateInvites, each)) for each in (signed, changed, elsewhere)]
    assert refused == [StatusCode.UNAUTHENTICATED] * 4


@pytest.mark.parametrize("role", [Role.HOME, Role.PROVIDER, Role.OPERATOR])
def test_an_invite_outlasts_a_lost_reply_for_the_one_who_asked(stage, tmp_path, monkeypatch, role):
    invite, real = stage.federation.invite(role, "unlucky"), membership.join

    def join(folder):
        if role != Role.HOME:
            return membership.join_into(folder, invite, role)
        with Home(folder) as home:
            return joining.join(home, invite)

    def lose_the_reply(*given):
        real(*given)
        raise membership.Unreachable("lost")

    with monkeypatch.context() as patch:
        patch.setattr(membership, "join", lose_the_reply)
        with pytest.raises(membership.Unreachable):
            join(tmp_path / "own")
    with pytest.raises(HushwaveError, match="has been used"):
        join(tmp_path / "another")
    assert membership.renew(join(tmp_path / "own")).holder.name == "unlucky"


@pytest.mark.parametrize("writes", range(6))
def test_a_crash_while_saving_never_parts_a_key_from_its_certificate(stage, tmp_path, monkeypatch, writes):
    old, new, done = stage.operator.credentials, membership.renew(stage.operator.credentials), count()
    membership.save_credentials(tmp_path, old)

    def write_or_crash(path, content):
        if next(done) == writes:
            raise KeyboardInterrupt
        write_atomically(path, content)

    monkeypatch.setattr(membership, "write_atomically", write_or_crash)
    with pytest.raises(KeyboardInterrupt):
        membership.save_credentials(tmp_path, new)
    assert membership.load_credentials(tmp_path) == (new if writes else old)


def test_a_certificate_in_anothers_name_is_not_renewed(stage):
    victim, key = stage.federation.join(Role.HOME, "victim"), ec.generate_private_key(ec.SECP256R1())
    forged = Authority.new("a:1", "a:1", time.time()).certify(
        Role.HOME, "victim", key.public_key(), time.time(), timedelta(1)
    )
    for certificate in (forged, victim.certificate):
        with pytest.raises(HushwaveError, match=r"unknown|not signed"):
            membership.renew(
                replace(victim, key=membership.private_pem(key), certificate=certificate, identity_key=b"")
            )
    assert membership.renew(victim).holder.name == "victim"


def test_saved_credentials_are_private_and_damage_is_named(stage, tmp_path):
    folder, credentials = tmp_path / "keys", stage.operator.credentials
    with pytest.raises(HushwaveError, match="holds no membership"):
        membership.load_credentials(folder)
    membership.save_credentials(folder, credentials)
    assert membership.load_credentials(folder) == credentials
    assert not any(stat.S_IMODE(path.stat().st_mode) & 0o077 for path in [folder, *folder.iterdir()])
    for path in list(folder.iterdir()):
        path.write_bytes(path.read_bytes()[:40])
        with pytest.raises(HushwaveError, match="damaged"):
            membership.load_credentials(folder)
        membership.save_credentials(folder, credentials)
    (folder / "membership.json").write_text(json.dumps({"format": 2}))
    with pytest.raises(HushwaveError, match="newer Hushwave"):
        membership.load_credentials(folder)


def test_expiry_ends_a_stream_and_renewal_is_the_way_back(stage):
    joined, now = stage.federation.join(Role.HOME, "sleeper"), time.time()
    brief = load_authority(stage.federation.secret).certify(
        Role.HOME,
        "sleeper",
        joined.private_key.public_key(),
        now,
        timedelta(seconds=8),
        uri_in(joined.holder.certificate.extensions, ENDORSEMENT),
    )
    home = LightHome(replace(joined, certificate=brief), [], {})
    assert not membership.renewal_due(joined, now)
    assert membership.renewal_due(joined, now + 11 * 86400)
    stage.connect([home])
    sleep_until(now + 8)
    stage.wait_for(lambda: len(home.endings) > 3, "the stream to end, and later ones to be refused")
    assert home.endings[0] == StatusCode.UNAUTHENTICATED
    assert "sleeper" not in stage.online()

    home.credentials = membership.renew(home.credentials)
    stage.wait_for(lambda: "sleeper" in stage.online(), "the home to come back")


def test_the_ca_is_changed_without_a_restart(tmp_path):
    with staged(tmp_path, refresh=0.3) as stage:
        federation, provider = stage.federation, stage.provider()
        home, left_behind = stage.homes(2, granting=[provider])
        credentials, first = provider.credentials, provider.credentials.authorities
        assert "ca add" in refusal("registrar", "ca", "retire", "--secret", federation.secret)

        for step in ("add", "switch", "retire"):
            renewals = len(stage.events("certificate renewed"))
            hushwave("registrar", "ca", step, "--secret", federation.secret, input="y\n")
            stage.wait_for(lambda n=renewals: len(stage.events("certificate renewed")) > n, "the coordinator to follow")
            stage.operator.credentials = membership.renew(stage.operator.credentials)
            credentials, home.credentials = membership.renew(credentials), membership.renew(home.credentials)
            current = {member.name for member in stage.operator.members() if member.current}
            assert current == {"operator", home.name, credentials.holder.name}
            stage.wait_for(lambda: home.name in stage.online(), "the home")
            if step != "retire":
                assert left_behind.name in stage.online()

        assert first not in credentials.authorities
        stage.wait_for(lambda: left_behind.endings and home.endings, "the old CA's streams to end")
        stage.wait_for(lambda: stage.online() == {home.name}, "the renewed home alone to return")
        with Provider(credentials, SEALING_KEY) as renewed:
            assert renewed.identify(home.name).residents[0].pseudonym == home.name


def test_a_registrar_keeps_inviting_to_itself_by_default(tmp_path):
    with staged(tmp_path) as stage:
        with pytest.raises(HushwaveError, match="may not invite"):
            stage.operator.invite("home", ["puppet"], 1)
        invite = hushwave("registrar", "invite", "home", "real", "--secret", stage.federation.secret)
        assert membership.join(invite, Role.HOME).holder.name == "real"


def test_a_killed_registrar_forgets_nothing_and_replicas_serve_without_it(tmp_path):
    with staged(tmp_path, refresh=0.3) as stage:
        federation, provider = stage.federation, stage.provider()
        (home,), revoked = stage.homes(1, granting=[provider]), federation.join(Role.HOME, "revoked")
        used, unused = federation.invites(Role.HOME, ["used", "unused"])
        membership.join(used, Role.HOME)
        stage.operator.revoke("home", "revoked")
        federation.registrar.process.kill()
        stage.wait_for(lambda: stage.events("could not refresh from the registrar"), "the replica to miss it")
        assert provider.identify(home.name).residents

        federation.restart(federation.registrar)
        assert stage.wait_for(lambda: membership.renew(home.credentials), "the registrar").holder.name == home.name
        assert membership.join(unused, Role.HOME).holder.name == "unused"
        with pytest.raises(HushwaveError, match="has been used"):
            membership.join(used, Role.HOME)
        with pytest.raises(HushwaveError, match="revoked"):
            membership.renew(revoked)
