"""Answers and grants as the gateway's JSON has them. openapi.json describes each field."""

import time
from typing import Any

from hushwave.v1 import identity_pb2 as api
from hushwave_common.pairing import ends_soon
from hushwave_provider.replies import Reply

Form = dict[str, Any]
KINDS = {name.removeprefix("KIND_").lower(): kind for name, kind in api.Kind.items()}
PRESENCES = {presence: name.removeprefix("PRESENCE_").lower() for name, presence in api.Presence.items()}


def presence_form(reply: Reply) -> Form:
    """`time` is on the gateway's clock, since a home's may be wrong."""
    sightings = [_sighting(each) for each in reply.findings.sightings]
    return {"time": time.time(), "sightings": sightings, "no_signal": reply.findings.no_signal}


def grant_form(grant: api.Grant) -> Form:
    terms = grant.terms
    return {
        "kinds": [word for word, kind in KINDS.items() if kind in terms.kinds],
        **{name: getattr(terms, name) for name in ("names", "occupancy", "plain", "per_day", "watch_seconds", "days")},
        "residents": [_resident(each) for each in grant.residents],
        "expires": grant.expires_ms / 1000,
        "ending": ends_soon(grant.expires_ms / 1000, terms.days, time.time()),
    }


def _sighting(sighting: api.Sighting) -> Form:
    return {
        "room": sighting.room,
        "presence": PRESENCES.get(sighting.presence, "unspecified"),
        "resident": _resident(sighting.resident) if sighting.HasField("resident") else None,
        "age_ms": sighting.age_ms,
    } | ({"features": list(sighting.features)} if sighting.features else {})


def _resident(resident: api.Resident) -> Form:
    return {"pseudonym": resident.pseudonym, "name": resident.name or None}
