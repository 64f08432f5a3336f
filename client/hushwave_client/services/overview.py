"""The state of the privacy budget, in numbers and in plain words."""

from collections import defaultdict
from dataclasses import dataclass

from hushwave_client.federation.families import families, reluctance
from hushwave_client.privacy.accountant import Budget
from hushwave_client.privacy.ledger import EVERYTHING, read_ledger
from hushwave_client.storage.folder import RESTORED, Home
from hushwave_client.storage.rooms import rooms
from hushwave_common.errors import HushwaveError

SPENT = 0.99


@dataclass(frozen=True)
class Spending:
    resident: str
    recordings: int
    unused: int
    spent: int
    """Recordings with no budget to speak of left."""
    most: float
    """The largest part of its budget that any of the recordings has used."""
    epsilon_bound: float | None
    """For all the used recordings together, by the plainest rule: the sum of theirs. None where none is known."""


def spending(home: Home) -> list[Spending]:
    recordings: dict[str, list[str]] = defaultdict(list)
    privacy = home.settings_file.last_readable().privacy
    for room in rooms(home).values():
        for resident, theirs in room.for_training(privacy.train_visits).items():
            recordings[resident] += theirs
    ledger, budget, result = read_ledger(home), Budget.of(privacy), []
    everyones = [fingerprint for theirs in recordings.values() for fingerprint in theirs]
    part_spent = dict(zip(everyones, ledger.spent(everyones, budget), strict=True))
    for resident, theirs in recordings.items():
        parts = [part_spent[fingerprint] for fingerprint in theirs]
        unused, spent = parts.count(0), sum(part >= SPENT for part in parts)
        known = max(parts) < budget.part_spent(EVERYTHING)
        bound = round(sum(budget.epsilon_at(part) for part in parts if part), 1) if known else None
        result.append(Spending(resident, len(parts), unused, spent, min(1.0, max(parts)), bound))
    return result


def in_words(home: Home, now: float) -> list[str]:
    budget = Budget.of(home.settings_file.last_readable().privacy)
    lines = [
        "Signals and their measures never leave this home. A resident's template leaves only as a noised vector, "
        "and only for a provider to which you grant features.",
        f"Each enrolled recording has a lifetime budget (ε = {budget.epsilon:g}, δ = {budget.delta:g}) that limits "
        "what shared training can show of it. A spent recording is left out, and the home still gets models.",
    ]
    try:
        lines += _about_training(home, now)
    except HushwaveError as error:
        lines.append(f"This home takes no part in training for now. {error}")
    if home.switches().restored:
        lines.append(str(RESTORED))
    elif home.switches().paused:
        lines.append("Sharing is paused: no provider gets an answer.")
    if read_ledger(home).restored:
        lines.append(
            "This folder was restored or copied, so what older recordings have spent is unknown and counts as all. "
            "They still recognise residents. Only recordings made live from now on take part in training."
        )
    return lines


def why_not_training(home: Home, now: float) -> list[str]:
    try:
        return sorted({why for family in families(home).values() if (why := reluctance(home, family.plan, now))})
    except HushwaveError:
        return ["its settings cannot be read"]


def _about_training(home: Home, now: float) -> list[str]:
    unaccounted, plans = home.settings().privacy.train_unaccounted, [each.plan for each in families(home).values()]
    if home.credentials() is None:
        lines = ["This home works alone: it is in no federation."]
    else:
        lines = [f"This home takes no part in training for now: {why}." for why in why_not_training(home, now)]
    if unaccounted and not all(plan.private for plan in plans):
        lines.append("This home has chosen to train a recipe with no budget. Its updates are masked, but not noised.")
    return lines
