"""What a replica gets from the registrar: its own certificate, the CAs and the revocations."""

import asyncio
from dataclasses import replace

from hushwave.v1.registrar_pb2 import GetTrustRequest, GetTrustResponse
from hushwave_common.certificates import Credentials, Role
from hushwave_common.invite import read_invite, write_invite
from hushwave_common.membership import CALL_SECONDS, Unreachable, join, registrar_of
from hushwave_server.cluster.settings import Settings
from hushwave_server.logs import log


async def first_credentials(settings: Settings) -> Credentials:
    """A replica's key lives in its memory alone, so each start waits for the registrar."""
    pause = 0.05
    while True:
        try:
            return await asyncio.to_thread(new_credentials, settings)
        except Unreachable as error:
            log("waiting for the registrar", why=str(error))
            await asyncio.sleep(pause := min(1.5 * pause, 2))


def new_credentials(settings: Settings) -> Credentials:
    invite = read_invite(settings.invite_file.read_text(errors="replace"))
    invite.registrar = settings.registrar or invite.registrar
    return replace(join(write_invite(invite), Role.COORDINATOR), registrar=invite.registrar)


def fetch_trust(credentials: Credentials) -> GetTrustResponse:
    with registrar_of(credentials) as registrar:
        return registrar.stub.GetTrust(registrar.signed(GetTrustRequest(), credentials), timeout=CALL_SECONDS)
