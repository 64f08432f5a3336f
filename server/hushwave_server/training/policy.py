"""Whether a family should start a run or first get back a model that Redis has lost, and what it has spent."""

import math
from collections import Counter
from collections.abc import Collection

from hushwave.v1.operator_pb2 import TrainingPlan
from hushwave.v1.replica_pb2 import FamilyRecord
from hushwave_common.plan import RUN_SHARE, Plan
from hushwave_common.secagg.ring import MIN_COHORT
from hushwave_server.cluster.roster import Part


def too_few(homes: int) -> str:
    return f"{homes} of the {MIN_COHORT} homes that a round needs are online and willing." if homes < MIN_COHORT else ""


def not_as_planned(willing: Collection[str], plan: TrainingPlan, record: FamilyRecord) -> str:
    if record.trial:
        return f"The model {record.trial} is on trial. No run starts until it is promoted or discarded."
    if len(willing) < plan.wait_for:
        return f"{len(willing)} of the {plan.wait_for} homes that the plan waits for are online and willing."
    return ""


def budget_left(record: FamilyRecord) -> float | None:
    return max(0.0, 1 - spent(record)) if record.spec.accounted else None


def spent(record: FamilyRecord) -> float:
    """Where it was not counted, each kept model stands for a run."""
    return record.spent if record.HasField("spent") else len(record.models) * (record.share or RUN_SHARE)


def part_of_run(plan: Plan, number: int) -> float:
    """What one round costs of its run. For one that samples recordings this is close, and a run's still add up to 1."""
    weights = [(stage.sample_rate / max(stage.noise, 1e-6)) ** 2 for stage in plan.stages]
    whole = sum(stage.rounds * weight for stage, weight in zip(plan.stages, weights, strict=True))
    return weights[plan.locate(number)[0]] / whole if whole > 0 else 1 / plan.rounds


def too_little_gain(willing: Collection[Part], record: FamilyRecord) -> str:
    """Every home pays for a run, so half of them must have news, and half as many as made the current model.

    A home counts once it holds that model, as until then it may not know that its recordings were used.
    """
    trained = max((each.homes for each in record.models if each.id == record.model), default=0)
    needed = max(MIN_COHORT, math.ceil(max(len(willing), trained) / 2))
    fresh = sum(part.fresh and record.model in ("", part.model) for part in willing)
    return f"{fresh} of the {needed} homes that a run needs have new recordings." if fresh < needed else ""


def lost_model(online: Collection[Part], record: FamilyRecord) -> tuple[str, int] | None:
    """The model of a family that has none on record, and how many homes hold it. A few homes cannot plant one."""
    for model, holders in Counter(part.model for part in online if part.model).most_common(1):
        if not (record.model or record.spent) and holders >= max(MIN_COHORT, len(online) / 2):
            return model, holders
    return None
