"""What the home shares: with providers, and with its federation. gRPC is loaded only by the actions that need it."""

import asyncio
import time
from dataclasses import replace

from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer, Positive
from hushwave_client.agent.page.views.privacy import grant_facts
from hushwave_client.privacy import grants
from hushwave_client.services import configuring
from hushwave_common.errors import HushwaveError


async def switch(desk: Desk, paused: bool | None = None, guest: bool | None = None) -> None:
    await asyncio.to_thread(desk.home.switch, paused, guest)


async def set_privacy(
    desk: Desk, train: bool | None = None, train_visits: int | None = None, share_health: bool | None = None
) -> None:
    file = desk.home.settings_file
    await asyncio.to_thread(
        configuring.set_privacy, file, train=train, train_visits=train_visits, share_health=share_health
    )


async def look_up(desk: Desk, code: str) -> Answer:
    from hushwave_client.federation.uplink import fetch_offer
    from hushwave_common.pairing import tidy_code

    code = tidy_code(code)
    desk.offer = offer = grants.proposed(*await asyncio.to_thread(fetch_offer, desk.home, code), code, time.time())
    earlier = _earlier(desk, offer)
    replaces = earlier and grant_facts(earlier) | {"same_keys": earlier.certified_key == offer.certified_key}
    return grant_facts(offer) | {"replaces": replaces}


async def grant(
    desk: Desk,
    code: str,
    names: list[str],
    without: list[str],
    days: Positive,
    per_day: Positive,
    replacing: bool = False,
) -> None:
    if desk.offer is None or desk.offer.code != code:
        raise HushwaveError("That offer is no longer open. Enter its code again.")
    if _earlier(desk, desk.offer) and not replacing:
        raise HushwaveError(f"{desk.offer.provider} has a grant already. Enter the code again to compare the two.")
    given = replace(grants.narrowed(desk.offer, without, days, per_day), residents=names)
    await asyncio.to_thread(grants.approve, desk.home, given)
    desk.offer = None


async def reinstate(desk: Desk, provider: str) -> None:
    await asyncio.to_thread(grants.reinstate, desk.home, provider)


async def renew(desk: Desk, provider: str) -> None:
    await asyncio.to_thread(grants.renew, desk.home, provider, time.time())


async def revoke(desk: Desk, provider: str, name: str | None = None) -> None:
    await asyncio.to_thread(grants.revoke, desk.home, provider, name)


async def open_invite(_desk: Desk, invite: str) -> Answer:
    """Whom it would join, and as what. Nothing is sent, and the invite stays unused."""
    from hushwave_common.certificates import Role
    from hushwave_common.invite import host_and_port, read_invite

    if (terms := read_invite(invite)).role != Role.HOME:
        raise HushwaveError("That invite is not for a home. Ask the operator for one that is.")
    hosts = dict.fromkeys(host_and_port(address)[0] for address in (terms.coordinator, terms.registrar))
    return {"name": terms.name, "hosts": list(hosts)}


async def join(desk: Desk, invite: str) -> None:
    from hushwave_client.federation import joining

    await asyncio.to_thread(joining.join, desk.home, invite.strip())


async def leave(desk: Desk) -> None:
    from hushwave_client.federation import joining

    await asyncio.to_thread(joining.leave, desk.home)
    desk.offer = None


def _earlier(desk: Desk, offer: grants.Grant) -> grants.Grant | None:
    return (grants.grants(desk.home) | grants.held_grants(desk.home)).get(offer.provider)


ACTIONS = switch, set_privacy, look_up, grant, reinstate, renew, revoke, open_invite, join, leave
