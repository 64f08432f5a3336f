"""ESPectre 3 and RuView boards on loopback: their troubles, their recovery, and finding them."""

import asyncio
import itertools
import json
import socket
from contextlib import AsyncExitStack
from ipaddress import IPv4Address
from types import SimpleNamespace

import pytest
from aiohttp import web

from hushwave_client.agent.doctor.checks import examine
from hushwave_client.capture.live.discovery import Board, search_network, suggest_sources
from hushwave_client.capture.live.sources import capture, parse_source
from hushwave_client.storage.folder import Home
from tests.live import boards, rigs
from tests.live.boards import ROUTER, espectre, espectre_frame, pairs, repeating, ruview_frame
from tests.live.ears import free_port, listening
from tests.live.promise import CSI
from tests.needs import data_folder

LOOPBACK = IPv4Address("127.0.0.1")
OTHER = "aa:bb:cc:00:00:02"


async def stream(board):
    for n in itertools.count(step=4):
        if board.streaming:
            await board.play([espectre_frame(n + k, (n + k) / 100, pairs(CSI, 32)) for k in range(4)])
        else:
            await asyncio.sleep(0.04)


def node_sending(rig, node=1, megahertz=2437):
    numbers = itertools.count()
    return repeating(lambda: rig.send(ruview_frame(next(numbers), pairs(CSI, 0), node, megahertz)), 0.02)


async def problems(folder, source, *receivers):
    with Home(folder) as home:
        home.change_setting("rooms", "hall", "source", to=source)
        home.change_setting("rooms", "hall", "receivers", to=list(receivers))
        return [finding for finding in await examine(home) if finding.room and not finding.ok]


@pytest.mark.slow
async def test_an_espectre_stream_is_of_its_access_point_and_comes_back_after_a_cut_a_silence_and_roaming():
    async with espectre() as board, listening(board.source) as ear:
        playing = asyncio.create_task(stream(board))
        assert (await ear.window()).radio.transmitter == ROUTER
        playing.cancel()
        board.chunks.put_nowait(espectre_frame(0, 0, pairs(CSI, 32))[:100])
        board.chunks.put_nowait(None)
        await ear.silence("measures no traffic")
        playing = asyncio.create_task(stream(board))
        await ear.window()
        board.resources["wifi"] = {"bssid": OTHER}
        await ear.until(lambda event: hasattr(event, "radio") and event.radio.transmitter == OTHER)
        playing.cancel()
    assert set(board.requests) == {("GET", None)}


async def test_a_board_that_wants_an_origin_is_given_only_the_one_that_its_owner_names(tmp_path):
    async with espectre() as board:
        board.origin = "http://hushwave.local"
        (refused,) = await problems(tmp_path, board.source)
        assert "403" in refused.message
        assert "?origin=" in refused.remedy
        assert set(board.requests) == {("GET", None)}
        playing = asyncio.create_task(stream(board))
        assert len((await capture(parse_source(f"{board.source}?origin={board.origin}"), 0.3)).time) == 30
        playing.cancel()


def refusing(status, **options):
    return lambda: web.Response(status=status, **options)


@pytest.mark.slow
async def test_the_doctor_explains_each_trouble_of_each_of_a_rooms_boards(tmp_path):
    troubles = {
        "is busy (409)": {"csi": refusing(409)},
        "no raw stream": {"csi": refusing(404)},
        "status 302": {"csi": refusing(302, headers={"Location": "wifi"})},
        "sensing switched off": {"sensing": {"enabled": False}},
        "no traffic of its own": {"sensing": {"traffic_generator_mode": "external"}},
        "does not answer as ESPectre": {"wifi": refusing(200, body=b'{"x":' + b"[" * 100_000)},
    }
    async with AsyncExitStack() as stack:
        sources = {"does not answer. ": f"espectre3://127.0.0.1:{free_port(socket.SOCK_STREAM)}"}
        for cause, resources in troubles.items():
            board = await stack.enter_async_context(espectre())
            board.resources |= resources
            sources[cause] = board.source
        found = await problems(tmp_path, *sources.values())
    for (cause, source), finding in zip(sources.items(), found, strict=True):
        assert finding.message.startswith(f"{source}: ")
        assert cause in f"{finding.message} {finding.remedy}"
        assert finding.remedy


