"""The registrar as a server."""

import hmac
import logging
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from itertools import compress

import grpc
from cryptography import x509
from cryptography.exceptions import UnsupportedAlgorithm
from cryptography.hazmat.primitives.asymmetric import ec
from grpc import StatusCode

from hushwave.v1 import registrar_pb2 as wire
from hushwave.v1.registrar_pb2_grpc import RegistrarServiceServicer, add_RegistrarServiceServicer_to_server
from hushwave_common.certificates import ENDORSEMENT, Holder, Role, Untrusted, certified, endorser, fingerprint, uri_in
from hushwave_common.errors import HushwaveError
from hushwave_common.invite import tidy_name
from hushwave_common.membership import Request, private_pem
from hushwave_common.wire import digest
from hushwave_server.calls import Call, Denied, answering
from hushwave_server.limits import MAX_INVITES, MAX_TAGS, Rate
from hushwave_server.logs import log
from hushwave_server.registrar.authority import Authority
from hushwave_server.registrar.ledger import MemberLedger
from hushwave_server.registrar.proofs import Proofs
from hushwave_server.serving import OPTIONS, listen, status_page, stop_signal
from hushwave_server.tasks import wait_for

INVITED_ROLES = (Role.HOME, Role.PROVIDER, Role.OPERATOR)
TLS_RENEWAL_SECONDS = 3600


@dataclass(frozen=True)
class Applicant:
    """What a signing request asks to have certified."""

    role: str
    name: str
    key: ec.EllipticCurvePublicKey
    endorsement: str
    identity: bytes


def make_invites(
    authority: Authority,
    ledger: MemberLedger,
    role: str,
    typed: Sequence[str],
    days: float,
    *,
    tags: Sequence[str] = (),
    skip_joined: bool = False,
) -> list[str]:
    """With `skip_joined`, the invite of a name that has joined is empty."""
    names, now = _names(role, typed), time.time()
    if len(tags) > MAX_TAGS:
        raise HushwaveError(f"Give at most {MAX_TAGS} tags at once.")
    if not 0 < days <= 365:
        raise HushwaveError(f"An invite cannot last {days:g} days. Give more than 0 and at most 365.")
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise HushwaveError(f"The name {repeated[0]} is given twice, so no invite was made. Give each name once.")
    tidy = [tidy_name(tag, "a tag") for tag in tags]
    tokens = ledger.invite(
        Role(role), names, authority.invite_key, now, now + days * 86400, tags=tidy, skip_joined=skip_joined
    )
    return [
        authority.invite(Role(role), name, token) if token else "" for name, token in zip(names, tokens, strict=True)
    ]


def _names(role: str, typed: Sequence[str]) -> list[str]:
    if role not in INVITED_ROLES or len(typed) > MAX_INVITES:
        raise HushwaveError(f"Name up to {MAX_INVITES} homes, providers or operators at once.")
    return [tidy_name(name) for name in typed]


