"""The trainer process, started by the agent with the home's folder, so that torch never slows or crashes a verdict.

It reads the coordinator's steps and models on standard input, writes one reply for each, and ends with its input.
"""

import hushwave_common.flower as flower  # isort: skip  # first, to switch Flower's telemetry off

import logging
import os
import sys
from pathlib import Path

from flwr.app import Context, RecordDict

from hushwave.v1.home_pb2 import ConnectResponse
from hushwave_client.training.app import app, open_home
from hushwave_client.training.families import take_model
from hushwave_common.errors import HushwaveError

NODE = 1


def main(folder: str) -> None:
    os.nice(10)
    logging.basicConfig(format="trainer: %(message)s")
    flower.stand_in_for_runtime()
    context = Context(run_id=1, node_id=NODE, node_config={"home": folder}, state=RecordDict(), run_config={})
    orders, replies, sys.stdout = sys.stdin.buffer, sys.stdout.buffer, sys.stderr  # a recipe may print
    while size := orders.read(4):
        order, reply = ConnectResponse.FromString(orders.read(int.from_bytes(size))), b""
        if order.HasField("round"):
            reply = flower.reply_in(app(flower.step_message(order.round, NODE), context)).SerializeToString()
        else:
            try:
                take_model(open_home(Path(folder)), order.model)
            except HushwaveError as error:
                logging.getLogger(__name__).warning("The new model was not taken. %s", error)
        replies.write(len(reply).to_bytes(4) + reply)
        replies.flush()


if __name__ == "__main__":
    main(sys.argv[1])
