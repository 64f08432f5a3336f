"""From boards on the network to a room that listens, on the page."""

import itertools
import random
import socket

import pytest
from playwright.sync_api import expect

from hushwave_client.agent.page.client import page_url
from hushwave_client.storage.folder import Home
from tests.household.running import agent
from tests.live.boards import announced, pairs, repeating, ruview_frame
from tests.live.ears import free_port
from tests.live.promise import CSI


@pytest.mark.slow
def test_boards_that_are_found_are_offered(tab, tmp_path):
    """The nodes' port is fixed, so the agent gets a loopback address of its own."""
    address, port, numbers = f"127.77.{random.randrange(256)}.1", free_port(socket.SOCK_STREAM), itertools.count()
    with (
        Home(tmp_path / "home") as home,
        agent(home, env={"HUSHWAVE_PAGE__SEARCH_ON": address}),
        socket.socket(type=socket.SOCK_DGRAM) as node,
        repeating(lambda: node.sendto(ruview_frame(next(numbers), pairs(CSI, 0), 4), (address, 5005)), 0.05),
        announced("<b>Den</b>", port),
    ):
        tab.goto(page_url(home))
        tab.get_by_role("link", name="Set up", exact=True).click()
        tab.get_by_role("button", name="Look for boards").click()
        expect(tab.locator("#sources option[label='RuView node 4']")).to_have_attribute(
            "value", "ruview://127.0.0.1:5005?node=4"
        )
        source = f"espectre3://127.0.0.1:{port}"
        expect(offer := tab.locator(f"#sources option[value='{source}']")).to_have_attribute(
            "label", "ESPectre <b>Den</b>"
        )
        tab.get_by_label("Room", exact=True).fill("Den")
        tab.get_by_label("Radio", exact=True).fill(source)
        tab.get_by_role("button", name="Add room").click()
        expect(tab.get_by_text("does not answer")).to_be_visible()
        expect(offer).to_have_count(0)
