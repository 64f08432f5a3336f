"""Who may ask what, what training has cost, and all that has left."""

import asyncio
import time
from dataclasses import asdict

from hushwave_client.agent.page.desk import Desk
from hushwave_client.agent.page.orders import Answer
from hushwave_client.privacy import audit
from hushwave_client.privacy.grants import Grant, grants, held_grants
from hushwave_client.privacy.ledger import read_ledger
from hushwave_client.services import overview
from hushwave_client.storage.folder import Home


async def privacy(desk: Desk) -> Answer:
    return await asyncio.to_thread(_gather, desk.home)


async def export(desk: Desk) -> Answer:
    """The home's records about people, hour by hour, for the household to keep."""
    hourly = await asyncio.to_thread(lambda: [vars(entry) for entry in audit.entries(desk.home)])
    words = await asyncio.to_thread(overview.in_words, desk.home, time.time())
    return {"format": 1, "words": words} | await privacy(desk) | {"left": hourly}


def grant_facts(grant: Grant) -> Answer:
    names = "provider", "purpose", "code", "per_day", "watch_seconds", "days", "expires", "residents"
    allows, now = dict(zip(grant.allows, grant.in_words(), strict=True)), time.time()
    state = {"allows": allows, "in_force": grant.in_force(now), "expired": now >= grant.expires}
    return {name: getattr(grant, name) for name in names} | state


def _gather(home: Home) -> Answer:
    credentials, settings, now = home.credentials(), home.settings_file.last_readable(), time.time()
    training = {"resting": overview.why_not_training(home, now), "restored": read_ledger(home).restored}
    return {
        "policy": asdict(settings.privacy) | training,
        "budget": [asdict(each) for each in overview.spending(home)],
        "grants": [grant_facts(grant) for grant in grants(home).values()],
        "held": [grant_facts(grant) for grant in held_grants(home).values()],
        "left": [asdict(entry) | {"ago": now - entry.last} for entry in audit.totals(audit.entries(home))],
        "days": audit.KEPT_HOURS // 24,
        "ingress": settings.page.ingress is not None,
        "member": credentials and credentials.holder.name,
    }
