"""The same ServerApp and ClientApp on Flower's own SuperLink and SuperNodes."""

import numpy as np
import pytest

from hushwave_client.federation.families import families
from hushwave_client.privacy.ledger import read_ledger
from hushwave_lab.loopback.agents import simulated_home
from hushwave_lab.loopback.stock_flower import StockFlower, submit_our_round
from hushwave_server.training.strategy import from_record

pytestmark = pytest.mark.slow


def test_a_secure_round_runs_on_the_stock_runtime(tmp_path):
    homes = [simulated_home(tmp_path / name, [name.title()]) for name in ("ada", "ben", "cleo")]
    with StockFlower(tmp_path) as stock:
        stock.start_link()
        submit_our_round(stock, {home: stock.start_node(home.folder.name, home.folder) for home in homes}, serial=7)
        state = stock.wait_for(stock.result, "the round", 500)

    (family,) = families(homes[0]).values()
    model, span = from_record(state["progress"], family.plan.rounds).model, family.plan.stages[-1].span
    assert state["last round"]["homes"] == 3
    assert np.isfinite(model).all()
    assert np.count_nonzero(model) == np.count_nonzero(model[span]) > 0
    assert [read_ledger(home).update_serial for home in homes] == [7] * 3
    assert all(read_ledger(home).accounts for home in homes)
