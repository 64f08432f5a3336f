"""The one module that imports Flower: its telemetry off, the names that we use, and our closed messages in its own."""

import os

os.environ["FLWR_TELEMETRY_ENABLED"] = "0"
os.environ["FLWR_DISABLE_UPDATE_CHECK"] = "1"
os.environ["FLWR_DISABLE_RUNTIME_DEPENDENCY_INSTALLATION"] = "1"

from flwr.app import Array, ArrayRecord, ConfigRecord, Context, Message, MessageType, MetricRecord, RecordDict
from flwr.clientapp import ClientApp
from flwr.serverapp import Grid, ServerApp
from flwr.serverapp.strategy import Strategy
from flwr.supercore.task_identity import TaskIdentity

from hushwave.v1.round_pb2 import RoundReply, RoundStep
from hushwave_common.errors import HushwaveError

__all__ = [
    "Array",
    "ArrayRecord",
    "ClientApp",
    "ConfigRecord",
    "Context",
    "Grid",
    "Message",
    "MetricRecord",
    "RecordDict",
    "ServerApp",
    "Strategy",
]


def stand_in_for_runtime() -> None:
    """Flower makes messages only in a task of its own runtime. This class is private to it, hence the exact pin."""
    TaskIdentity.task_id = TaskIdentity.run_id = TaskIdentity.node_id = 1


def step_message(step: RoundStep, node: int) -> Message:
    return Message(_content(step), node, MessageType.TRAIN)


def reply_message(reply: RoundReply, to: Message) -> Message:
    return Message(_content(reply), reply_to=to)


def step_in(message: Message) -> RoundStep:
    return RoundStep.FromString(payload_of(message))


def reply_in(message: Message) -> RoundReply:
    return RoundReply.FromString(payload_of(message))


def _content(payload: RoundStep | RoundReply) -> RecordDict:
    return RecordDict({"round": ConfigRecord({"payload": payload.SerializeToString()})})


def payload_of(message: Message) -> bytes:
    """A message with any other record, such as weights, counts or metrics, is refused."""
    if message.has_content() and list(message.content) == ["round"] and list(message.content["round"]) == ["payload"]:
        payload = message.content["round"]["payload"]
        if isinstance(payload, bytes):
            return payload
    raise HushwaveError("A Flower message held something other than one step of a secure round.")
