"""`hushwave bench fleet`, judged on all that it reports but speed."""

import json

import pytest

from tests.command import hushwave
from tests.federation import SOAK

pytestmark = pytest.mark.slow


@pytest.mark.timeout(3600)
def test_a_fleet_trains_while_it_is_asked_and_a_homes_bytes_do_not_grow_with_it():
    sizes = (100, 1000) if SOAK else (25, 100)
    output = hushwave("bench", "fleet", "--json", *(f"--homes={size}" for size in sizes))
    small, large = fleets = [json.loads(line) for line in output.splitlines()]
    for fleet in fleets:
        assert (fleet["rounds_finished"], fleet["right_models"], fleet["wrong"]) == (3, fleet["homes"], 0)
        assert fleet["answered"] >= 0.99 * fleet["queries"] > 0
    assert large["round_bytes"] == pytest.approx(small["round_bytes"], rel=0.001)
