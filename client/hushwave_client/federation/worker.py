"""The trainer process, started by the agent with the home's folder, so that training never slows or crashes a verdict.

Its standard input is a socket, on which it gets the coordinator's steps and models, and replies once to each.
"""

import hushwave_common.flower as flower  # isort: skip  # first, to switch Flower's telemetry off

import logging
import os
import sys
from contextlib import suppress
from multiprocessing.connection import Connection

from flwr.app import Context, RecordDict

from hushwave.v1.home_pb2 import ConnectResponse
from hushwave_client.federation.app import app, home_of
from hushwave_client.federation.families import take_model
from hushwave_common.errors import HushwaveError
from hushwave_common.heap import reuse_freed_memory

NODE = 1


def main(folder: str) -> None:
    os.nice(10)
    reuse_freed_memory()
    logging.basicConfig(format="trainer: %(message)s")
    flower.stand_in_for_runtime()
    context = Context(run_id=1, node_id=NODE, node_config={"home": folder}, state=RecordDict(), run_config={})
    with Connection(sys.stdin.fileno()) as agent, suppress(EOFError, ConnectionError):
        while True:
            agent.send_bytes(carry_out(ConnectResponse.FromString(agent.recv_bytes()), context))


def carry_out(order: ConnectResponse, context: Context) -> bytes:
    """A serialized RoundReply, which for a model is empty."""
    if order.HasField("round"):
        return flower.payload_of(app(flower.step_message(order.round, NODE), context))
    try:
        take_model(home_of(context), order.model)
    except HushwaveError as error:
        logging.getLogger(__name__).warning("The new model was not taken. %s", error)
    return b""


if __name__ == "__main__":
    main(sys.argv[1])
