"""SecAgg+ on our own Grid: a coordinator and homes whose closed messages carry Flower's free-form ones.

Run as a program, it is `hushwave coordinator` with that ServerApp, or a light home that speaks either protocol.
"""

import hushwave_common.flower as flower  # isort: skip  # first, to switch Flower's telemetry off

import asyncio
import sys
from collections.abc import Iterable
from typing import cast
from unittest.mock import patch

from flwr.app import Context, Message, MetricRecord, RecordDict
from flwr.common.serde import message_from_proto, message_to_proto
from flwr.proto.message_pb2 import Message as PackedMessage
from flwr.serverapp import Grid

from hushwave.v1.home_pb2 import ModelSpec
from hushwave.v1.round_pb2 import MaskedUpdate, RoundReply, RoundStep
from hushwave_common.certificates import Role
from hushwave_common.cli import main
from hushwave_common.membership import join
from hushwave_common.wire import plan_of
from hushwave_lab.bench.peers import secaggplus
from hushwave_lab.bench.wide_recipe import ROUNDS, WEIGHTS
from hushwave_lab.loopback.federation import Federation
from hushwave_lab.loopback.light_home import LightHome, counting_spec
from hushwave_lab.loopback.processes import Child

PROGRAM = [sys.executable, "-m", "hushwave_lab.bench.peers.tunnel"]


class TunnelFederation(Federation):
    def spawn(self, name: str, *words: object, env: object = None) -> Child:
        return self.start(name, [*PROGRAM, *map(str, words)])


class Tunnel:
    """As much of a Grid as the workflow uses."""

    def __init__(self, grid: Grid, serial: int) -> None:
        self._grid, self._serial, self.get_node_ids = grid, serial, grid.get_node_ids

    def send_and_receive(self, messages: Iterable[Message], *, timeout: float) -> list[Message]:
        wrapped = [
            flower.step_message(RoundStep(serial=self._serial, announcement=_pack(each)), each.metadata.dst_node_id)
            for each in messages
        ]
        replies = self._grid.send_and_receive(wrapped, timeout=timeout)
        return [_unpack(flower.reply_in(each).update.words) for each in replies]


def serve_round(grid: Grid, context: Context) -> None:
    plan = plan_of(ModelSpec.FromString(bytes.fromhex(str(context.run_config["spec"]))))
    tunnel = cast(Grid, Tunnel(grid, int(context.run_config["first_serial"])))
    context.state["last round"] = MetricRecord(
        {"homes": secaggplus.secure_round(tunnel, context, plan.size), "noise": 0.0}
    )


class TunnelHome(LightHome):
    context = Context(1, 1, {}, RecordDict(), {})

    def take_step(self, step: RoundStep) -> RoundReply:
        reply = secaggplus.client(_unpack(step.announcement), self.context)
        return RoundReply(serial=step.serial, update=MaskedUpdate(words=_pack(reply)))


def _pack(message: Message) -> bytes:
    return message_to_proto(message).SerializeToString()


def _unpack(content: bytes) -> Message:
    return message_from_proto(PackedMessage.FromString(content))


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["home", protocol, invite]:
            flower.stand_in_for_runtime()
            kind = {"secaggplus": TunnelHome, "ours": LightHome}[protocol]
            home = kind(join(invite, Role.HOME), [counting_spec(ROUNDS, WEIGHTS)], {})
            asyncio.run(home.live([home.credentials.coordinator]))
        case _:
            with patch("hushwave_server.training.runs.app", serve_round):
                main()
