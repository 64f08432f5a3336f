"""Members, families and models as the rows that `hushwave operator` shows."""

from collections.abc import Mapping
from datetime import UTC, datetime

from hushwave.v1.operator_pb2 import FamilyStatus, HomeStatus, PublishedModel
from hushwave.v1.registrar_pb2 import ListMembersResponse
from hushwave_server.health import problems

Row = dict[str, object]


def member_row(member: ListMembersResponse.Member, homes: Mapping[str, HomeStatus], now: float) -> Row:
    state, home = member.state, HomeStatus()
    if member.role == "home" and state in ("joined", "left"):
        home = homes.get(member.name, home)
        state = "online" if home.online else "offline" if state == "joined" else state
    due = not member.current or member.expires_ms < now * 1000
    return {
        "role": member.role,
        "name": member.name,
        "state": state,
        "health": (list(problems(home.health).values()) or ["ok"]) if home.health.shared else [],
        "tags": list(member.tags),
        "last_contact": _moment(home.last_contact_ms) if home.name else "",
        "version": home.version,
        "models": sorted(filter(None, home.models.values())),
        "expires": _moment(member.expires_ms),
        "renewal": "" if member.state != "joined" else "upgrade" if member.outdated else "due" if due else "",
    }


def needs_attention(member: Row) -> bool:
    return member["state"] == "offline" or member["health"] not in ([], ["ok"]) or bool(member["renewal"])


def family_row(family: FamilyStatus) -> Row:
    columns = ("recipe", "state", "round", "rounds", "homes", "model", "trial")
    left = round(family.budget_left, 3) if family.HasField("budget_left") else None
    return {
        "family": family.id,
        **{each: getattr(family, each) for each in columns},
        "budget_left": left,
        "why": family.why,
    }


def model_row(family: FamilyStatus, model: PublishedModel, as_numbers: bool) -> Row:
    row: Row = {
        "family": family.id,
        "model": model.id,
        "published": _moment(model.published_ms),
        "homes": model.homes,
        "state": {family.trial: "on trial", family.model: "current"}.get(model.id, "kept"),
    }
    review, row["review_failure"] = model.review, model.review_failure
    if as_numbers:
        numbers = {field.name: getattr(review, field.name) for field in review.DESCRIPTOR.fields}
        return row | {"review": numbers if review.homes else None}
    return row | {
        "adopted": f"{review.adopted:.0f} ± {review.adopted_error:.0f} of {review.homes}" if review.homes else "",
        "gain": f"{review.gain:+.0%} ± {review.gain_error:.0%}" if review.homes else "",
    }


def _moment(unix_ms: int) -> str:
    return datetime.fromtimestamp(unix_ms // 1000, UTC).isoformat().replace("+00:00", "Z")