@pytest.mark.slow
async def test_ruview_nodes_share_a_port_by_address_and_by_number_and_come_back_after_a_restart():
    near = rigs.RuviewRig()
    far = rigs.RuviewRig(sender="127.0.0.2", port=near.port)
    async with (
        listening(f"{near.source}?node=1") as one,
        listening(f"{near.source}?node=2") as two,
        listening(far.source) as three,
    ):
        for _ in range(2):
            with node_sending(near, 1, 2412), node_sending(near, 2, 2437), node_sending(far, 1, 2462):
                windows = await asyncio.gather(one.window(), two.window(), three.window())
            assert [window.radio.channel for window in windows] == [1, 6, 11]
            with repeating(lambda: near.send(boards.VITALS), 0.5):
                await one.silence("measures no traffic")


@pytest.mark.slow
async def test_the_doctor_notices_that_a_real_node_mixes_transmitters(tmp_path):
    lines = (data_folder("formats") / "ruview/two_nodes.jsonl").read_text().splitlines()
    rows = enumerate(itertools.cycle(row for row in map(json.loads, lines) if "iq_hex" in row))
    mixed = rigs.RuviewRig()
    steady = rigs.RuviewRig(sender="127.0.0.2", port=mixed.port)

    def send():
        number, row = next(rows)
        mixed.send(ruview_frame(number, bytes.fromhex(row["iq_hex"]), row["node_id"]))

    with repeating(send, 0.01), node_sending(steady):
        found = await problems(tmp_path, f"{mixed.source}?node=1", steady.source)
    (problem,) = (finding for finding in found if finding.check == "transmitters")
    assert problem.message.startswith(mixed.source)
    assert "--filter-mac" in problem.terminal


async def test_a_search_finds_boards_by_mdns_and_by_their_packets_also_on_a_port_that_a_room_holds():
    new, known, port = rigs.RuviewRig(sender="127.0.0.2"), rigs.RuviewRig(), free_port(socket.SOCK_STREAM)
    with (
        boards.announced("Kitchen", port),
        boards.announced("Shed", port + 1, "micro"),
        node_sending(new, 7),
        node_sending(known),
        repeating(lambda: rigs.RuviewRig(sender="127.0.0.3", port=new.port).send(b"no board" * 9), 0.02),
    ):
        async with listening(known.source) as ear:
            await ear.window()
            search = await asyncio.to_thread(search_network, LOOPBACK, 1, new.port)
            await ear.window()
    assert not search.troubles
    assert Board(f"espectre3://127.0.0.1:{port}", "ESPectre Kitchen") in search.boards
    assert "ESPectre Shed" not in {board.label for board in search.boards}
    nodes = {board.source for board in search.boards if board.source.startswith("ruview")}
    assert nodes == {f"{new.source}?node=7", f"{known.source}?node=1"}


def test_a_search_says_when_another_program_has_the_nodes_port():
    with socket.socket(type=socket.SOCK_DGRAM) as holder:
        holder.bind(("127.0.0.1", 0))
        (trouble,) = search_network(LOOPBACK, 0, holder.getsockname()[1]).troubles
    assert "another program reads UDP port" in trouble


def test_usb_boards_are_offered_and_other_sticks_with_the_same_chips_are_not(monkeypatch):
    ours = ["CP2102N USB to UART Bridge Controller", "USB Serial", "USB Single Serial", "USB JTAG/serial debug unit"]
    others = ["Sonoff Zigbee 3.0 USB Dongle Plus", "SkyConnect v1.0", "ZBT-2", "ConBee II", "SMLIGHT SLZB-07", None]
    ports = [SimpleNamespace(device=f"/dev/fake{n}", product=name) for n, name in enumerate(ours + others)]
    monkeypatch.setattr("serial.tools.list_ports.comports", lambda: ports)
    assert suggest_sources() == [f"serial:/dev/fake{n}" for n in range(len(ours))]
