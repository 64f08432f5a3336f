"""Joining and leaving a federation."""

import asyncio

from hushwave_client.federation.uplink import give_up_name, request_certificate, say_goodbye
from hushwave_client.privacy.ledger import editing_ledger
from hushwave_client.storage.folder import Home
from hushwave_common.certificates import Credentials
from hushwave_common.errors import HushwaveError


def join(home: Home, invite: str) -> Credentials:
    if joined := home.credentials():
        raise HushwaveError(
            f"This home is already {joined.holder.name} at {joined.coordinator}.",
            "Leave that federation first.",
            terminal="Run `hushwave leave` first.",
        )
    credentials = request_certificate(home, invite)
    with editing_ledger(home) as ledger:
        ledger.seen_serial = 0
        home.keep_credentials(credentials)
    return credentials


def leave(home: Home) -> Credentials:
    """Grants go too, since another registrar could give a provider's name to anyone. Models and the ledger stay."""
    if (credentials := home.credentials()) is None:
        raise HushwaveError("This home is in no federation, so there is nothing to leave.")
    with home.store.transaction():
        home.store.delete("credentials", "")
        home.store.keep_newest("grant", 0)
        home.guard.renew()
    home.store.shred()
    asyncio.run(say_goodbye(home, credentials))
    give_up_name(home, credentials)
    return credentials
