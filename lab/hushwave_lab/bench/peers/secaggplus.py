"""The peer of a secure round: Flower's SecAgg+, as its documentation sets it up, with nothing to train."""

import hushwave_common.flower  # noqa: F401  # isort: skip  # first, to switch Flower's telemetry off

import time

import numpy as np
from flwr.app import ConfigRecord, Context, MetricRecord
from flwr.client import NumPyClient
from flwr.client.mod import secaggplus_mod
from flwr.clientapp import ClientApp
from flwr.common import NDArrays, Scalar, ndarrays_to_parameters
from flwr.compat.common.recorddict_compat import parameters_to_arrayrecord
from flwr.server import LegacyContext
from flwr.server.compat.grid_client_proxy import GridClientProxy
from flwr.server.strategy import FedAvg
from flwr.server.workflow import SecAggPlusWorkflow
from flwr.server.workflow.constant import MAIN_CONFIGS_RECORD, MAIN_PARAMS_RECORD, Key
from flwr.serverapp import Grid, ServerApp

EXAMPLES = 1000


class AddsOne(NumPyClient):
    def fit(self, parameters: NDArrays, config: dict[str, Scalar]) -> tuple[NDArrays, int, dict[str, Scalar]]:
        return [layer + 1 for layer in parameters], EXAMPLES, {}


client = ClientApp(lambda context: AddsOne().to_client(), mods=[secaggplus_mod])
server = ServerApp()


@server.main()
def main(grid: Grid, context: Context) -> None:
    start = time.perf_counter()
    homes = secure_round(grid, context, int(context.run_config["weights"]))
    context.state["last round"] = MetricRecord({"homes": homes, "seconds": time.perf_counter() - start})


def secure_round(grid: Grid, context: Context, weights: int) -> int:
    """One round among all the Grid's nodes, with our threshold. Gives how many took part, or 0 for a wrong mean."""
    legacy, nodes = LegacyContext(context, strategy=FedAvg()), list(grid.get_node_ids())
    for node in nodes:
        legacy.client_manager.register(GridClientProxy(node, grid, context.run_id))
    model = ndarrays_to_parameters([np.zeros(weights, np.float32)])
    legacy.state[MAIN_PARAMS_RECORD] = parameters_to_arrayrecord(model, keep_input=True)
    legacy.state[MAIN_CONFIGS_RECORD] = ConfigRecord({Key.CURRENT_ROUND: 1})
    SecAggPlusWorkflow(num_shares=1.0, reconstruction_threshold=0.7, max_weight=EXAMPLES, timeout=600)(grid, legacy)
    (mean,) = legacy.state.array_records[MAIN_PARAMS_RECORD].to_numpy_ndarrays()
    return len(nodes) * bool(abs(mean[-1] - 1) < 1e-3)