class Registrar(RegistrarServiceServicer):
    def __init__(self, authority: Authority, ledger: MemberLedger, life: timedelta, operators_invite: bool) -> None:
        self._ledger, self._life, self._operators_invite = ledger, life, operators_invite
        self._rate = Rate(per_second=10, burst=200)
        self._tls_key = ec.generate_private_key(ec.SECP256R1())
        self._proofs = Proofs(fingerprint(self._tls_key.public_key()))
        self._take(authority, time.time())

    def adopt(self, authority: Authority, now: float) -> None:
        if authority != self.authority:
            log("secret reloaded", cas=len(authority.cas), signer=authority.signer)
        if authority != self.authority or abs(now - self._taken) > TLS_RENEWAL_SECONDS:
            self._take(authority, now)

    def _take(self, authority: Authority, now: float) -> None:
        self.authority, self._taken = authority, now
        self.tls = private_pem(self._tls_key), authority.certify_registrar(self._tls_key.public_key(), now)

    async def Join(self, request: wire.JoinRequest, context: Call) -> wire.JoinResponse:
        async with answering("Join", context):
            applicant = _applicant(request.signing_request, request.role, request.name)
            if (request.role, request.name) != (Role.COORDINATOR, "coordinator"):
                self._ledger.join(request.token, request.role, request.name, applicant.identity, time.time())
            elif not hmac.compare_digest(request.token.hex(), self.authority.coordinator_token):
                raise Denied(StatusCode.UNAUTHENTICATED, "The invite is out of date. Use the new coordinator.invite.")
            log("joined", role=request.role, name=request.name)
            return wire.JoinResponse(membership=self._membership(applicant))

    async def Renew(self, request: wire.RenewRequest, context: Call) -> wire.RenewResponse:
        async with answering("Renew", context):
            holder, request = self._member(request)
            applicant = _applicant(request.signing_request, holder.role, holder.name)
            if applicant.identity != holder.identity:
                raise HushwaveError("The new key is not endorsed by this member's identity key. Sign it with that.")
            return wire.RenewResponse(membership=self._membership(applicant))

    async def Leave(self, request: wire.LeaveRequest, context: Call) -> wire.LeaveResponse:
        async with answering("Leave", context):
            holder, _ = self._member(request)
            self._ledger.leave(holder.identity)
            log("left", role=holder.role, name=holder.name)
            return wire.LeaveResponse()

    async def CreateInvites(self, request: wire.CreateInvitesRequest, context: Call) -> wire.CreateInvitesResponse:
        async with answering("CreateInvites", context):
            operator, request = self._operator(request)
            if not self._operators_invite:
                raise Denied(
                    StatusCode.PERMISSION_DENIED,
                    "Operators may not invite. Ask whoever runs the registrar to use `hushwave registrar invite`, "
                    "or to start it with --operators-invite.",
                )
            terms = request.role, request.names, request.days
            invites = make_invites(
                self.authority, self._ledger, *terms, tags=request.tags, skip_joined=request.skip_joined
            )
            for name in compress(request.names, invites):
                log("invited", role=request.role, name=tidy_name(name), by=operator)
            return wire.CreateInvitesResponse(invites=invites)

    async def ListMembers(
        self, request: wire.ListMembersRequest, context: Call
    ) -> AsyncIterator[wire.ListMembersResponse]:
        async with answering("ListMembers", context):
            self._operator(request)
            members = self._ledger.members(digest(self.authority.bundle))
        for start in range(0, len(members), 1000):
            yield wire.ListMembersResponse(members=members[start : start + 1000])

    async def TagMembers(self, request: wire.TagMembersRequest, context: Call) -> wire.TagMembersResponse:
        async with answering("TagMembers", context):
            _, request = self._operator(request)
            names, tag = _names(request.role, request.names), tidy_name(request.tag, "a tag")
            self._ledger.tag(request.role, names, tag, remove=request.remove)
            return wire.TagMembersResponse()

    async def RevokeMember(self, request: wire.RevokeMemberRequest, context: Call) -> wire.RevokeMemberResponse:
        async with answering("RevokeMember", context):
            operator, request = self._operator(request)
            names = _names(request.role, request.names)
            revocations = self._ledger.revoke(request.role, names, time.time(), request.unlisted)
            for name in names:
                log("revoked", role=request.role, name=name, by=operator)
            return wire.RevokeMemberResponse(revocations=revocations)

    async def GetTrust(self, request: wire.GetTrustRequest, context: Call) -> wire.GetTrustResponse:
        async with answering("GetTrust", context):
            holder, _ = self._proofs.open(request, time.time())
            self._require_role(holder, request.proof, Role.COORDINATOR)
            self._proofs.use_up(request.proof, time.time())
            revocations = self._ledger.revocations(since=time.time() - 366 * 86400)  # no certificate lasts longer
            return wire.GetTrustResponse(authorities=self.authority.bundle, revocations=revocations)

    def _membership(self, applicant: Applicant) -> wire.Membership:
        authority, now, role = self.authority, time.time(), Role(applicant.role)
        self._ledger.note_certificate(applicant.identity, now + self._life.total_seconds(), digest(authority.bundle))
        return wire.Membership(
            certificate=authority.certify(role, applicant.name, applicant.key, now, self._life, applicant.endorsement),
            authorities=authority.bundle,
            coordinator=authority.coordinator,
            registrar=authority.registrar,
        )

    def _member(self, call: Request) -> tuple[Holder, Request]:
        """The ledger vouches for the identity key, so the certificate may be expired or from a CA that is gone."""
        holder, request = self._proofs.open(call, time.time())
        if not self._ledger.holds(holder.role, holder.name, holder.identity):
            raise Denied(StatusCode.UNAUTHENTICATED, "This membership is revoked or unknown. Ask for a new invite.")
        if not self._rate.allows((holder.role, holder.name), time.monotonic()):
            raise Denied(StatusCode.RESOURCE_EXHAUSTED, "Too many calls to the registrar. Wait a moment.")
        self._proofs.use_up(call.proof, time.time())
        return holder, request

    def _operator(self, call: Request) -> tuple[str, Request]:
        holder, request = self._member(call)
        self._require_role(holder, call.proof, Role.OPERATOR)
        return holder.name, request

    def _require_role(self, holder: Holder, proof: wire.Proof, role: Role) -> None:
        if holder.role != role:
            raise Denied(StatusCode.PERMISSION_DENIED, f"This needs the role {role}. Use such a membership.")
        try:
            certified(proof.certificate, role, self.authority.bundle, time.time())
        except Untrusted as error:
            raise Denied(StatusCode.UNAUTHENTICATED, f"{error} Renew it.") from None


def _applicant(der: bytes, role: str, name: str) -> Applicant:
    with suppress(
        ValueError, UnsupportedAlgorithm, x509.InvalidVersion, x509.DuplicateExtension, x509.UnsupportedGeneralNameType
    ):
        request = x509.load_der_x509_csr(der)
        key = request.public_key()
        if request.is_signature_valid and isinstance(key, ec.EllipticCurvePublicKey) and key.curve.name == "secp256r1":
            endorsement = uri_in(request.extensions, ENDORSEMENT)
            return Applicant(role, name, key, endorsement, fingerprint(endorser(endorsement, role, name, key)))
    raise HushwaveError("The signing request is malformed. Send PKCS #10 in DER, for a P-256 key.")


async def serve(registrar: Registrar, secret: Callable[[], Authority], address: str, status: str | None) -> None:
    """Until a signal, reading the secret again each second."""
    stop = stop_signal()
    server = grpc.aio.server(
        options=[*OPTIONS, ("grpc.max_receive_message_length", 2**20), ("grpc.max_connection_age_ms", 120_000)]
    )
    add_RegistrarServiceServicer_to_server(registrar, server)
    listen(server, address, lambda: registrar.tls, None)
    await server.start()
    log("serving", address=address)
    async with status_page(status, lambda: True):
        while not stop.is_set():
            await wait_for(stop, 1)
            try:
                registrar.adopt(secret(), time.time())
            except HushwaveError as error:
                log("secret not reloaded", logging.ERROR, why=str(error))
    await server.stop(5)
