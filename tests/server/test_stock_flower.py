"""The same ServerApp and ClientApp on Flower's own SuperLink and SuperNodes."""

from hushwave_client.privacy.ledger import read_ledger
from hushwave_lab.loopback.agents import simulated_home
from hushwave_lab.loopback.stock_flower import StockFlower, submit_our_round


def test_a_secure_round_runs_on_the_stock_runtime(tmp_path):
    homes = [simulated_home(tmp_path / name, [name.title()]) for name in ("ada", "ben", "cleo")]
    with StockFlower(tmp_path) as stock:
        stock.start_link()
        submit_our_round(stock, {home: stock.start_node(home.folder.name, home.folder) for home in homes})
        assert stock.wait_for(stock.result, "the round", 500) == {"homes": 3}
    assert all(read_ledger(home).accounts for home in homes)
