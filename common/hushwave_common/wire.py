"""What both ends of a home's stream agree on."""

import hashlib
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import fields

import numpy as np
from google.protobuf.message import DecodeError

from hushwave.v1 import home_pb2
from hushwave_common.errors import HushwaveError
from hushwave_common.plan import Plan, Stage, Vector
from hushwave_common.sizes import MAX_MESSAGE_BYTES as MAX_MESSAGE_BYTES
from hushwave_common.sizes import MAX_WEIGHTS as MAX_WEIGHTS

HEARTBEAT_SECONDS = 2.0
SLOWEST_HEARTBEAT_SECONDS = 20
"""A replica with many homes asks them to beat more slowly, down to this."""
SILENT_BEATS = 3.5
"""A stream on which nothing has arrived for this many beats is dropped."""
SILENCE_SECONDS = SILENT_BEATS * HEARTBEAT_SECONDS

MAX_ROUNDS = 10_000
MAX_NONCE_BYTES = 64
MAX_BATCH = 32
"""Queries, or replies, in one message."""


def pace_of(heartbeat: home_pb2.Heartbeat) -> float:
    """The seconds between a home's heartbeats that an echo asks for."""
    return min(max(heartbeat.seconds, HEARTBEAT_SECONDS), SLOWEST_HEARTBEAT_SECONDS)


def digest(content: bytes) -> str:
    """The id of a family or a model."""
    return hashlib.sha256(content).hexdigest()[:16]


def declare(
    spec: home_pb2.ModelSpec, *, willing: bool = False, fresh: bool = False, model: str = "", reviewed: bool = False
) -> home_pb2.Family:
    """A family as a home sends it. What only the coordinator's optimiser uses stays out of the id."""
    tuning = [value for stage in spec.stages for value in (stage.learning_rate, stage.weight_decay)]
    content = tuned(spec, [0] * len(tuning)).SerializeToString(deterministic=True)
    return home_pb2.Family(
        id=digest(content), spec=content, tuning=tuning, willing=willing, fresh=fresh, model=model, reviewed=reviewed
    )


def family_id(spec: home_pb2.ModelSpec) -> str:
    return declare(spec).id


def declared(family: home_pb2.Family) -> home_pb2.ModelSpec:
    try:
        return tuned(home_pb2.ModelSpec.FromString(family.spec), family.tuning)
    except (DecodeError, ValueError):
        raise HushwaveError("A family's spec or tuning is malformed.") from None


def tuned(spec: home_pb2.ModelSpec, tuning: Sequence[float]) -> home_pb2.ModelSpec:
    copy = deepcopy(spec)
    for stage, rate, decay in zip(copy.stages, tuning[::2], tuning[1::2], strict=True):
        stage.learning_rate, stage.weight_decay = rate, decay
    return copy


def spec_of(recipe: str, shape: tuple[int, ...], plan: Plan, epsilon: float, delta: float) -> home_pb2.ModelSpec:
    stages = [home_pb2.Stage(**vars(stage)) for stage in plan.stages]
    return home_pb2.ModelSpec(
        recipe=recipe, shape=shape, stages=stages, accounted=plan.private, epsilon=epsilon, delta=delta
    )


def plan_of(spec: home_pb2.ModelSpec) -> Plan:
    names = [field.name for field in fields(Stage)]
    stages = tuple(Stage(**{name: getattr(stage, name) for name in names}) for stage in spec.stages)
    plan = Plan(stages, spec.accounted)
    if not (stages and all(map(_sound, stages)) and plan.size <= MAX_WEIGHTS and plan.rounds <= MAX_ROUNDS):
        raise HushwaveError(f"The plan is malformed, or has over {MAX_WEIGHTS} weights or {MAX_ROUNDS} rounds.")
    return plan


def _sound(stage: Stage) -> bool:
    return (
        stage.rule in ("sum", "mean", "adam")
        and min(stage.rounds, stage.size) > 0
        and 0 < stage.sample_rate <= 1
        and 0 <= stage.learning_rate <= 10
        and 0 <= stage.weight_decay <= 100
    )


def weights_of(content: bytes, plan: Plan) -> Vector:
    if len(content) != 4 * plan.size or not np.isfinite(weights := np.frombuffer(content, "<f4")).all():
        raise HushwaveError(f"The model is not {plan.size} finite weights.")
    return weights.copy()
