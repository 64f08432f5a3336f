"""What a grant lets a provider learn of the rooms, and nothing besides."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from hushwave.v1 import identity_pb2 as api
from hushwave_client.privacy.grants import EXTRAS, KINDS, Grant, kind_of, pseudonym
from hushwave_client.recognition.recipe import Verdict
from hushwave_client.storage.folder import Home
from hushwave_client.storage.names import MAX_NAME
from hushwave_common.pairing import public_half
from hushwave_common.plan import Vector

OCCUPANCY = {"nobody": api.PRESENCE_NOBODY, "no_signal": api.PRESENCE_NO_SIGNAL}
SIGHTING_BYTES = 2 * 4 * MAX_NAME + 64
"""More than a sighting can need, with the longest names of a room and a resident."""
FEATURE_BYTES = 4 * 512


@dataclass(frozen=True)
class Scene:
    """One room, now."""

    room: str
    verdict: Verdict
    age: float
    features: Callable[[bytes], Vector | None]
    """The current visit's release for a provider's secret."""


def covers(home: Home, grant: Grant, kind: api.Kind.ValueType, asked_for: str) -> bool:
    if kind == api.KIND_VERIFY and asked_for not in (pseudonym(home, grant.provider, n) for n in grant.residents):
        return False
    return kind == api.KIND_LIST_GRANTS or any(kind == kind_of(word) for word in grant.allows if word in KINDS)


def disclose(
    home: Home, grant: Grant, kind: api.Kind.ValueType, asked_for: str, scenes: Sequence[Scene]
) -> tuple[api.Findings, int]:
    """The findings, and a size to pad them to that does not depend on who is there."""
    if kind == api.KIND_LIST_GRANTS:
        findings = api.Findings(grant=_terms(home, grant))
        return findings, (findings.ByteSize() // 1024 + 1) * 1024
    sightings = [sighting for scene in scenes if (sighting := _sighting(home, grant, kind, scene))]
    if kind == api.KIND_VERIFY:
        sightings = [s for s in sightings if s.resident.pseudonym == asked_for or s.presence == api.PRESENCE_NO_SIGNAL]
    verified = kind == api.KIND_VERIFY and any(sighting.HasField("resident") for sighting in sightings)
    no_signal = not scenes or any(scene.verdict.kind == "no_signal" for scene in scenes)
    size = max(1, len(scenes)) * (SIGHTING_BYTES + (FEATURE_BYTES if kind == api.KIND_FEATURES else 0))
    return api.Findings(sightings=sightings, verified=verified, no_signal=no_signal), size


def _sighting(home: Home, grant: Grant, kind: api.Kind.ValueType, scene: Scene) -> api.Sighting | None:
    sighting = api.Sighting(room=scene.room, age_ms=min(round(1000 * scene.age), 2**32 - 1))
    if (name := scene.verdict.name) and name in grant.residents:
        sighting.presence = api.PRESENCE_RESIDENT
        sighting.resident.CopyFrom(_resident(home, grant, name))
        if (
            kind == api.KIND_FEATURES
            and (vector := scene.features(home.secret("features", grant.provider))) is not None
        ):
            sighting.features.extend(vector.tolist())
    elif "occupancy" in grant.allows:
        sighting.presence = OCCUPANCY.get(scene.verdict.kind, api.PRESENCE_SOMEONE)
    else:
        return None
    return sighting


def _resident(home: Home, grant: Grant, name: str) -> api.Resident:
    return api.Resident(pseudonym=pseudonym(home, grant.provider, name), name=name if "names" in grant.allows else "")


def _terms(home: Home, grant: Grant) -> api.Grant:
    kinds = [kind_of(word) for word in KINDS if word in grant.allows]
    terms = api.Terms(kinds=kinds, per_day=grant.per_day, watch_seconds=grant.watch_seconds, days=grant.days)
    for extra in EXTRAS:
        setattr(terms, extra, extra in grant.allows)
    residents = [_resident(home, grant, name) for name in grant.residents]
    code = grant.code and public_half(grant.code)  # the coordinator reads plain answers
    return api.Grant(terms=terms, residents=residents, expires_ms=round(1000 * grant.expires), code=code)
