"""The trainer process, started by the agent with the home's folder, so that training never slows or crashes a verdict.

Its standard input is a socket, on which it gets the coordinator's steps and models, and replies once to each.
"""

import logging
import os
import sys
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from multiprocessing.connection import Connection
from pathlib import Path

from hushwave.v1.home_pb2 import ConnectResponse
from hushwave.v1.round_pb2 import RoundStep
from hushwave_client.federation.families import take_model
from hushwave_client.storage.folder import Home
from hushwave_common.errors import HushwaveError
from hushwave_common.heap import reuse_freed_memory

NODE = 1


def main(folder: Path) -> None:
    os.nice(10)
    reuse_freed_memory()
    logging.basicConfig(format="trainer: %(message)s")
    with Connection(sys.stdin.fileno()) as agent, suppress(EOFError, ConnectionError):
        while True:
            agent.send_bytes(carry_out(ConnectResponse.FromString(agent.recv_bytes()), folder))


def carry_out(order: ConnectResponse, folder: Path) -> bytes:
    """A serialized RoundReply, which for a model is empty."""
    if order.HasField("round"):
        return _client_app(folder)(order.round)
    try:
        with Home(folder) as home:
            take_model(home, order.model)
    except HushwaveError as error:
        logging.getLogger(__name__).warning("The new model was not taken. %s", error)
    return b""


@cache
def _client_app(folder: Path) -> Callable[[RoundStep], bytes]:
    """Loaded at the first round, since a home that only takes models may not have Flower."""
    from hushwave_client.federation.app import app
    from hushwave_common import flower

    flower.stand_in_for_runtime()
    context = flower.Context(1, NODE, node_config={"home": str(folder)}, state=flower.RecordDict(), run_config={})
    return lambda step: flower.payload_of(app(flower.step_message(step, NODE), context))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
